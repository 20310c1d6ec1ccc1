//! The ports, with timeouts and the write gate.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::LocalBoxStream;
use nodeward_core::{
    model::{Change, Inventory, KubernetesVersion, Meta, Object, Profile, Query, Revision, Role, View},
    ports::{
        CallContext, Cloud, ErrorKind, FLEET_TIMEOUT, Lease, Observed, Patch, PortError, PortResult, unless, within,
    },
};
use tokio::time::Instant;

use super::Env;

pub use nodeward_core::ports::CALL_TIMEOUT;

/// How long after its proof began a delete may still be sent. The guard's mark must outlast this and one call.
const PROOF_LIFETIME: Duration = CALL_TIMEOUT.saturating_mul(4);

impl Env {
    fn note_progress(&self) {
        self.last_progress.set(Instant::now());
    }

    /// For a call that bounds itself.
    async fn tracked<T>(&self, call: impl Future<Output = T>) -> T {
        if self.sabotaged.get() {
            std::future::pending::<()>().await;
        }
        let result = call.await;
        self.note_progress();
        result
    }

    pub(super) async fn timed<T>(
        &self,
        action: &str,
        limit: Duration,
        call: impl Future<Output = PortResult<T>>,
    ) -> PortResult<T> {
        self.tracked(within(limit, action, call)).await
    }

    fn pass_gate(&self, action: &str, allowed: bool) -> PortResult<()> {
        if !allowed || self.shared.closing.get() {
            return Err(PortError::new(ErrorKind::Withheld, action, "the job is not managing"));
        }
        Ok(())
    }

    pub(super) async fn gated<T>(
        &self,
        action: &str,
        allowed: bool,
        call: impl Future<Output = PortResult<T>>,
    ) -> PortResult<T> {
        self.pass_gate(action, allowed)?;
        let _in_flight = self.shared.writes_in_flight.one_more();
        self.timed(action, CALL_TIMEOUT, call).await
    }

    pub fn watch(&self) -> LocalBoxStream<'static, Observed> {
        self.shared.cluster.watch()
    }

    /// Classes and then claims, read live. In that order, a profile on its way from a class's status
    /// to a new claim is seen in at least one.
    pub async fn live_classes_and_claims(&self) -> PortResult<View> {
        let classes = self.timed("list classes", CALL_TIMEOUT, self.shared.cluster.list(Role::Class)).await?;
        let claims = self.timed("list claims", FLEET_TIMEOUT, self.shared.cluster.list(Role::Claim)).await?;
        Ok(classes.into_iter().chain(claims).collect())
    }

    pub async fn get(&self, object: &Meta) -> PortResult<Option<Object>> {
        let action = format!("get {}", object.key.kind.plural());
        self.timed(&action, CALL_TIMEOUT, self.shared.cluster.get(object.resource(), object.name())).await
    }

    pub async fn patch(&self, patch: &Patch) -> PortResult<Object> {
        let action = format!("patch {}", patch.resource.kind.plural());
        self.gated(&action, self.manages(), self.shared.cluster.patch(patch)).await
    }

    pub async fn delete(&self, object: &Meta) -> PortResult<()> {
        let action = format!("delete {}", object.key.kind.plural());
        self.gated(&action, self.manages(), self.shared.cluster.delete(object)).await
    }

    /// Takes the role off first, as IAM requires. Something that is gone already is no failure.
    /// `proof_began` is when the caller set out to show that the profile may go: before it asked the guard.
    pub async fn delete_profile(&self, profile: &Profile, proof_began: Instant) -> PortResult<()> {
        let remove_role = profile.role.clone().map(|role| Change::RemoveRole { profile: profile.name.clone(), role });
        for change in remove_role.into_iter().chain([Change::DeleteProfile(profile.name.clone())]) {
            let may_write = &|| {
                if proof_began.elapsed() > PROOF_LIFETIME {
                    let why = "the proof that nothing uses the profile took too long to act on";
                    return Err(PortError::new(ErrorKind::Withheld, change.action(), why));
                }
                Ok(())
            };
            unless(
                ErrorKind::NotFound,
                self.write(CallContext { may_write, ..CallContext::default() }, &change).await,
            )?;
        }
        Ok(())
    }

    pub async fn kubernetes_version(&self) -> PortResult<KubernetesVersion> {
        self.timed("get version", CALL_TIMEOUT, self.shared.cluster.version()).await
    }

    pub async fn leases(&self, name: &str) -> PortResult<Vec<Lease>> {
        // Short, because we go on managing until it returns.
        self.timed("list leases", Duration::from_secs(10), self.shared.cluster.leases(name)).await
    }

    pub async fn revisions(&self) -> PortResult<Vec<Revision>> {
        self.timed("list controllerrevisions", CALL_TIMEOUT, self.shared.cluster.revisions()).await
    }

    /// History is ours alone, so an observing job may write it.
    pub async fn save_revision(&self, revision: &Revision) -> PortResult<()> {
        self.gated("create controllerrevisions", true, self.shared.cluster.save_revision(revision)).await
    }

    pub async fn delete_revision(&self, revision: &Revision) -> PortResult<()> {
        self.gated("delete controllerrevisions", true, self.shared.cluster.delete_revision(revision)).await
    }
}

#[async_trait(?Send)]
impl Cloud for Env {
    async fn read(&self, context: CallContext<'_>, query: &Query) -> PortResult<Inventory> {
        let context = CallContext { job: self.actor.job(), on_progress: &|| self.note_progress(), ..context };
        self.tracked(self.shared.cloud.read(context, query)).await
    }

    /// Whether the write is allowed is checked now, and again after its wait in the queue.
    async fn write(&self, context: CallContext<'_>, change: &Change) -> PortResult<()> {
        let may_write = &|| (context.may_write)().and_then(|()| self.pass_gate(change.action(), self.manages()));
        may_write()?;
        let _in_flight = self.shared.writes_in_flight.one_more();
        let context =
            CallContext { job: self.actor.job(), on_progress: &|| self.note_progress(), may_write, ..context };
        self.tracked(self.shared.cloud.write(context, change)).await
    }
}
