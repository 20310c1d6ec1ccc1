//! The reads from AWS and the drift checks that every report starts from.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use futures::future::join_all;

use super::{CaBundle, Facts, per_node, rollout::PendingImages};
use crate::{
    drift::{
        class as class_drift,
        class::{Baseline, Expected, Outcome},
        fleet,
        fleet::{Freshness, Judged, Pools},
        nodes::NodeFacts,
    },
    impact::{Expectations, live_pools},
    model::{
        Claim, Class, ClusterIdentity, DriftReason, Failure, FailureReason, InstanceId, Key, ProfileSource, View,
        listed,
    },
    nodeclass::{
        cluster_check::ClusterCheck,
        lookup::{Cache, class, class::Context, cluster_check},
        profile,
        resolution::Resolution,
        stamp, status,
    },
    ports::PortError,
    settings::Settings,
};

pub struct Evaluator<'a> {
    pub facts: &'a Facts,
    pub settings: &'a Settings,
    /// With the CA bundle that reproduces the most hashes.
    pub identity: ClusterIdentity,
    pub cache: Cache,
    /// What the live pools expect.
    pools: Pools,
    /// The classes whose images a NodeRollout holds.
    pub pinned_classes: BTreeSet<Key>,
    pub instances: NodeFacts,
    ca_bundles: Vec<CaBundle>,
}

pub struct ResolvedClass {
    pub class: Arc<Class>,
    pub found: Resolution,
}

impl<'a> Evaluator<'a> {
    pub fn new(facts: &'a Facts, settings: &'a Settings) -> Self {
        let ca_bundles = match settings.cluster_ca_bundle.as_str() {
            "" => facts.cluster.ca_bundles.clone(),
            given => {
                vec![CaBundle { source: "the cluster_ca_bundle setting".to_owned(), base64: Ok(given.to_owned()) }]
            }
        };
        let identity_with = |ca_bundle: &str| ClusterIdentity {
            cluster: facts.cluster.name.clone(),
            region: facts.cluster.region.clone(),
            ca_bundle: ca_bundle.to_owned(),
        };
        let misses = |identity: &ClusterIdentity| {
            facts.view.classes.values().filter(|class| stamp::computed(class, identity).ok() != class.stamp).count()
        };
        // Karpenter may have found no bundle at all, which it hashes as the empty string.
        let candidates = ca_bundles.iter().filter_map(|bundle| bundle.base64.as_deref().ok()).chain([""]);
        Self {
            identity: candidates.map(identity_with).min_by_key(misses).unwrap_or_else(|| identity_with("")),
            cache: Cache::new(facts.cloud.clone(), settings.resolver.alias_interval.get(), facts.cluster.taken),
            instances: NodeFacts::new(facts.cloud.clone(), settings.drift.ignore_security_groups.clone()),
            pools: live_pools(&facts.view, &facts.metadata),
            pinned_classes: PendingImages::all(facts).filter(|it| it.status.held).map(|it| it.class()).collect(),
            facts,
            settings,
            ca_bundles,
        }
    }

    /// Where a CA bundle was looked for, with the error of each read that failed.
    pub fn ca_bundle_sources(&self) -> String {
        listed(self.ca_bundles.iter().map(|bundle| match &bundle.base64 {
            Ok(_) => bundle.source.clone(),
            Err(error) => format!("{} ({} {})", bundle.source, error.action, error.kind),
        }))
    }

    pub fn context(&self) -> Context<'_> {
        let cluster = &self.facts.cluster;
        Context {
            cache: &self.cache,
            kubernetes: &cluster.kubernetes,
            reaper: &self.settings.reaper,
            now: cluster.taken,
        }
    }

    pub async fn resolve(&self, classes: impl IntoIterator<Item = &Arc<Class>>) -> BTreeMap<Key, ResolvedClass> {
        let context = &self.context();
        let resolutions = classes.into_iter().map(|class| async move {
            (
                class.meta.key.clone(),
                ResolvedClass { class: class.clone(), found: class::resolve(class, context).await },
            )
        });
        join_all(resolutions).await.into_iter().collect()
    }

    /// Everything that would keep a class from being ready, short of asking IAM.
    pub fn failures(&self, class: &Class, found: &Resolution) -> Vec<Failure> {
        let profile = match &class.selectors.profile {
            ProfileSource::Role(role) => profile::role_name(role).map(|_| None),
            ProfileSource::Named(name) => profile::named(name).map(Some),
            ProfileSource::None => Ok(None),
        };
        status::assess(class, found, &profile, self.facts.cluster.taken).failures
    }

    /// Reads the instances of the claims. Call this before judging them.
    pub async fn read_instances(&self, claims: &[Arc<Claim>]) -> Result<(), PortError> {
        if claims.is_empty() {
            return Ok(());
        }
        self.instances.list(&self.identity).await?;
        let unseen: Vec<InstanceId> = claims.iter().filter_map(|claim| self.instances.unseen(claim)).cloned().collect();
        self.instances.reread(&unseen).await
    }

    /// Judges all but the exempt claims, in their order. `expected` holds what each class expects.
    pub async fn judge(&self, view: &View, claims: &[Arc<Claim>], expected: &Expectations) -> Vec<Judged> {
        self.judge_against(view, claims, expected, &self.pools).await
    }

    /// As [`Self::judge`], with `pools` instead of what the live pools expect.
    async fn judge_against(
        &self,
        view: &View,
        claims: &[Arc<Claim>],
        expected: &Expectations,
        pools: &Pools,
    ) -> Vec<Judged> {
        let expected = |class: &Class| expected.get(&class.meta.key).cloned();
        let now = self.facts.cluster.taken;
        fleet::judge(claims, view, pools, expected, &self.instances, Freshness::Cached, now).await
    }

    pub fn expectations(&self, baseline: Baseline, resolved: &BTreeMap<Key, ResolvedClass>) -> Expectations {
        let expected =
            |ResolvedClass { class, found }: &ResolvedClass| Expected::under(baseline, class, found, &self.identity);
        resolved.iter().map(|(key, resolved)| (key.clone(), Rc::new(expected(resolved)))).collect()
    }

    /// Describes the nodes that are current by their class's status, and not by what AWS says now.
    pub async fn upcoming_drift(
        &self,
        judged: impl Iterator<Item = &Judged>,
        resolved: &BTreeMap<Key, ResolvedClass>,
    ) -> Vec<String> {
        let fresh = self.expectations(Baseline::Resolved, resolved);
        let current = judged.filter(|judged| !judged.is_drifted() && judged.verdict.outcome() == Outcome::Current);
        let current: Vec<Arc<Claim>> = current.map(|judged| judged.claim.clone()).collect();
        let later = self.judge_against(&self.facts.view, &current, &fresh, &Pools::default()).await;
        let causes = later.into_iter().flat_map(|judged| {
            let is_held = judged.class.is_some_and(|class| self.pinned_classes.contains(&class.meta.key));
            judged.verdict.causes.into_iter().filter(move |cause| !(is_held && cause.reason() == DriftReason::Image))
        });
        per_node(causes.map(|cause| format!("will drift when Karpenter next refreshes the class: {cause}"))).collect()
    }

    /// Whether the facts from AWS are about this cluster at all.
    pub async fn cluster_check(&self) -> Result<ClusterCheck, PortError> {
        cluster_check::check(&self.facts.view, &self.identity, self.settings, &self.cache).await
    }

    /// Why the account, region or cluster name is not this cluster's. A failed read gives `None`, since the part of the
    /// report that needs the same read reports it.
    pub async fn wrong_cluster(&self) -> Option<String> {
        if let Ok(ClusterCheck::Wrong(why)) = self.cluster_check().await { Some(why.to_string()) } else { None }
    }

    pub fn unreadable_objects(&self) -> impl Iterator<Item = String> {
        self.facts
            .view
            .unreadable
            .values()
            .map(|object| format!("{} cannot be read: {}", object.meta.key, object.error))
    }
}

/// Whether the failure is a read that did not succeed, as opposed to a fault that a read found.
pub fn is_failed_read(failure: &Failure) -> bool {
    !failure.is_lasting() || failure.reason == FailureReason::AccessDenied
}

/// The reason that the claim's `Drifted` condition would have for this cause. It depends on the claim's API version.
pub fn reason_of(claim: &Claim, cause: &class_drift::Cause) -> &'static str {
    crate::codec::reason_name(claim.meta.api, cause.reason())
}
