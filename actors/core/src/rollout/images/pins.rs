//! Which classes are held, by which NodeRollout, and how they leave.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use jiff::Timestamp;

use super::{
    ClassPin, Holds,
    available::{Inquiry, Look},
};
use crate::{
    api::{ImageHold, NodeRollout, WebhookScope, holder_of},
    model::{Failure, Key, View},
    rollout::{EventReason, NoTarget, Notice, RolloutSet, Unready, WebhookProbe, ignore::policy_of, set::RENAME_GRACE},
    time::between,
};

/// What one pass leaves for the next, by class. Losing it costs only reads.
#[derive(Debug, Default)]
pub struct ImageMemory {
    pub looks: BTreeMap<String, Rc<Look>>,
    /// Stands in for the ledger while nothing is held.
    pub imagined: Holds,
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

    /// A look that is older than `lifetime` says nothing.
    pub fn recall(&mut self, memory: &ImageMemory, lifetime: Duration) {
        self.was_unsaved = memory.was_unsaved;
        for class_pin in &mut self.all {
            let name = &*class_pin.key.name;
            class_pin.look = memory.looks.get(name).filter(|look| between(look.at, class_pin.now) <= lifetime).cloned();
            class_pin.proven = memory.proven.get(name).cloned();
        }
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut ClassPin> {
        self.all.iter_mut()
    }

    /// Takes in edits and what AWS offers. A pool has no target while its class's status is not as the hold has it, so
    /// an image that slipped in neither starts a rollout nor lifts a halt.
    pub fn follow(&mut self, rollout_set: &mut RolloutSet) {
        for class_pin in &mut self.all {
            class_pin.follow();
            if class_pin.differs_from_pin() {
                for pool_rollout in rollout_set
                    .pool_rollouts_mut()
                    .filter(|pool_rollout| class_pin.is_class_of(pool_rollout) && pool_rollout.target.is_ok())
                {
                    pool_rollout.target = Err(NoTarget::ImagesAstray(class_pin.key.clone()));
                }
            }
        }
    }

    /// A class outlasts its NodeRollout for as long as any of its pools does, whose target would otherwise change.
    pub fn drop_orphans(&mut self, rollout_set: &RolloutSet) {
        self.all.retain(|ClassPin { hold, now, .. }| {
            hold.orphaned.is_none_or(|since| between(since, *now) < RENAME_GRACE)
                || rollout_set.pool_rollouts().any(|pool_rollout| pool_rollout.record.rollout == hold.rollout)
        });
    }

    /// Adds the classes that the webhook should be registered for. Where a ledger that cannot be saved names an image
    /// that is gone, taking the entry away is the one way left to let go.
    pub fn enter(&self, mut entries: WebhookScope) -> WebhookScope {
        let held = self.all.iter().filter(|class_pin| !(class_pin.was_dead && self.was_unsaved));
        entries.image_classes = held.map(|class_pin| class_pin.key.name.to_string()).collect();
        entries
    }

    /// Takes in how the rollouts have gone.
    pub fn learn(&mut self, rollout_set: &RolloutSet, view: &View) {
        self.all.iter_mut().for_each(|class_pin| class_pin.learn(rollout_set, view));
    }

    /// For a manager that holds nothing: of all that it would do, it tells only that a new image has come.
    pub fn imagine(&mut self) {
        for class_pin in &mut self.all {
            class_pin.follow();
            class_pin.notices.retain(|notice| notice.occasion == EventReason::ImageWaiting);
            class_pin.notices.iter_mut().for_each(|notice| notice.message.push_str(", but nothing holds it back"));
            class_pin.proven = None;
        }
    }

    pub fn holds(&self) -> Holds {
        self.all.iter().map(|class_pin| (class_pin.key.name.to_string(), class_pin.hold.clone())).collect()
    }

    pub fn classes(&self) -> impl Iterator<Item = &Key> {
        self.all.iter().map(|class_pin| &class_pin.key)
    }

    pub fn inquiries(&self) -> Vec<Inquiry> {
        self.all.iter().filter_map(ClassPin::inquiry).collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Key, &Failure)> {
        self.all.iter().filter_map(|class_pin| Some((&class_pin.key, class_pin.failure()?)))
    }

    pub(super) fn of<'a>(&'a self, rollout: &'a NodeRollout) -> impl Iterator<Item = &'a ClassPin> {
        self.all.iter().filter(|class_pin| class_pin.hold.rollout == rollout.name())
    }

    pub fn notices<'a>(&'a self, rollout: &'a NodeRollout) -> impl Iterator<Item = &'a Notice> {
        self.of(rollout).flat_map(|class_pin| &class_pin.notices)
    }

    pub fn unready(&self, rollout: &NodeRollout) -> Option<Unready> {
        let of_class = |class_pin: &ClassPin| {
            let class = class_pin.key.name.to_string();
            match (&class_pin.class, &class_pin.proof, class_pin.failure()) {
                (Err(why), ..) => Some(why.clone()),
                (_, WebhookProbe::Failed(why), _) => Some(Unready::HoldNotInForce { class, why: why.clone() }),
                (_, WebhookProbe::Untried, _) => Some(Unready::HoldUntried(class)),
                (.., Some(why)) if why.lasting => Some(Unready::ImagesUnreadable { class, why: why.to_string() }),
                _ => None,
            }
        };
        self.taken.get(rollout.name()).cloned().or_else(|| self.of(rollout).find_map(of_class))
    }

    pub fn leave(self, memory: &mut ImageMemory, is_saved: bool) {
        let proven =
            self.all.into_iter().filter_map(|class_pin| Some((class_pin.key.name.to_string(), class_pin.proven?)));
        (memory.proven, memory.was_unsaved) = (proven.collect(), !is_saved);
    }
}
