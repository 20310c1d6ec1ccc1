//! What the supervised actors have in common.

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, SpawnHandle, fut::wrap_future};
use tokio::time::Instant;

use crate::runtime::{env::Env, messages::ActorFault};

pub trait Worker: Actor<Context = Context<Self>> {
    fn env(&self) -> &Env;

    /// Runs I/O without blocking the mailbox. Unlike a `ResponseFuture`, it dies with the actor.
    fn start_task<T: 'static>(
        &self,
        ctx: &mut Context<Self>,
        task: impl Future<Output = T> + 'static,
        finish: impl FnOnce(&mut Self, T, &mut Context<Self>) + 'static,
    ) {
        let active_work = self.env().begin_task();
        ctx.spawn(wrap_future::<_, Self>(task).map(move |output, worker, ctx| {
            drop(active_work);
            finish(worker, output, ctx);
        }));
    }

    fn inject(&self, fault: ActorFault, ctx: &mut Context<Self>) {
        match fault {
            // Unwinds as a panic does, without the hook's report.
            ActorFault::Panic => std::panic::resume_unwind(Box::new("injected fault")),
            ActorFault::Stop => ctx.stop(),
            ActorFault::Hang => ctx.wait(wrap_future(std::future::pending())),
            ActorFault::Stall => {
                self.env().is_stalled.set(true);
                self.start_task(ctx, std::future::pending::<()>(), |_, (), _| {});
            }
        }
    }
}

/// Makes an actor with an `env` field a [`Worker`] that answers the supervisor.
macro_rules! supervised {
    ($actor:ty) => {
        impl $crate::runtime::worker::Worker for $actor {
            fn env(&self) -> &$crate::runtime::env::Env {
                &self.env
            }
        }

        impl actix::Handler<$crate::runtime::messages::Probe> for $actor {
            type Result = actix::MessageResult<$crate::runtime::messages::Probe>;

            fn handle(&mut self, _: $crate::runtime::messages::Probe, _: &mut Self::Context) -> Self::Result {
                actix::MessageResult(self.env.stalled_for())
            }
        }

        impl actix::Handler<$crate::runtime::messages::ActorFault> for $actor {
            type Result = ();

            fn handle(&mut self, fault: $crate::runtime::messages::ActorFault, ctx: &mut Self::Context) {
                $crate::runtime::worker::Worker::inject(self, fault, ctx);
            }
        }
    };
}
pub(crate) use supervised;

/// An actor's one timer. In actix many timers cost quadratic time, and an interval bursts after a stall.
#[derive(Default)]
pub struct Timer(Option<(Instant, SpawnHandle)>);

impl Timer {
    /// Replaces the time that was set before.
    pub fn set<A: Actor<Context = Context<A>>>(
        &mut self,
        ctx: &mut Context<A>,
        at: Instant,
        on_expiry: fn(&mut A, &mut Context<A>),
    ) {
        let now = Instant::now();
        match self.0 {
            Some((set_for, _)) if set_for == at && at > now => return,
            Some((_, handle)) => drop(ctx.cancel_future(handle)),
            None => {}
        }
        self.0 = Some((at, ctx.run_later(at.saturating_duration_since(now), on_expiry)));
    }
}
