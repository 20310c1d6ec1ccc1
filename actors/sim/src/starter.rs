//! The account and the class that `starter: true` begins with.

use nodeward_core::model::Inventory;
use serde::Deserialize;
use serde_json::Value;

use crate::{scenario, scenario::BadScenario};

#[derive(Deserialize)]
pub struct Starter {
    pub spec: Value,
    pub roles: Vec<String>,
    pub cloud: Inventory,
}

impl Starter {
    pub fn read() -> Result<Self, BadScenario> {
        scenario::parse(include_str!("starter.yaml"))
    }
}
