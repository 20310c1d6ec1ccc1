//! Turns watch events into one immutable view, and checks whether Karpenter is running.

use std::{rc::Rc, sync::Arc, time::Duration};

use actix::prelude::*;
use nodeward_core::{
    history::HistoryEvent,
    model::{Claim, Object, Role, View},
    modes,
    modes::KarpenterPresence,
    ports::{Cluster as _, ClusterExt as _, ListedKinds, Observed},
};
use tokio::time::Instant;

use crate::runtime::{
    env::{Env, LogMessage},
    messages::ViewChanged,
    worker::{Timer, Worker, supervised},
};

/// A burst of events becomes one view. This also bounds the workers' mail. An edit waits for it twice
/// before a claim is marked.
const COALESCE: Duration = Duration::from_millis(5);
/// Karpenter takes longer than this from winning its Lease to its first write.
const LEASE_POLL: Duration = Duration::from_secs(2);
const HEARTBEAT: Duration = Duration::from_mins(1);

pub struct Watcher {
    env: Rc<Env>,
    view: View,
    listed: ListedKinds,
    /// `None` until Karpenter's Lease has been read.
    karpenter: Option<KarpenterPresence>,
    /// The last states of the claims that have been deleted since the last view.
    gone: Vec<Arc<Claim>>,
    has_relisted_claims: bool,
    synced: bool,
    publishing: bool,
    timer: Timer,
}

supervised!(Watcher);

impl Watcher {
    pub fn new(env: Rc<Env>) -> Self {
        let karpenter = (!modes::could_yield(env.settings())).then_some(KarpenterPresence::Absent);
        let (view, listed, timer) = (View::default(), ListedKinds::default(), Timer::default());
        Self {
            env,
            view,
            listed,
            karpenter,
            gone: Vec::new(),
            has_relisted_claims: false,
            synced: false,
            publishing: false,
            timer,
        }
    }

    fn publish_soon(&mut self, ctx: &mut Context<Self>) {
        self.synced |= self.karpenter.is_some() && self.listed.is_complete();
        if self.synced && !self.publishing {
            self.publishing = true;
            ctx.run_later(COALESCE, |this, _| {
                this.publishing = false;
                let yielding = this.karpenter != Some(KarpenterPresence::Absent);
                if std::mem::take(&mut this.has_relisted_claims) {
                    this.env.record_history(HistoryEvent::Relisted);
                }
                if !this.gone.is_empty() {
                    this.env.record_history(HistoryEvent::Gone(std::mem::take(&mut this.gone)));
                }
                this.env.to.view_changed.do_send(ViewChanged { view: this.view.clone(), yielding });
            });
        }
    }

    /// A pass is one answer from the API server. The version is cached only while the watches stay connected.
    fn poll(&mut self, ctx: &mut Context<Self>) {
        let env = self.env.clone();
        if !modes::could_yield(env.settings()) {
            return self.start_task(ctx, async move { env.version().await }, |this, version, ctx| {
                this.env.pass_finished(version.is_ok());
                this.timer.set(ctx, Instant::now() + HEARTBEAT, Self::poll);
            });
        }
        self.start_task(
            ctx,
            async move { env.leases(&env.settings().karpenter.lease_name).await },
            |this, leases, ctx| {
                this.env.pass_finished(leases.is_ok());
                this.see(KarpenterPresence::from_leases(leases, this.env.settings(), this.env.now()), ctx);
                this.timer.set(ctx, Instant::now() + LEASE_POLL, Self::poll);
            },
        );
    }

    fn see(&mut self, karpenter: KarpenterPresence, ctx: &mut Context<Self>) {
        if self.karpenter.as_ref() == Some(&karpenter) {
            return;
        }
        match &karpenter {
            KarpenterPresence::Absent => {}
            KarpenterPresence::Live { namespace } => {
                self.env
                    .log(LogMessage::info("KarpenterIsLive", format!("its Lease in {namespace} was renewed lately")));
            }
            KarpenterPresence::CannotTell { why } => {
                self.env
                    .log(LogMessage::warning("KarpenterUnknown", format!("cannot tell whether Karpenter runs: {why}")));
            }
        }
        // A rebuilt watcher may take long to sync, and meanwhile the other actors work from the last view.
        if karpenter != KarpenterPresence::Absent {
            self.env.yield_to_karpenter();
        }
        self.karpenter = Some(karpenter);
        self.publish_soon(ctx);
    }

    fn report_if_unreadable(&self, object: &Object) {
        let Object::Unreadable(new) = object else { return };
        if self.view.unreadable.get(&new.meta.key).is_none_or(|old| old.error != new.error) {
            self.env.log_about(&new.meta, LogMessage::warning("Unreadable", &new.error).with_event());
        }
    }
}

impl Actor for Watcher {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        ctx.add_stream(self.env.watch());
        self.poll(ctx);
    }
}

impl StreamHandler<Observed> for Watcher {
    fn handle(&mut self, observed: Observed, ctx: &mut Context<Self>) {
        for unserved in self.listed.observe(&observed) {
            self.view.replace(unserved, Vec::new());
        }
        match observed {
            Observed::Served(_) => {}
            Observed::Relisted(kind, objects) => {
                for object in &objects {
                    self.report_if_unreadable(object);
                }
                self.view.replace(kind, objects);
                self.has_relisted_claims |= kind.role() == Role::Claim;
            }
            Observed::Applied(object) => {
                self.report_if_unreadable(&object);
                self.view.put(object);
            }
            Observed::Deleted(key) => {
                self.gone.extend(self.view.claims.get(&key).filter(|_| self.synced).cloned());
                self.view.remove(&key);
            }
        }
        self.publish_soon(ctx);
    }
}
