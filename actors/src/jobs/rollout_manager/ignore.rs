//! The reads behind `ignore`: stored specs and instances.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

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

/// What has been read to tell which drift is ignored. It is forgotten each `drift.interval`.
#[derive(Default)]
pub struct IgnoreEvidence {
    since: Timestamp,
    history: Vec<Revision>,
    /// The hashes that claims had when history was read. A later one may have been stored since.
    looked_up: BTreeSet<Arc<str>>,
    /// The same for the pools that ignore no field. They go on after a failed read, which the others must not.
    tried: BTreeSet<Arc<str>>,
    instances: Option<NodeFacts>,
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
        let needs_history = pool_rollout.ignores_fields();
        let known = if needs_history { &mut ignore_evidence.looked_up } else { &mut ignore_evidence.tried };
        if !hashes.is_subset(known) {
            match env.revisions().await {
                Ok(history) => ignore_evidence.history = history,
                Err(error) if needs_history => return Err(error),
                // A change of hash version is too rare for every rollout to depend on this read.
                Err(_) => {}
            }
            known.extend(hashes);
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
