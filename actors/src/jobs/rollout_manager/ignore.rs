//! The reads behind `ignore`: stored specs and instances.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use nodeward_core::{
    drift::{
        class::{Expected, Verdict},
        nodes::{Case, NodeFacts},
    },
    model::{InstanceId, Revision},
    ports::{ClusterExt as _, PortResult},
    rollout::PoolRollout,
    time::between,
};

use super::pass::Pass;

/// For so long history is read again while it lacks a hash, since the read may have failed or come too early.
const STORED_WITHIN: Duration = Duration::from_secs(30);

/// What has been read to tell which drift is ignored. It is forgotten each `drift.interval`.
#[derive(Default)]
pub struct IgnoreEvidence {
    since: Timestamp,
    history: Vec<Revision>,
    /// The hashes that claims had when history was read. A later one may have been stored since.
    looked_up: BTreeSet<Arc<str>>,
    /// For the pools that ignore no field, when each hash was first looked for. They go on after a failed read, which
    /// the others must not.
    tried: BTreeMap<Arc<str>, Timestamp>,
    instances: Option<NodeFacts>,
}

impl IgnoreEvidence {
    fn is_worth_a_read(&mut self, hashes: BTreeSet<Arc<str>>, now: Timestamp) -> bool {
        let lacking = hashes.into_iter().filter(|hash| self.history.iter().all(|revision| revision.hash != **hash));
        let newest = lacking.map(|hash| *self.tried.entry(hash).or_insert(now)).max();
        newest.is_some_and(|since| between(since, now) <= STORED_WITHIN)
    }
}

impl Pass {
    /// If the evidence cannot be read the pool releases nothing, since any claim's drift may be one to ignore.
    pub(super) async fn exclude_ignored(&mut self, pool_rollout: &mut PoolRollout) {
        if between(self.outcome.ignore_evidence.since, self.clock.now) >= self.env.settings().drift.interval.get() {
            self.outcome.ignore_evidence = IgnoreEvidence { since: self.clock.now, ..IgnoreEvidence::default() };
        }
        match self.read_ignore_evidence(pool_rollout).await {
            Ok(verdicts) => pool_rollout.exclude_ignored(
                &self.outcome.ignore_evidence.history,
                &verdicts,
                self.env.cluster_identity(),
            ),
            Err(error) => {
                self.fail(&error);
                pool_rollout.see(Err(error.to_string()));
            }
        }
    }

    async fn read_ignore_evidence(&mut self, pool_rollout: &PoolRollout) -> PortResult<Vec<Verdict>> {
        let (env, ignore_evidence, hashes) = (&self.env, &mut self.outcome.ignore_evidence, pool_rollout.to_look_up());
        if pool_rollout.ignores_fields() {
            if !hashes.is_subset(&ignore_evidence.looked_up) {
                ignore_evidence.history = env.revisions().await?;
                ignore_evidence.looked_up.extend(hashes);
            }
        } else if ignore_evidence.is_worth_a_read(hashes, self.clock.now)
            // A change of hash version is too rare for every rollout to depend on this read.
            && let Ok(history) = env.revisions().await
        {
            ignore_evidence.history = history;
        }

        let Some(class) = pool_rollout.class().filter(|_| pool_rollout.to_inspect().next().is_some()) else {
            return Ok(Vec::new());
        };
        let expected = Rc::new(Expected::of(class, None, env.cluster_identity()));
        let cases: Vec<Case> = pool_rollout
            .to_inspect()
            .map(|claim| Case { claim: claim.clone(), pool: None, expected: expected.clone() })
            .collect();
        // Put back only after a good read, since a failed one leaves its instances as unknown for good.
        let instances = ignore_evidence.instances.take().unwrap_or_else(|| NodeFacts::unlisted(env.clone()));
        let unseen: Vec<InstanceId> = cases.iter().filter_map(|case| instances.unseen(&case.claim)).cloned().collect();
        instances.reread(&unseen).await?;
        let verdicts = ignore_evidence.instances.insert(instances).judge_all(&cases, self.clock.now).await;
        Ok(verdicts.into_iter().map(|verdicts| verdicts.class).collect())
    }
}
