//! Judges every claim, and sets or clears its drift condition. This file decides which claims need
//! judging; [`batch`] judges and writes, and [`ledger`] keeps the results.

mod batch;
mod ledger;
mod retries;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use actix::prelude::*;
use tokio::time::Instant;

use self::{
    batch::{Batch, Judged, Written},
    ledger::Ledger,
    retries::Retries,
};
use crate::{
    backoff::Backoff,
    env::{Env, Remark},
    lookup::nodes::{IDS_PER_QUERY, NodeFacts},
    messages::{ClusterChanged, Wake},
    model::{Claim, InstanceId, Key, View, changes},
    rules::drift::Expected,
    worker::{Alarm, Worker, supervised},
};

/// Instances that launched since the last listing are asked for together, at most this often.
const LOOKUP_SPACING: Duration = Duration::from_secs(10);

pub struct DriftChecker {
    env: Rc<Env>,
    state: ClusterChanged,
    /// The same view, for a running batch to notice an edit by.
    latest: Rc<RefCell<View>>,
    expected: BTreeMap<Key, Rc<Expected>>,
    facts: Rc<NodeFacts>,
    ledger: Ledger,
    /// By pool, so that a batch has few pools and classes to confirm.
    queue: BTreeSet<(Option<Key>, Key)>,
    judging: bool,
    retries: Retries,
    survey: Survey,
    alarm: Alarm,
}

/// Keeps the facts about instances fresh.
struct Survey {
    running: bool,
    next_listing: Instant,
    failed_listings: u32,
    next_lookup: Instant,
    unseen: BTreeMap<Key, InstanceId>,
}

supervised!(DriftChecker);

impl Actor for DriftChecker {
    type Context = Context<Self>;
}

impl Handler<ClusterChanged> for DriftChecker {
    type Result = ();

    fn handle(&mut self, state: ClusterChanged, ctx: &mut Context<Self>) {
        let old = std::mem::replace(&mut self.state, state.clone());
        self.latest.replace(state.view.clone());
        if old.view.claims.is_empty() && !state.view.claims.is_empty() && self.survey.failed_listings == 0 {
            self.survey.next_listing = self.survey.next_listing.min(self.survey.next_lookup);
        }
        for change in changes(&old.view.claims, &state.view.claims) {
            match change.new {
                Some(claim) => self.enqueue(claim),
                None => self.ledger.remove(change.key),
            }
        }
        self.follow_classes_and_pools(&old);
        if old.yielding && !state.yielding {
            self.enqueue_where(|_, _| true);
        }
        self.advance(ctx);
    }
}

impl Handler<Wake> for DriftChecker {
    type Result = ();

    fn handle(&mut self, _: Wake, ctx: &mut Context<Self>) {
        self.survey.next_listing = Instant::now();
        self.advance(ctx);
    }
}

impl DriftChecker {
    pub fn new(env: Rc<Env>) -> Self {
        let now = Instant::now();
        Self {
            facts: Rc::new(NodeFacts::new(env.clone(), env.settings().drift.ignore_security_groups.clone())),
            ledger: Ledger::new(env.clone()),
            env,
            state: ClusterChanged::default(),
            latest: Rc::default(),
            expected: BTreeMap::new(),
            queue: BTreeSet::new(),
            judging: false,
            retries: Retries::default(),
            survey: Survey {
                running: false,
                next_listing: now,
                failed_listings: 0,
                next_lookup: now,
                unseen: BTreeMap::new(),
            },
            alarm: Alarm::default(),
        }
    }

    fn enqueue(&mut self, claim: &Claim) {
        self.queue.insert((claim.pool.clone(), claim.meta.key.clone()));
    }

    fn enqueue_where(&mut self, wanted: impl Fn(&Ledger, &Claim) -> bool) {
        let claims = self.state.view.claims.values().filter(|claim| wanted(&self.ledger, claim));
        self.queue.extend(claims.map(|claim| (claim.pool.clone(), claim.meta.key.clone())));
    }

    fn enqueue_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        let claims = keys.into_iter().filter_map(|key| Some((self.state.view.claims.get(&key)?.pool.clone(), key)));
        self.queue.extend(claims);
    }

    /// Walks the fleet only if a class now expects something else, or a pool names another class.
    fn follow_classes_and_pools(&mut self, old: &ClusterChanged) {
        let ClusterChanged { view, resolutions, .. } = self.state.clone();
        let edited = changes(&old.view.classes, &view.classes).map(|change| change.key);
        let resolved = changes(&old.resolutions, &resolutions).map(|change| change.key);

        let (mut different, mut fresher) = (BTreeSet::new(), BTreeSet::new());
        for key in edited.chain(resolved).collect::<BTreeSet<_>>() {
            let class = view.classes.get(key).filter(|class| !class.meta.deleting);
            let new =
                class.map(|class| Rc::new(Expected::of(class, resolutions.get(key).map(Arc::as_ref), self.env.site())));
            match (self.expected.remove(key), &new) {
                (Some(old), Some(new)) if old == *new => {}
                (Some(old), Some(new)) if old.asks_the_same_as(new) => drop(fresher.insert(key)),
                _ => drop(different.insert(key)),
            }
            self.expected.extend(new.map(|new| (key.clone(), new)));
        }

        let pools_of = |classes: &BTreeSet<&Key>| -> BTreeSet<&Key> {
            if classes.is_empty() {
                return BTreeSet::new();
            }
            let pools =
                view.pools.values().filter(|pool| pool.class.as_ref().is_some_and(|class| classes.contains(class)));
            pools.map(|pool| &pool.meta.key).collect()
        };
        let (mut different, fresher) = (pools_of(&different), pools_of(&fresher));
        let repointed = changes(&old.view.pools, &view.pools)
            .filter(|change| change.old.map(|pool| &pool.class) != change.new.map(|pool| &pool.class));
        different.extend(repointed.map(|change| change.key));

        if !different.is_empty() || (!fresher.is_empty() && self.ledger.has_gaps()) {
            self.enqueue_where(|ledger, claim| {
                claim
                    .pool
                    .as_ref()
                    .is_some_and(|pool| different.contains(pool) || (fresher.contains(pool) && ledger.has_gap(claim)))
            });
        }
    }

    fn advance(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        let retries = self.retries.take_due(now, IDS_PER_QUERY);
        self.enqueue_keys(retries);
        self.start_survey(ctx);
        self.start_batch(ctx);
        self.ledger.publish();

        let Survey { running, next_listing, next_lookup, unseen, .. } = &self.survey;
        let survey_at =
            (!running).then(|| if unseen.is_empty() { *next_listing } else { *next_listing.min(next_lookup) });
        if let Some(at) = survey_at.into_iter().chain(self.retries.next_round()).min() {
            self.alarm.set(ctx, at, Self::advance);
        }
    }

    fn start_survey(&mut self, ctx: &mut Context<Self>) {
        let now = Instant::now();
        let (env, facts) = (self.env.clone(), self.facts.clone());
        let interval = env.settings().drift.interval.get();
        let survey = &mut self.survey;
        let listing_is_due = survey.next_listing <= now;
        if survey.running || !(listing_is_due || (survey.next_lookup <= now && !survey.unseen.is_empty())) {
            return;
        }
        if listing_is_due {
            survey.next_listing = now + interval;
        }
        if self.state.view.claims.is_empty() {
            survey.unseen.clear();
            return env.pass_finished(true);
        }
        let unseen = std::mem::take(&mut survey.unseen);
        survey.running = true;

        if listing_is_due {
            return self.start_task(ctx, async move { facts.list(env.site()).await }, move |this, result, ctx| {
                this.survey.running = false;
                this.env.pass_finished(result.is_ok());
                if let Err(error) = &result {
                    if this.survey.failed_listings == 0 {
                        this.env.say(Remark::warning(
                            "InstancesUnknown",
                            format!("cannot check groups, subnets or reservations: {error}"),
                        ));
                    }
                    let wait =
                        Backoff { first: Duration::from_secs(1), longest: interval }.after(this.survey.failed_listings);
                    this.survey.next_listing = Instant::now() + wait;
                }
                this.survey.failed_listings = result.map_or(this.survey.failed_listings.saturating_add(1), |()| 0);
                this.enqueue_where(|_, _| true);
                this.advance(ctx);
            });
        }
        survey.next_lookup = now + LOOKUP_SPACING.min(interval);
        let (claims, ids): (Vec<Key>, Vec<InstanceId>) = unseen.into_iter().unzip();
        // Those that cannot be read are unknown until the next listing.
        self.start_task(ctx, async move { facts.reread(&ids).await }, |this, _, ctx| {
            this.survey.running = false;
            this.enqueue_keys(claims);
            this.advance(ctx);
        });
    }

    fn start_batch(&mut self, ctx: &mut Context<Self>) {
        if self.judging || self.queue.is_empty() {
            return;
        }
        let keys = std::iter::from_fn(|| self.queue.pop_first()).take(IDS_PER_QUERY);
        let claims: Vec<Arc<Claim>> = keys.filter_map(|(_, key)| self.state.view.claims.get(&key).cloned()).collect();
        let class_keys = claims.iter().filter_map(|claim| Some(&self.state.view.class_for(claim)?.meta.key));
        let batch = Batch {
            env: self.env.clone(),
            facts: self.facts.clone(),
            state: self.state.clone(),
            latest: self.latest.clone(),
            expected: class_keys.filter_map(|key| Some((key.clone(), self.expected.get(key)?.clone()))).collect(),
        };
        let claims = claims.into_iter().map(|claim| (self.ledger.prior(&claim), claim)).collect();
        self.judging = true;
        self.start_task(ctx, batch.run(claims), Self::finish_batch);
    }

    fn finish_batch(&mut self, results: Vec<Judged>, ctx: &mut Context<Self>) {
        self.judging = false;
        let (mut succeeded, mut failed, mut first_error) = (0_usize, 0_usize, None);
        for judged in results {
            let key = &judged.claim.meta.key;
            if !self.state.view.claims.contains_key(key) {
                continue;
            }
            match &judged.written {
                Written::Done(_) => succeeded += 1,
                Written::Failed(error) => {
                    failed += 1;
                    first_error.get_or_insert_with(|| error.clone());
                    self.retries.add(key);
                }
                Written::Postponed => self.retries.add(key),
                Written::NotNeeded | Written::Outdated => {}
            }
            if let Some(id) = self.facts.unseen(&judged.claim).filter(|_| judged.verdict.is_some()) {
                self.survey.unseen.insert(key.clone(), id.clone());
            }
            self.ledger.record(&judged, &self.state.view);
        }

        if let Some(error) = first_error {
            self.env.pass_finished(false);
            self.env
                .say(Remark::warning("WriteFailed", format!("cannot update the drift of {failed} claims: {error}")));
        }
        if succeeded > 0 && failed == 0 {
            self.retries.hurry();
        }
        self.advance(ctx);
    }
}
