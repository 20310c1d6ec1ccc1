//! The writes of `launches: LastGood`: to copies, to canaries and their Nodes, and to the claims that are rolled back.

use nodeward_core::{
    history::HistoryEvent,
    model::{Claim, history::Reason},
    ports::{ErrorKind, unless},
    rollout::{
        EventReason, Plan,
        launches::{LaunchWrite, Written, send},
    },
};

use super::{apply::WRITES_PER_PASS, observe::for_each, pass::Pass};

impl Pass {
    pub(super) async fn write_launches(&mut self, plan: &mut Plan) {
        let mut writes = std::mem::take(&mut plan.launch_writes);
        writes.truncate(WRITES_PER_PASS);
        let env = self.env.clone();
        for (write, written) in for_each(writes, async |write| send(&*env, write).await).await {
            if let (LaunchWrite::CreateCopy(copy), Err(error)) = (&write, &written)
                && !matches!(error.kind, ErrorKind::AlreadyExists | ErrorKind::Conflict)
            {
                plan.memories
                    .values_mut()
                    .for_each(|memory| memory.record_copy_failure(&copy.name, &error.to_string()));
            }
            let written = written.map(|written| self.follow_write(plan, &write, written));
            self.unless_failed(unless(ErrorKind::AlreadyExists, written));
        }
    }

    fn follow_write(&mut self, plan: &Plan, write: &LaunchWrite, written: Written) {
        match (write, written) {
            (LaunchWrite::DeleteCanary(claim), Written::Deleted) => {
                self.announce_deletion(plan, claim, EventReason::CanaryDeleted, "a canary that is no longer needed");
            }
            (LaunchWrite::DeleteFailed(claim), Written::Deleted) => {
                self.announce_deletion(plan, claim, EventReason::BadClaimDeleted, "which never came up from the copy");
            }
            // The next pass releases the claim, once Karpenter has marked it.
            (LaunchWrite::MarkForRollback(_), Written::Changed) => self.outcome.has_more = true,
            _ => {}
        }
    }

    fn announce_deletion(&self, plan: &Plan, claim: &Claim, reason: EventReason, why: &str) {
        self.env.record_history(HistoryEvent::Deleted(claim.meta.uid.clone(), Reason::Rollout));
        if let Some(pool) = &claim.pool {
            self.announce_in(plan, &pool.name, reason, &format!("deleted {}, {why}", claim.meta.name()));
        }
    }
}
