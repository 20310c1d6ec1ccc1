//! Takes the place of this whole folder in a build without the feature `cluster`. No connection can be opened.

#![expect(clippy::unused_async, reason = "these have the signatures of the real ones")]

use std::path::PathBuf;

pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

pub enum Connection {}

impl Connection {
    pub async fn open(_: &Target) -> anyhow::Result<Self> {
        Err(crate::features::missing())
    }
}

pub mod history {
    use nodeward_core::ports::{PortResult, Records};

    pub async fn read(connection: &super::Connection, _: Option<&str>) -> PortResult<Records> {
        match *connection {}
    }
}
