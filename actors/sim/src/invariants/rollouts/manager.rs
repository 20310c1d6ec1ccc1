//! What the rollout manager can know, and how soon it can act.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    ports::{CALL_TIMEOUT, FLEET_TIMEOUT},
    settings::{Mode, Settings},
    time::{after, between},
};

use super::RolloutInvariants;
use crate::world::WorldState;

#[derive(Default)]
pub struct Manager {
    interval: Duration,
    pub only_observes: bool,
    /// When it last read the NodeRollouts. What it does next may rest on anything since.
    pub pass_began: Timestamp,
    /// How many of the scenario's steps had been played then.
    pub steps_read: Option<usize>,
    pub last_node_read: Timestamp,
    /// Until when faults, lag or an outage may delay it.
    disturbed_until: Timestamp,
    /// A pass that begins at this time or later sees all that has happened so far.
    pub sees_all_by: Timestamp,
}

impl Manager {
    pub fn follow(&mut self, state: &WorldState, now: Timestamp) {
        let (lag, webhooks) = (&state.store.lag, &state.rollouts.webhooks);
        let longest_lag = [lag.classes, lag.claims, lag.pools, lag.calls].into_iter().max().unwrap_or_default().get();
        let is_slow = state.faults.are_active() || !longest_lag.is_zero();
        if is_slow || !webhooks.is_served || webhooks.is_down() || self.only_observes {
            // A call that hangs takes this long to time out.
            self.disturbed_until = self.disturbed_until.max(after(now, longest_lag.max(CALL_TIMEOUT)));
        }
        if state.faults.claim_list_hung.is_some_and(|since| since.elapsed() < FLEET_TIMEOUT) {
            self.disturbed_until = self.disturbed_until.max(now);
        }
        let delay = longest_lag + if is_slow { CALL_TIMEOUT } else { Duration::from_secs(1) };
        self.sees_all_by = self.sees_all_by.max(after(now, delay));
    }

    /// For how long no fault, lag or outage has delayed it.
    pub fn undisturbed_for(&self, now: Timestamp) -> Duration {
        between(self.disturbed_until, now)
    }

    /// Without faults or lag, it has had two passes in this time, and Karpenter has seen their writes.
    pub fn reaction_time(&self) -> Duration {
        self.interval * 2 + Duration::from_secs(5)
    }

    /// Whether it has had the time to act on something that has been true since then.
    pub fn must_have_seen(&self, since: Timestamp, now: Timestamp) -> bool {
        between(since, now).min(self.undisturbed_for(now)) > self.reaction_time()
    }

    pub fn is_undisturbed(&self, now: Timestamp) -> bool {
        self.undisturbed_for(now) > self.reaction_time()
    }

    /// It reads at intervals, so its count of a soak may differ from the checker's by this much.
    pub fn slack(&self) -> Duration {
        self.interval + Duration::from_secs(8)
    }
}

impl RolloutInvariants {
    pub fn record_start(&mut self, settings: &Settings) -> Vec<String> {
        self.manager.only_observes = settings.rollout.mode != Mode::Manage;
        self.manager.interval = settings.rollout.interval.get();
        Vec::new()
    }

    /// One of the actors is out of action for so long.
    pub fn record_disturbance(&mut self, lasts: Duration, now: Timestamp) -> Vec<String> {
        let Manager { disturbed_until, sees_all_by, .. } = &mut self.manager;
        for time in [disturbed_until, sees_all_by] {
            *time = after(now, lasts).max(*time);
        }
        Vec::new()
    }

    pub fn record_node_read(&mut self, now: Timestamp) -> Vec<String> {
        self.manager.last_node_read = now;
        Vec::new()
    }
}
