//! The handle by which a process starts and stops the actors.

use actix::{Actor, Addr};
use futures::{FutureExt, channel::oneshot, future::Shared};

use super::Supervisor;
use crate::runtime::{
    Dependencies,
    messages::{ActorFault, ActorName, InjectFault, Kill, Shutdown, Wake},
};

/// Restarts are not helping, and the process should exit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GaveUp {
    #[error("the {0} keeps failing after restarts")]
    On(ActorName),
    #[error("the supervisor stopped")]
    SupervisorStopped,
}

pub struct Controller {
    supervisor: Addr<Supervisor>,
    gave_up: Shared<oneshot::Receiver<ActorName>>,
}

impl Controller {
    /// Must be called inside an actix `System`.
    pub fn start(dependencies: Dependencies) -> Self {
        let (sender, receiver) = oneshot::channel();
        Self { supervisor: Supervisor::new(dependencies, sender).start(), gave_up: receiver.shared() }
    }

    pub async fn gave_up(&self) -> GaveUp {
        self.gave_up.clone().await.map_or(GaveUp::SupervisorStopped, GaveUp::On)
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

    pub fn wake(&self, actor: ActorName) {
        self.supervisor.do_send(Wake(actor));
    }

    pub fn inject_fault(&self, actor: ActorName, fault: ActorFault) {
        self.supervisor.do_send(InjectFault(actor, fault));
    }
}
