//! The check that comes before any deletion in AWS.

use std::{rc::Rc, time::Duration};

use nodeward_core::{
    model::{Failure, View},
    nodeclass::lookup::{Cache, cluster_check},
};

use super::Env;

impl Env {
    /// On live reads. With a neighbour's name or credentials, what looks like our leftovers is theirs.
    pub async fn require_own_cluster(self: &Rc<Self>, view: &View) -> Result<(), Failure> {
        let uncached = Cache::new(self.clone(), Duration::ZERO, self.now());
        cluster_check::require(view, self.cluster_identity(), self.settings(), &uncached).await.map(drop)
    }
}
