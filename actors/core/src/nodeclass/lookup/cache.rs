//! One answer for each distinct query, however many classes ask and however many ask at once.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    time::Duration,
};

use futures::{
    FutureExt,
    future::{LocalBoxFuture, Shared, join_all},
};
use jiff::Timestamp;
use tokio::time::Instant;

use super::reservations::KnownReservations;
use crate::{
    backoff::Backoff,
    model::{Inventory, Query, Refresh},
    nodeclass::{merge, merge::Merged},
    ports::{CallContext, Cloud, PortResult},
};

/// EC2 can take 80 pages over a search for images. Its answer is then kept for this many times as long as it took.
const SLOW_SEARCH: Duration = Duration::from_secs(10);
const COOLDOWN_FACTOR: u32 = 20;
/// A search that fails after this long has hit the limits of a read, and is not retried at once either.
const SLOW_FAILURE: Duration = Duration::from_mins(2);

/// `None` if the parts must be asked for one by one.
type MergedRead = Shared<LocalBoxFuture<'static, Option<Rc<[Rc<Inventory>]>>>>;

pub struct Cache {
    pub reservations: KnownReservations,
    cloud: Rc<dyn Cloud>,
    seldom: Duration,
    interval_began: Cell<Timestamp>,
    as_of: Cell<Timestamp>,
    entries: RefCell<BTreeMap<(Query, Refresh), Entry>>,
    /// For this interval: the request that answers a query together with others, and its index among them.
    merges: RefCell<BTreeMap<Query, (MergedRead, usize)>>,
}

struct Entry {
    answer: Shared<LocalBoxFuture<'static, (PortResult<Rc<Inventory>>, Instant)>>,
    /// Failures in a row before this try.
    failures: u32,
    started: Instant,
    as_of: Timestamp,
}

impl Entry {
    /// Whether it is a slow search that is under way, or too recent to repeat.
    fn is_cooling_down(&self, query: &Query, longest: Duration) -> bool {
        let is_search =
            matches!(query, Query::Images { filters, .. } if filters.iter().all(|filter| filter.name != "image-id"));
        is_search
            && self.answer.peek().is_none_or(|(result, at)| {
                let took = *at - self.started;
                let is_slow = took >= if result.is_ok() { SLOW_SEARCH } else { SLOW_FAILURE };
                is_slow && at.elapsed() < (took * COOLDOWN_FACTOR).min(longest)
            })
    }
}

impl Cache {
    /// `seldom` is how long a [`Refresh::Seldom`] answer lasts. All others last until [`Cache::expire`].
    pub fn new(cloud: Rc<dyn Cloud>, seldom: Duration, now: Timestamp) -> Self {
        Self {
            reservations: KnownReservations::default(),
            cloud,
            seldom,
            interval_began: Cell::new(now),
            as_of: Cell::new(now),
            entries: RefCell::default(),
            merges: RefCell::default(),
        }
    }

    /// Starts a new interval. The selectors that EC2 answered in the last are merged for this one, so
    /// one that it refuses stays apart.
    pub fn expire(&self, now: Timestamp) {
        let (mut as_of, mut mergeable) = (now, Vec::new());
        self.entries.borrow_mut().retain(|(query, refresh), entry| match (refresh, entry.answer.peek()) {
            (Refresh::Seldom, answer) => answer.is_none_or(|(_, at)| at.elapsed() < self.seldom),
            _ if entry.is_cooling_down(query, self.seldom) => {
                as_of = as_of.min(entry.as_of);
                true
            }
            (_, answer) => {
                if matches!(answer, Some((Ok(found), _)) if merge::is_mergeable(query, found)) {
                    mergeable.push(query.clone());
                }
                false
            }
        });
        self.interval_began.set(now);
        self.as_of.set(as_of);
        let mut merges = BTreeMap::new();
        for merged in merge::merge(&mergeable) {
            let read = self.read_merged(merged.clone());
            merges.extend(merged.parts.into_iter().enumerate().map(|(index, part)| (part, (read.clone(), index))));
        }
        self.merges.replace(merges);
    }

    /// Forgets even the answers that are seldom refreshed.
    pub fn clear(&self) {
        self.entries.borrow_mut().clear();
        self.merges.borrow_mut().clear();
    }

    /// Every answer was read at or after this time, except those of [`Refresh::Seldom`].
    pub fn as_of(&self) -> Timestamp {
        self.as_of.get()
    }

    /// A failure is cached too, with exponential backoff, so that many classes retry as one.
    pub async fn ask(&self, query: &Query, refresh: Refresh) -> PortResult<Rc<Inventory>> {
        let answer = {
            let mut entries = self.entries.borrow_mut();
            let entry = entries.entry((query.clone(), refresh)).or_insert_with(|| self.start(query, refresh, 0));
            if let Some((Err(_), at)) = entry.answer.peek()
                && at.elapsed() >= Backoff::RETRY.after(entry.failures)
                && !entry.is_cooling_down(query, self.seldom)
            {
                *entry = self.start(query, refresh, entry.failures.saturating_add(1));
            }
            entry.answer.clone()
        };
        answer.await.0
    }

    /// Every answer, or the first failure. Each query runs to its end, since others may share it.
    pub async fn ask_all(&self, queries: &[Query], refresh: Refresh) -> PortResult<Vec<Rc<Inventory>>> {
        join_all(queries.iter().map(|query| self.ask(query, refresh))).await.into_iter().collect()
    }

    /// The answers to several queries as one.
    pub async fn union(&self, queries: &[Query]) -> PortResult<Inventory> {
        let mut union = Inventory::default();
        for answer in self.ask_all(queries, Refresh::EachInterval).await? {
            union.merge(Rc::unwrap_or_clone(answer));
        }
        Ok(union)
    }

    fn start(&self, query: &Query, refresh: Refresh, failures: u32) -> Entry {
        let merged = self.merges.borrow_mut().remove(query).filter(|_| refresh == Refresh::EachInterval);
        let (cloud, query) = (self.cloud.clone(), query.clone());
        let answer = async move {
            let share = match merged {
                Some((read, index)) => read.await.and_then(|shares| shares.get(index).cloned()),
                None => None,
            };
            let result = match share {
                Some(share) => Ok(share),
                None => cloud.read(CallContext::default(), &query).await.map(Rc::new),
            };
            (result, Instant::now())
        };
        Entry {
            answer: answer.boxed_local().shared(),
            failures,
            started: Instant::now(),
            as_of: self.interval_began.get(),
        }
    }

    /// Nothing is sent until a part is asked for.
    fn read_merged(&self, Merged { query, parts }: Merged) -> MergedRead {
        let cloud = self.cloud.clone();
        let read = async move {
            let context = CallContext { merged_from: &parts, ..CallContext::default() };
            let answer = cloud.read(context, &query).await.ok()?;
            Some(merge::shares(&answer, &parts)?.into_iter().map(Rc::new).collect())
        };
        read.boxed_local().shared()
    }
}
