//! Takes the place of `live` in a build without the feature `aws`.

use nodeward_core::{model::Resource, report::Facts, settings::Settings};

use super::progress::Progress;
use crate::{commands::cluster_args::ClusterArgs, features};

#[expect(clippy::unused_async, reason = "it has the signature of the real one")]
pub async fn gather(
    _: &ClusterArgs,
    _: &Settings,
    _: &Progress,
    _: impl FnMut(Resource, &str),
) -> anyhow::Result<Facts> {
    Err(features::missing())
}
