//! What the cluster shows of why a node goes, and of who made an edit.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Uid, wire::null_as_default};

/// An Event of the type Warning on a claim.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Warning {
    pub claim: Uid,
    pub reason: String,
}

impl Warning {
    pub fn new(claim: Uid, reason: String) -> Self {
        Self { claim, reason }
    }
}

/// Who has written an object, read from its `metadata`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Authors {
    pub(crate) uid: Uid,
    pub(crate) generation: i64,
    #[serde(deserialize_with = "null_as_default")]
    pub(crate) managed_fields: Vec<Author>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Author {
    pub manager: String,
    /// When it last changed any field.
    pub time: Option<Timestamp>,
    pub fields_v1: Value,
}
