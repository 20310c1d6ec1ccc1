//! One pass: read, decide, save the ledger, and only then release.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use futures::future::join3;
use jiff::Timestamp;
use nodeward_core::{
    api::{Gate, Ledger, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    history::HistoryEvent,
    model::{Key, View},
    ports::{Cluster as _, ClusterExt as _, ErrorKind, Event, PortError, PortResult},
    rollout::{
        Memory, PoolRollout, RolloutEvent, RolloutSet, Unready,
        images::{ImageMemory, ImagePins, ImageRequest},
        troubled,
    },
};

use super::ignore::IgnoreEvidence;
use crate::runtime::env::{Env, LogMessage};

pub struct Pass {
    pub(super) env: Rc<Env>,
    /// From the watch, with whatever has been read live since.
    pub(super) view: View,
    pub(super) now: Timestamp,
    pub(super) outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    pub memories: BTreeMap<String, Memory>,
    pub ignore_evidence: IgnoreEvidence,
    pub images: ImageMemory,
    /// What AWS is to be asked about. `None` if the pass could not tell.
    pub image_requests: Option<Vec<ImageRequest>>,
    pub held_objects: BTreeSet<Key>,
    pub failures: BTreeSet<String>,
    /// It left work for the next pass, which should not wait.
    pub has_more: bool,
}

impl Pass {
    pub fn new(env: Rc<Env>, view: View, ignore_evidence: IgnoreEvidence, images: ImageMemory) -> Self {
        Self { now: env.now(), env, view, outcome: Outcome { ignore_evidence, images, ..Outcome::default() } }
    }

    pub async fn run(mut self, memories: BTreeMap<String, Memory>) -> Outcome {
        let env = self.env.clone();
        let (rollouts, stored, gate) = join3(env.rollouts(), env.ledger(), env.gate()).await;
        match (none_without_crd(rollouts), stored, gate) {
            (Ok(rollouts), Ok(stored), Ok(gate))
                if !env.manages() || gate.as_ref().is_some_and(|gate| gate.released_all) =>
            {
                self.hold_nothing(&rollouts, &stored, gate).await;
            }
            (Ok(rollouts), Ok(stored), Ok(gate)) => self.hold(&rollouts, &stored, gate, memories).await,
            (Ok(rollouts), Err(error), _) | (Ok(rollouts), _, Err(error)) => {
                self.fail(&error);
                self.report_unready(&rollouts, &Unready::CannotRead(error.to_string())).await;
            }
            (Err(error), ..) => self.fail(&error),
        }
        self.outcome
    }

    async fn hold(
        &mut self,
        rollouts: &[NodeRollout],
        stored: &StoredLedger,
        gate: Option<Gate>,
        memories: BTreeMap<String, Memory>,
    ) {
        let read = Ledger::read(stored);
        let ledger = match &read {
            Ok(_) if stored.text.is_none() => RolloutSet::recovered_ledger(rollouts, gate.as_ref(), self.now),
            Ok(ledger) => ledger.clone(),
            Err(_) => RolloutSet::presumed_ledger(gate.as_ref(), self.now),
        };
        let holds = ledger.classes.clone();
        let mut rollout_set = RolloutSet::new(rollouts, ledger, memories, &self.view, self.now);
        for pool_rollout in rollout_set.pool_rollouts_mut() {
            self.refresh(pool_rollout).await;
            self.exclude_ignored(pool_rollout).await;
        }
        let mut image_pins = self.image_pins(rollouts, holds);
        self.refresh_classes(&mut image_pins).await;
        image_pins.follow(&mut rollout_set);
        rollout_set.follow(&self.view, self.env.cluster_identity());
        image_pins.drop_orphans(&rollout_set);
        let gate = self.register(rollouts, gate, |present| image_pins.enter(rollout_set.entries(present))).await;
        if let Some(gate) = &gate {
            self.try_holds(&mut image_pins, gate).await;
            for pool_rollout in rollout_set.pool_rollouts_mut() {
                self.try_gate(pool_rollout, gate).await;
            }
        }
        for pool_rollout in rollout_set.pools_to_judge() {
            self.read_new_nodes(pool_rollout).await;
        }
        rollout_set.advance(self.env.interval());
        for pool_rollout in rollout_set.pools_to_judge() {
            self.check_blockers(pool_rollout).await;
        }
        rollout_set.choose();
        image_pins.learn(&rollout_set, &self.view);

        let is_saved =
            self.save_and_apply(rollouts, (stored, read), gate.as_ref(), &mut rollout_set, &mut image_pins).await;

        let pools = rollout_set.pool_rollouts().filter_map(PoolRollout::pool);
        self.outcome.held_objects = pools.flat_map(|pool| pool.class.iter().chain([&pool.meta.key])).cloned().collect();
        self.outcome.memories = rollout_set.into_memories();
        self.outcome.images.unenforced_holds.clear();
        self.keep_image_state(image_pins, is_saved);
    }

    /// Returns whether the ledger now holds what was decided.
    async fn save_and_apply(
        &mut self,
        rollouts: &[NodeRollout],
        (stored, read): (&StoredLedger, Result<Ledger, String>),
        gate: Option<&Gate>,
        rollout_set: &mut RolloutSet,
        image_pins: &mut ImagePins,
    ) -> bool {
        let mut ledger = rollout_set.ledger();
        ledger.classes = image_pins.holds();
        let held = rollout_set.pool_rollouts().map(PoolRollout::name).collect();
        let for_the_rest = RolloutSet::writes_for_the_rest(&held, gate, &self.view);
        let changes_anything = read.as_ref().is_ok_and(|old| *old != ledger)
            || !for_the_rest.is_empty()
            || !rollout_set.writes(read.is_ok()).is_empty()
            || rollout_set.pool_rollouts().any(|pool_rollout| !pool_rollout.adoptions().is_empty())
            || image_pins.iter_mut().any(|class_pin| class_pin.correction().is_some());
        if changes_anything && !self.are_current(rollouts).await {
            return false;
        }

        let saved = match read {
            Ok(old) => self.save(&ledger, &old, stored).await.map_err(|why| Unready::LedgerNotSaved(why.to_string())),
            Err(why) => {
                self.outcome.failures.insert(format!("the ledger cannot be read: {why}"));
                Err(Unready::LedgerUnreadable(why))
            }
        };
        let writes = rollout_set.writes(saved.is_ok()).into_iter().chain(for_the_rest).collect();
        self.write_claims(writes, rollout_set).await;
        self.adopt(rollout_set).await;
        let is_saved = saved.is_ok();
        if is_saved {
            self.write_images(image_pins).await;
        }
        match saved {
            Ok(()) => self.report(rollout_set, image_pins, gate.is_none().then_some(&Unready::WebhookMissing)).await,
            Err(why) => self.report_unready(rollouts, &why).await,
        }
        is_saved
    }

    /// Gives every pool back to Karpenter, and says what would be held.
    async fn hold_nothing(&mut self, rollouts: &[NodeRollout], stored: &StoredLedger, gate: Option<Gate>) {
        let gate = self.register(rollouts, gate, |_| WebhookScope::default()).await;
        if let Ok(old) = Ledger::read(stored) {
            // A failure has been noted, and the next pass tries again.
            let _ = self.save(&Ledger::default(), &old, stored).await;
        }
        let mut rollout_set = RolloutSet::new(rollouts, Ledger::default(), BTreeMap::new(), &self.view, self.now);
        self.write_claims(
            RolloutSet::writes_for_the_rest(&BTreeSet::new(), gate.as_ref(), &self.view),
            &mut rollout_set,
        )
        .await;
        let image_pins = self.dry_run_image_pins(rollouts);
        let why = if self.env.manages() { Unready::ReleasedAll } else { Unready::Observing };
        self.report(&rollout_set, &image_pins, Some(&why)).await;
        self.keep_image_state(image_pins, true);
    }

    /// Writes the webhooks' entries if they are ours and differ, and returns the configuration as it then is.
    async fn register(
        &mut self,
        rollouts: &[NodeRollout],
        gate: Option<Gate>,
        wanted: impl FnOnce(&WebhookScope) -> WebhookScope,
    ) -> Option<Gate> {
        let gate = gate?;
        let entries = wanted(&gate.entries);
        if gate.fixed || (entries == gate.entries && !gate.outdated) || !self.are_current(rollouts).await {
            return Some(gate);
        }
        let env = self.env.clone();
        let written = async {
            env.set_gate(&gate, &entries).await?;
            env.gate().await
        };
        let Some(written) = self.unless_failed(written.await) else { return Some(gate) };
        // The API server takes a moment to call a new entry.
        self.outcome.has_more |= entries != gate.entries;
        written
    }

    /// Whether a live read finds the NodeRollouts that this pass began with. Those may have come from a watch that
    /// has stopped unnoticed, and so lack a pause or a new NodeRollout.
    async fn are_current(&mut self, rollouts: &[NodeRollout]) -> bool {
        let live = none_without_crd(self.env.live_rollouts().await);
        let Some(live) = self.unless_failed(live) else { return false };
        let is_live = |ours: &NodeRollout| live.iter().any(|live| asks_the_same(ours, live));
        let are_current = live.len() == rollouts.len() && rollouts.iter().all(is_live);
        self.outcome.has_more |= !are_current;
        are_current
    }

    async fn save(&mut self, ledger: &Ledger, old: &Ledger, stored: &StoredLedger) -> PortResult<()> {
        if ledger == old {
            return Ok(());
        }
        self.env.save_ledger(&ledger.replacing(stored)).await.inspect_err(|error| self.fail(error))
    }

    /// `unready` is a reason that applies to every NodeRollout.
    async fn report(&mut self, rollout_set: &RolloutSet, image_pins: &ImagePins, unready: Option<&Unready>) {
        let is_gate_shown = rollout_set.pool_rollouts().any(PoolRollout::is_proven);
        let mut statuses = Vec::new();
        for group in &rollout_set.groups {
            let rollout = &group.rollout;
            group
                .events()
                .chain(image_pins.events(rollout))
                .for_each(|rollout_event| self.announce(rollout, rollout_event));
            let unready =
                unready.cloned().or_else(|| group.unready(is_gate_shown)).or_else(|| image_pins.unready(rollout));
            let mut status = group.status(unready.as_ref(), self.now);
            status.images = image_pins.status(rollout, &self.view);
            statuses.push((rollout, status));
        }
        let orphans = rollout_set.orphans();
        let known = std::mem::replace(&mut self.env.metrics().values().rollouts.orphans, orphans.clone());
        for (pool, rollout) in orphans.iter().filter(|(pool, _)| !known.contains_key(*pool)) {
            let message = format!("{pool} stays held, since {rollout} was halted or paused when it was deleted");
            self.env.log(LogMessage::warning("HeldWithoutRollout", message));
        }
        self.write_statuses(statuses).await;
    }

    async fn report_unready(&mut self, rollouts: &[NodeRollout], why: &Unready) {
        self.write_statuses(rollouts.iter().map(|rollout| (rollout, troubled(rollout, why, self.now))).collect()).await;
    }

    async fn write_statuses(&mut self, statuses: Vec<(&NodeRollout, RolloutStatus)>) {
        self.env.metrics().values().rollouts.statuses =
            statuses.iter().map(|(rollout, status)| (rollout.name().to_owned(), status.clone())).collect();
        for (rollout, status) in statuses.iter().filter(|(rollout, status)| rollout.status != *status) {
            let written = self.env.write_status(rollout, status).await;
            self.unless_failed(written);
        }
    }

    pub(super) fn announce(&self, rollout: &NodeRollout, rollout_event: &RolloutEvent) {
        let RolloutEvent { event_reason, message, .. } = rollout_event;
        let (reason, line) = (event_reason.name(), format!("NodeRollout {}: {message}", rollout.name()));
        self.env.log(if event_reason.is_warning() {
            LogMessage::warning(reason, line)
        } else {
            LogMessage::info(reason, line)
        });
        self.env.publish(Event {
            about: rollout.into(),
            warning: event_reason.is_warning(),
            reason,
            message: message.clone(),
        });
        self.env.record_history(HistoryEvent::Rollout(rollout.name().to_owned(), rollout_event.clone()));
    }

    pub(super) fn fail(&mut self, error: &PortError) {
        self.outcome.failures.insert(error.to_string());
    }

    /// An object that has changed or gone since it was read is no failure: the next pass sees it as it is.
    pub(super) fn unless_failed<T>(&mut self, result: PortResult<T>) -> Option<T> {
        if let Some(error) = result.as_ref().err().filter(|error| !is_stale_write(error)) {
            self.fail(error);
        }
        result.ok()
    }
}

/// With the CRD gone, so are the NodeRollouts.
fn none_without_crd(listed: PortResult<Vec<NodeRollout>>) -> PortResult<Vec<NodeRollout>> {
    listed.or_else(|error| if error.kind == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })
}

fn asks_the_same(NodeRollout { metadata: a, .. }: &NodeRollout, NodeRollout { metadata: b, .. }: &NodeRollout) -> bool {
    (&a.uid, a.generation, &a.annotations) == (&b.uid, b.generation, &b.annotations)
}

pub(super) fn is_stale_write(error: &PortError) -> bool {
    matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound)
}
