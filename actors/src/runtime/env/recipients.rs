//! Where an actor's messages go.

use actix::{Actor, Addr, Context, Handler, Recipient};

use crate::runtime::messages::{Condemn, Protect, RecordHistory, Resolved, Settled, ViewChanged};

pub struct Recipients {
    pub view_changed: Recipient<ViewChanged>,
    pub resolved: Recipient<Resolved>,
    pub protect: Recipient<Protect>,
    pub condemn: Recipient<Condemn>,
    pub settled: Recipient<Settled>,
    pub(super) record_history: Recipient<RecordHistory>,
}

impl Recipients {
    /// One actor takes them all, and outlives the restarts of those that it passes them on to.
    pub(crate) fn at<A>(address: &Addr<A>) -> Self
    where
        A: Actor<Context = Context<A>> + Handler<ViewChanged> + Handler<Resolved>,
        A: Handler<Protect> + Handler<Condemn> + Handler<Settled> + Handler<RecordHistory>,
    {
        Self {
            view_changed: address.clone().recipient(),
            resolved: address.clone().recipient(),
            protect: address.clone().recipient(),
            condemn: address.clone().recipient(),
            settled: address.clone().recipient(),
            record_history: address.clone().recipient(),
        }
    }
}
