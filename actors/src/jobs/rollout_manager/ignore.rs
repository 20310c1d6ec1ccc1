//! The reads and writes behind `ignore`: stored specs, instances, and adoption.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use jiff::Timestamp;
use nodeward_core::{
    drift::{
        class::{Expected, Verdict},
        nodes::{Case, NodeFacts},
    },
    model::{InstanceId, Revision},
    ports::{ClusterExt as _, PortResult},
    rollout::{EventReason, PoolRollout, RolloutSet, patch::adopt},
    time::between,
};

use super::{pass::Pass, reads::for_each, writes::WRITES_PER_PASS};

/// What has been read to tell which drift is ignored. It is forgotten each `drift.interval`.
#[derive(Default)]
pub struct IgnoreEvidence {
    since: Timestamp,
    history: Vec<Revision>,
    /// The hashes that claims had when history was read. A later one may have been stored since.
    looked_up: BTreeSet<Arc<str>>,
    instances: Option<NodeFacts>,
}

impl Pass {
    /// If the evidence cannot be read the pool releases nothing, since any claim's drift may be one to ignore.
    pub(super) async fn exclude_ignored(&mut self, pool_rollout: &mut PoolRollout) {
        if between(self.outcome.ignore_evidence.since, self.now) >= self.env.settings().drift.interval.get() {
            self.outcome.ignore_evidence = IgnoreEvidence { since: self.now, ..IgnoreEvidence::default() };
        }
        match self.read_ignore_evidence(pool_rollout).await {
            Ok(verdicts) => pool_rollout.exclude_ignored(
                &self.outcome.ignore_evidence.history,
                &verdicts,
                &self.view,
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
        if !hashes.is_subset(&ignore_evidence.looked_up) {
            ignore_evidence.history = env.revisions().await?;
            ignore_evidence.looked_up.extend(hashes);
        }

        let Some(class) = pool_rollout.class(&self.view).filter(|_| pool_rollout.to_inspect().next().is_some()) else {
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
        let verdicts = ignore_evidence.instances.insert(instances).judge_all(&cases, self.now).await;
        Ok(verdicts.into_iter().map(|verdicts| verdicts.class).collect())
    }

    pub(super) async fn adopt(&mut self, rollout_set: &RolloutSet) {
        let env = self.env.clone();
        for group in &rollout_set.groups {
            for pool_rollout in group.pool_rollouts() {
                let batch = pool_rollout.adoptions().iter().take(WRITES_PER_PASS).collect();
                let results = for_each(batch, async |(claim, adoption)| env.patch(&adopt(claim, adoption)).await).await;
                let adopted = results.into_iter().filter_map(|(_, result)| self.unless_failed(result)).count();
                if adopted > 0 {
                    self.outcome.has_more |= pool_rollout.adoptions().len() > WRITES_PER_PASS;
                    let message =
                        format!("{}: adopted {adopted} whose only differences are ignored", pool_rollout.name());
                    self.announce(&group.rollout, &EventReason::Adopted.saying(message));
                }
            }
        }
    }
}
