//! The handle by which a process starts and stops the actors.

use actix::{Actor, Addr};
use futures::{FutureExt, channel::oneshot, future::Shared};

use super::Supervisor;
use crate::runtime::{
    Dependencies, Extras,
    messages::{ActorFault, ActorName, InjectFault, Kill, Shutdown, Staff, Wake, WakeRollouts},
};

/// Restarts are not helping, and the process should exit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GaveUp {
    #[error("the {0} keeps failing after restarts")]
    On(ActorName),
    #[error("the supervisor stopped")]
    SupervisorStopped,
}

/// [`GaveUp`] for any actor.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breakdown {
    #[error("the {0} keeps failing after restarts")]
    Of(Staff),
    #[error("the supervisor stopped")]
    SupervisorStopped,
}

pub struct Controller {
    supervisor: Addr<Supervisor>,
    gave_up: Shared<oneshot::Receiver<Staff>>,
}

impl Controller {
    /// Must be called inside an actix `System`.
    pub fn start(dependencies: Dependencies) -> Self {
        Self::start_with(dependencies, Extras::default())
    }

    pub fn start_with(dependencies: Dependencies, extras: Extras) -> Self {
        let (sender, receiver) = oneshot::channel();
        Self { supervisor: Supervisor::new(dependencies, extras, sender).start(), gave_up: receiver.shared() }
    }

    pub async fn gave_up(&self) -> GaveUp {
        match self.broke_down().await {
            Breakdown::Of(Staff::Founding(actor)) => GaveUp::On(actor),
            _ => GaveUp::SupervisorStopped,
        }
    }

    pub async fn broke_down(&self) -> Breakdown {
        self.gave_up.clone().await.map_or(Breakdown::SupervisorStopped, Breakdown::Of)
    }

    /// Starts no further write, gives those in flight up to three seconds, and stops.
    pub async fn shutdown(&self) {
        // An error means that the supervisor is gone already, and the actors with it.
        let _ = self.supervisor.send(Shutdown).await;
    }

    /// Stops at once, as a killed process does.
    pub async fn kill(&self) {
        let _ = self.supervisor.send(Kill).await;
    }

    pub fn wake(&self, actor: Staff) {
        match actor {
            Staff::Founding(actor) => self.supervisor.do_send(Wake(actor)),
            Staff::Rollout => self.supervisor.do_send(WakeRollouts),
            // It looks for news every few seconds anyway.
            Staff::History => {}
        }
    }

    pub fn sabotage(&self, actor: impl Into<Staff>, mishap: ActorFault) {
        self.supervisor.do_send(InjectFault(actor.into(), mishap));
    }
}
