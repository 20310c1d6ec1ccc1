//! Which classes are held, by which NodeRollout, and how they leave.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use jiff::Timestamp;

use super::{
    ClassPin, Holds,
    available::{ImageRequest, PollResult},
};
use crate::{
    api::{ImageHold, NodeRollout, WebhookScope, holder_of},
    model::{Failure, Key, View},
    rollout::{
        EventReason, NoTarget, RolloutEvent, RolloutSet, Unready, WebhookProbe, ignore::policy_of, set::RENAME_GRACE,
    },
    time::between,
};

/// What one pass keeps in memory for the next, by class. Losing it costs only reads.
#[derive(Debug, Default)]
pub struct ImageMemory {
    pub last_polls: BTreeMap<String, Rc<PollResult>>,
    /// The holds that there would be, while nothing is held. They are not stored.
    pub unenforced_holds: Holds,
    proven: BTreeMap<String, (String, Timestamp)>,
    was_unsaved: bool,
}

pub struct ImagePins {
    pub(super) all: Vec<ClassPin>,
    /// By NodeRollout, a class of its own that an older one has.
    taken: BTreeMap<String, Unready>,
    was_unsaved: bool,
}

impl ImagePins {
    pub fn new(rollouts: &[NodeRollout], mut holds: Holds, view: &View, now: Timestamp) -> Self {
        let (mut all, mut taken) = (Vec::new(), BTreeMap::new());
        for rollout in rollouts {
            let (name, policy) = (rollout.name().to_owned(), policy_of(rollout).ok().and_then(|policy| policy.images));
            for class in rollout.image_classes() {
                if let Some(older) = holder_of(class, rollouts).filter(|holder| holder.name() != name) {
                    let (class, owner) = (class.to_owned(), older.name().to_owned());
                    taken.insert(name.clone(), Unready::ClassTaken { class, owner });
                    continue;
                }
                let hold =
                    ImageHold { rollout: name.clone(), orphaned: None, ..holds.remove(class).unwrap_or_default() };
                all.push(ClassPin::new(class, hold, policy.clone(), view, now));
            }
        }
        // A class whose NodeRollout is still here was dropped from it.
        holds.retain(|_, hold| rollouts.iter().all(|rollout| rollout.name() != hold.rollout));
        for (class, hold) in holds {
            all.push(ClassPin::new(
                &class,
                ImageHold { orphaned: hold.orphaned.or(Some(now)), ..hold },
                None,
                view,
                now,
            ));
        }
        Self { all, taken, was_unsaved: false }
    }

    /// Restores what the last pass kept. An answer from AWS that is older than `lifetime` is dropped.
    pub fn recall(&mut self, memory: &ImageMemory, lifetime: Duration) {
        self.was_unsaved = memory.was_unsaved;
        for pin in &mut self.all {
            let name = &*pin.key.name;
            pin.last_poll =
                memory.last_polls.get(name).filter(|last_poll| between(last_poll.at, pin.now) <= lifetime).cloned();
            pin.proven = memory.proven.get(name).cloned();
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut ClassPin> {
        self.all.iter_mut()
    }

    /// Takes in edits and what AWS offers. A pool has no target while its class's status is not as the hold has it, so
    /// an image that slipped in neither starts a rollout nor lifts a halt.
    pub fn follow(&mut self, rollout_set: &mut RolloutSet) {
        for pin in &mut self.all {
            pin.follow();
            if pin.differs_from_pin() {
                for pool in rollout_set.pool_rollouts_mut().filter(|pool| pin.is_class_of(pool) && pool.target.is_ok())
                {
                    pool.target = Err(NoTarget::ImagesDiffer(pin.key.clone()));
                }
            }
        }
    }

    /// A class outlasts its NodeRollout for as long as any of its pools does, whose target would otherwise change.
    pub fn drop_orphans(&mut self, rollout_set: &RolloutSet) {
        self.all.retain(|ClassPin { hold, now, .. }| {
            hold.orphaned.is_none_or(|since| between(since, *now) < RENAME_GRACE)
                || rollout_set.pool_rollouts().any(|pool| pool.record.rollout == hold.rollout)
        });
    }

    /// Adds the classes that the webhook should be registered for. Where a ledger that cannot be saved names an image
    /// that is gone, taking the entry away is the one way left to end the hold.
    pub fn enter(&self, mut entries: WebhookScope) -> WebhookScope {
        let held = self.all.iter().filter(|pin| !(pin.pinned_image_is_gone && self.was_unsaved));
        entries.image_classes = held.map(|pin| pin.key.name.to_string()).collect();
        entries
    }

    /// Takes in how the rollouts have gone.
    pub fn learn(&mut self, rollout_set: &RolloutSet, view: &View) {
        self.all.iter_mut().for_each(|pin| pin.learn(rollout_set, view));
    }

    /// In `observe` mode nothing is held, and the only Event is that a new image has come.
    pub fn follow_without_holding(&mut self) {
        for pin in &mut self.all {
            pin.follow();
            pin.events.retain(|rollout_event| rollout_event.event_reason == EventReason::ImageWaiting);
            pin.events
                .iter_mut()
                .for_each(|rollout_event| rollout_event.message.push_str(", but nothing holds it back"));
            pin.proven = None;
        }
    }

    pub fn holds(&self) -> Holds {
        self.all.iter().map(|pin| (pin.key.name.to_string(), pin.hold.clone())).collect()
    }

    pub fn classes(&self) -> impl Iterator<Item = &Key> {
        self.all.iter().map(|pin| &pin.key)
    }

    pub fn image_requests(&self) -> Vec<ImageRequest> {
        self.all.iter().filter_map(ClassPin::image_request).collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Key, &Failure)> {
        self.all.iter().filter_map(|pin| Some((&pin.key, pin.failure()?)))
    }

    pub(super) fn of<'a>(&'a self, rollout: &'a NodeRollout) -> impl Iterator<Item = &'a ClassPin> {
        self.all.iter().filter(|pin| pin.hold.rollout == rollout.name())
    }

    pub fn events<'a>(&'a self, rollout: &'a NodeRollout) -> impl Iterator<Item = &'a RolloutEvent> {
        self.of(rollout).flat_map(|pin| &pin.events)
    }

    pub fn unready(&self, rollout: &NodeRollout) -> Option<Unready> {
        let of_class = |pin: &ClassPin| {
            let class = pin.key.name.to_string();
            match (&pin.class, &pin.probe, pin.failure()) {
                (Err(why), ..) => Some(why.clone()),
                (_, WebhookProbe::Failed(why), _) => Some(Unready::HoldNotInForce { class, why: why.clone() }),
                (_, WebhookProbe::Untried, _) => Some(Unready::HoldUntried(class)),
                (.., Some(why)) if why.is_lasting() => Some(Unready::ImagesUnreadable { class, why: why.to_string() }),
                _ => None,
            }
        };
        self.taken.get(rollout.name()).cloned().or_else(|| self.of(rollout).find_map(of_class))
    }

    pub fn leave(self, memory: &mut ImageMemory, is_saved: bool) {
        let proven = self.all.into_iter().filter_map(|pin| Some((pin.key.name.to_string(), pin.proven?)));
        (memory.proven, memory.was_unsaved) = (proven.collect(), !is_saved);
    }
}
