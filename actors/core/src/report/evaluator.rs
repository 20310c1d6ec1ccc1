//! The lookups and judgements that every report starts from.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use futures::future::join_all;

use super::{CaBundle, Facts, per_node, rollout::ImagesAhead};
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
        Claim, Class, ClusterIdentity, DriftReason, Failure, FailureKind, InstanceId, Key, ProfileSource, View, listed,
    },
    nodeclass::{
        lookup::{Cache, class, class::Context, place},
        place::Place,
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
    pub site: ClusterIdentity,
    pub cache: Cache,
    /// What the live pools expect.
    pools: Pools,
    /// Those whose images a NodeRollout holds.
    pub held_classes: BTreeSet<Key>,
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
        let site_with = |ca_bundle: &str| ClusterIdentity {
            cluster: facts.cluster.name.clone(),
            region: facts.cluster.region.clone(),
            ca_bundle: ca_bundle.to_owned(),
        };
        let misses = |site: &ClusterIdentity| {
            facts.view.classes.values().filter(|class| stamp::computed(class, site).ok() != class.stamp).count()
        };
        // Karpenter may have found no bundle at all, which it hashes as the empty string.
        let candidates = ca_bundles.iter().filter_map(|bundle| bundle.base64.as_deref().ok()).chain([""]);
        Self {
            site: candidates.map(site_with).min_by_key(misses).unwrap_or_else(|| site_with("")),
            cache: Cache::new(facts.cloud.clone(), settings.resolver.alias_interval.get(), facts.cluster.taken),
            instances: NodeFacts::new(facts.cloud.clone(), settings.drift.ignore_security_groups.clone()),
            pools: live_pools(&facts.view, &facts.metadata),
            held_classes: ImagesAhead::all(facts).filter(|it| it.status.held).map(|it| it.class()).collect(),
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

    /// Must come before any judging.
    pub async fn read_instances(&self, claims: &[Arc<Claim>]) -> Result<(), PortError> {
        if claims.is_empty() {
            return Ok(());
        }
        self.instances.list(&self.site).await?;
        let unseen: Vec<InstanceId> = claims.iter().filter_map(|claim| self.instances.unseen(claim)).cloned().collect();
        self.instances.reread(&unseen).await
    }

    /// Judges all but the exempt claims, in their order. `expected` holds what each class expects.
    pub async fn judge(&self, view: &View, claims: &[Arc<Claim>], expected: &Expectations) -> Vec<Judged> {
        self.judge_against(view, claims, expected, &self.pools).await
    }

    /// The same, against other pools than the live ones.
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
            |ResolvedClass { class, found }: &ResolvedClass| Expected::under(baseline, class, found, &self.site);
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
            let is_held = judged.class.is_some_and(|class| self.held_classes.contains(&class.meta.key));
            judged.verdict.causes.into_iter().filter(move |cause| !(is_held && cause.reason() == DriftReason::Image))
        });
        per_node(causes.map(|cause| format!("will drift when Karpenter next refreshes the class: {cause}"))).collect()
    }

    /// Whether the facts from AWS are about this cluster at all.
    pub async fn place(&self) -> Result<Place, PortError> {
        place::check(&self.facts.view, &self.site, self.settings, &self.cache).await
    }

    /// A failed read is left to the part of a report that needs the same one.
    pub async fn misplacement(&self) -> Option<String> {
        if let Ok(Place::Wrong(why)) = self.place().await { Some(why.to_string()) } else { None }
    }

    pub fn unreadable_objects(&self) -> impl Iterator<Item = String> {
        self.facts
            .view
            .unreadable
            .values()
            .map(|object| format!("{} cannot be read: {}", object.meta.key, object.error))
    }
}

/// Whether a failure says that we could not look, as opposed to what we saw.
pub fn is_failed_read(failure: &Failure) -> bool {
    matches!(failure.kind(), FailureKind::Passing | FailureKind::Denied)
}

/// The claim's name for a reason, which depends on its API.
pub fn reason_of(claim: &Claim, cause: &class_drift::Cause) -> &'static str {
    crate::codec::reason_name(claim.meta.api, cause.reason())
}
