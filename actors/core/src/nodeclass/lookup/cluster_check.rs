//! Reads a sample of the cluster's AWS resources, to check that our account, region and cluster name are right.

use std::rc::Rc;

use super::Cache;
use crate::{
    model::{ClusterIdentity, Failure, FailureReason, Filter, Inventory, Query, Refresh, View},
    nodeclass::{
        cluster_check,
        cluster_check::{ClusterCheck, Existence, Sample},
    },
    ports::{ErrorKind, PortError, PortResult},
    settings::Settings,
};

const ADVICE: &str = "If the settings and credentials are right, clear the status of the classes, which is then stale";

/// Takes one call in a cluster that has nodes. It fails if there is no evidence and a read failed transiently.
pub async fn check(
    view: &View,
    cluster_identity: &ClusterIdentity,
    settings: &Settings,
    cache: &Cache,
) -> PortResult<ClusterCheck> {
    let (sample, mut existence) = (Sample::of(view), Existence::default());
    let mut reader = Reader { cache, failure: None };

    if !sample.instances.is_empty()
        && let Some(found) = reader.ask(Query::Instances(sample.instances.clone())).await
    {
        existence.instances = Some(!found.instances.is_empty());
        match cluster_check::by_instances(found.instances.values(), cluster_identity) {
            ClusterCheck::NoEvidence => {}
            // An instance can have the tags of several clusters, and an answer by id shows only one.
            wrong @ ClusterCheck::Wrong(_) => {
                let tagged =
                    cache.ask(&Query::ClusterInstances(cluster_identity.cluster.clone()), Refresh::Seldom).await?;
                let has_our_tag = sample.instances.iter().any(|id| tagged.instances.get(id.as_str()).is_some());
                return Ok(if has_our_tag { ClusterCheck::Confirmed } else { wrong });
            }
            confirmed => return Ok(confirmed),
        }
    }
    let classes = sample.classes.iter().filter(|_| !settings.isolated_vpc);
    for (class, name) in classes.filter_map(|class| Some((class, class.status.instance_profile.clone()?))) {
        let Some(found) = reader.ask(Query::Profile(name)).await else { break };
        // Its finalizer may have deleted the profile of a class that is being deleted.
        let exists = Some(!found.profiles.is_empty()).filter(|exists| *exists || !class.meta.deleting);
        existence.profiles = existence.profiles.max(exists);
        let mut checks =
            found.profiles.values().map(|profile| cluster_check::by_profile(class, profile, cluster_identity));
        if let Some(cluster_check) = checks.find(|cluster_check| *cluster_check != ClusterCheck::NoEvidence) {
            return Ok(cluster_check);
        }
    }
    if !sample.subnets.is_empty() {
        let ids = Filter::new("subnet-id", sample.subnets.iter().map(|subnet| subnet.id.as_str()));
        existence.subnets = reader.ask(Query::Subnets(vec![ids])).await.map(|found| !found.subnets.is_empty());
    }
    match (sample.by_absence(existence, cluster_identity), reader.failure) {
        (ClusterCheck::NoEvidence, Some(error)) => Err(error),
        (cluster_check, _) => Ok(cluster_check),
    }
}

/// For a caller that is about to write. Fails on a mismatch, and returns `false` if there is no evidence either way.
pub async fn require(
    view: &View,
    cluster_identity: &ClusterIdentity,
    settings: &Settings,
    cache: &Cache,
) -> Result<bool, Failure> {
    match check(view, cluster_identity, settings, cache).await? {
        ClusterCheck::Wrong(why) => Err(Failure::new(FailureReason::WrongPlace, format!("{why}. {ADVICE}"))),
        cluster_check => Ok(cluster_check == ClusterCheck::Confirmed),
    }
}

struct Reader<'a> {
    cache: &'a Cache,
    failure: Option<PortError>,
}

impl Reader<'_> {
    async fn ask(&mut self, query: Query) -> Option<Rc<Inventory>> {
        let answer = self.cache.ask(&query, Refresh::EachInterval).await;
        // Retrying would not fix these, and any feature that needs the same permission reports it itself.
        let is_transient =
            |error: &&PortError| !matches!(error.kind, ErrorKind::Denied | ErrorKind::NotSaved | ErrorKind::Invalid);
        self.failure = self.failure.take().or(answer.as_ref().err().filter(is_transient).cloned());
        answer.ok()
    }
}
