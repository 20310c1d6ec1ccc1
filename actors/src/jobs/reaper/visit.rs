//! One visit to a reservation: read it live, and delete the claims that it makes due.

use std::{rc::Rc, sync::Arc, time::Duration};

use futures::future::join_all;
use nodeward_core::{
    history::HistoryEvent,
    model::{Claim, Query, Reservation, ReservationEntry, ReservationId, history::Reason},
    nodeclass::{
        expiry::Schedule,
        lookup::{Cache, blocks, blocks::Timing},
    },
    ports::{CallContext, Cloud, ClusterExt as _, ErrorKind, PortResult, unless},
    time::between,
};
use tokio::{sync::Semaphore, time::timeout};

use crate::runtime::env::{Env, LogMessage};

/// After this many the reservation is read again, in case it has been extended meanwhile.
const DELETES_PER_READ: usize = 100;
/// The reservation is also read again if learning its kind took longer than this.
const READ_LIFETIME: Duration = Duration::from_mins(1);

pub enum Visit {
    /// EC2 does not know it, or gives a block no end.
    NoEnd,
    NotABlock,
    /// EC2 does not say which type it is, or names one that we do not know.
    Untyped,
    Block {
        timing: Timing,
        deletes: Vec<(Arc<Claim>, PortResult<()>)>,
    },
}

pub async fn visit(
    env: Rc<Env>,
    kinds: Rc<Cache>,
    permits: Rc<Semaphore>,
    id: ReservationId,
    claims: Vec<Arc<Claim>>,
    published: Option<ReservationEntry>,
) -> PortResult<Visit> {
    let found = env.read(CallContext::default(), &Query::Reservation(id.clone())).await?;
    let Some(reservation) = found.reservations.get(id.as_str()) else { return Ok(Visit::NoEnd) };
    let reservation = &kinds.reservations.complete(reservation, published.as_ref());
    // Taken now, so that a claim is never deleted on an answer from before it was due.
    let read_at = env.now();
    let Some(timing) = timing(&env, &kinds, reservation, &claims).await else {
        return Ok(match reservation.kind.as_str() {
            Reservation::BLOCK => Visit::NoEnd,
            Reservation::ORDINARY => Visit::NotABlock,
            _ => Visit::Untyped,
        });
    };

    let may_delete = env.manages() && between(read_at, env.now()) < READ_LIFETIME;
    let due = claims.into_iter().filter(|claim| may_delete && timing.schedule.due(claim.meta.created) <= read_at);
    let deletes = due.take(DELETES_PER_READ).map(async |claim| {
        let _permit = permits.acquire().await;
        let result = env.delete(&claim.meta).await;
        if result.is_ok() {
            let message = format!("deleted, because block {id} is ending");
            env.log_about(&claim.meta, LogMessage::info("ClaimDeleted", message).with_event());
            env.record_history(HistoryEvent::Deleted(claim.meta.uid.clone(), Reason::Reaper));
        }
        (claim, unless(ErrorKind::NotFound, result))
    });
    let deletes = join_all(deletes).await;
    Ok(Visit::Block { timing, deletes })
}

/// Waits for the block's kind only until a claim is due whichever it is. Asking could otherwise outlast the read of
/// the block's end on every visit.
async fn timing(env: &Env, kinds: &Cache, reservation: &Reservation, claims: &[Arc<Claim>]) -> Option<Timing> {
    let settings = &env.settings().reaper;
    let schedule = Schedule { end: reservation.block_end()?, lead: settings.lead.min(settings.ultraserver_lead).get() };
    let asked = blocks::timing(reservation, kinds, settings);
    match claims.iter().map(|claim| schedule.due(claim.meta.created)).min().filter(|_| env.manages()) {
        // A lead that needs no call is ready at the first poll, which comes before even a timeout of zero.
        Some(due) => timeout(between(env.now(), due), asked).await.unwrap_or(Some(Timing { schedule, guessed: None })),
        None => asked.await,
    }
}
