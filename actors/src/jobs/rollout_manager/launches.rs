//! The writes of `launches: LastGood`: to copies, to canaries and their Nodes, and to the claims that are rolled back.

use nodeward_core::{
    history::HistoryEvent,
    model::{Claim, Key, Object, Role, history::Reason},
    ports::{ClusterExt as _, ErrorKind, unless},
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
        self.spare_named_copies(&mut writes).await;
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

    /// The watch may not show yet that a claim has been redirected to a copy, so the claims are read live.
    async fn spare_named_copies(&mut self, writes: &mut Vec<LaunchWrite>) {
        if !writes.iter().any(|write| matches!(write, LaunchWrite::DeleteCopy(_))) {
            return;
        }
        let listed = self.env.list(Role::Claim).await;
        let claims = self.unless_failed(listed);
        let may_name = |object: &Object, copy: &Key| match object {
            Object::Claim(claim) => claim.class.as_ref() == Some(copy),
            _ => true,
        };
        writes.retain(|write| match write {
            LaunchWrite::DeleteCopy(copy) => {
                claims.as_ref().is_some_and(|claims| !claims.iter().any(|it| may_name(it, &copy.meta.key)))
            }
            _ => true,
        });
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
