//! Watches for a role or a named profile that IAM lacks. It runs beside the passes and changes no status, so that
//! a class needs IAM no more than it did without it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use nodeward_core::{
    backoff::Backoff,
    model::{Class, Identity, Key, View, changes},
    nodeclass::lookup::{
        identity,
        identity::{NotChecked, Presence},
    },
    ports::ErrorKind,
    settings::ResolverSettings,
};
use tokio::{task::JoinSet, time::Instant};

use crate::runtime::env::{Env, LogMessage};

/// How many intervals apart, at most, we ask for one that is missing.
const MAX_DOUBT: u32 = 5;

pub struct IdentityWatch {
    known: Rc<RefCell<Known>>,
    /// These tasks end with the actor.
    questions: JoinSet<()>,
}

struct Known {
    env: Rc<Env>,
    view: View,
    lookups: BTreeMap<Identity, Lookup>,
}

#[derive(Default)]
struct Lookup {
    presence: Option<Presence>,
    /// `None` while IAM is being asked.
    answered: Option<Instant>,
    /// Answers in a row that may soon be different.
    doubts: u32,
}

impl Lookup {
    fn is_due(&self, after_edit: bool, settings: &ResolverSettings) -> bool {
        let (interval, seldom) = (settings.interval.get(), settings.alias_interval.get());
        let lasts = match self.doubts.checked_sub(1) {
            _ if after_edit => interval,
            Some(earlier) => Backoff { first: interval, longest: interval.saturating_mul(MAX_DOUBT) }.after(earlier),
            None => seldom,
        };
        self.answered.is_some_and(|at| at.elapsed() >= lasts)
    }

    /// A transient failure keeps the last answer.
    fn learn(&mut self, presence: Presence) {
        let may_pass =
            matches!(&presence, Presence::NotChecked(NotChecked::Failed(error)) if error.kind != ErrorKind::Denied);
        self.doubts = if may_pass || presence == Presence::Missing { self.doubts.saturating_add(1) } else { 0 };
        self.answered = Some(Instant::now());
        if !may_pass || self.presence.is_none() {
            self.presence = Some(presence);
        }
    }
}

fn wanted_by(class: &Class) -> Option<Identity> {
    identity::named_by(class).filter(|_| !class.meta.deleting && class.copy_of().is_none())
}

impl IdentityWatch {
    pub fn new(env: Rc<Env>) -> Self {
        env.metrics().values().identities.clear();
        let known = Known { env, view: View::default(), lookups: BTreeMap::new() };
        Self { known: Rc::new(RefCell::new(known)), questions: JoinSet::new() }
    }

    /// Handles each class that is new, edited or gone.
    pub fn follow(&mut self, view: &View) {
        let old = std::mem::replace(&mut self.known.borrow_mut().view, view.clone());
        for change in changes(&old.classes, &view.classes) {
            let [before, after] = [change.old, change.new]
                .map(|class| class.map(|class| (&class.meta.uid, class.meta.generation, class.meta.deleting)));
            if before != after {
                if let Some(identity) = change.new.and_then(|class| wanted_by(class)) {
                    self.ask_if_due(identity, true);
                }
                self.known.borrow().publish(change.key);
            }
        }
    }

    /// Once each interval.
    pub fn refresh(&mut self) {
        let wanted: BTreeSet<Identity> =
            self.known.borrow().view.classes.values().filter_map(|class| wanted_by(class)).collect();
        self.known.borrow_mut().lookups.retain(|identity, _| wanted.contains(identity));
        while self.questions.try_join_next().is_some() {}
        for identity in wanted {
            self.ask_if_due(identity, false);
        }
    }

    fn ask_if_due(&mut self, identity: Identity, after_edit: bool) {
        let Known { env, lookups, .. } = &mut *self.known.borrow_mut();
        if lookups.get(&identity).is_some_and(|lookup| !lookup.is_due(after_edit, &env.settings().resolver)) {
            return;
        }
        lookups.entry(identity.clone()).or_default().answered = None;
        let (env, known) = (env.clone(), self.known.clone());
        self.questions.spawn_local(async move {
            let presence = identity::check(&*env, &identity, env.settings()).await;
            known.borrow_mut().learn(&identity, presence);
        });
    }
}

impl Known {
    fn learn(&mut self, identity: &Identity, presence: Presence) {
        let Some(lookup) = self.lookups.get_mut(identity) else { return };
        lookup.learn(presence);
        for class in self.view.classes.values().filter(|class| wanted_by(class).as_ref() == Some(identity)) {
            self.publish(&class.meta.key);
        }
    }

    fn publish(&self, key: &Key) {
        let doubt = self.view.classes.get(key).and_then(|class| {
            let identity = wanted_by(class)?;
            let presence = self.lookups.get(&identity)?.presence.clone()?;
            (presence != Presence::Present).then_some((class, identity, presence))
        });
        let Some((class, identity, presence)) = doubt else {
            self.env.metrics().values().identities.remove(key);
            return;
        };
        let log_message = match &presence {
            Presence::NotChecked(why) => {
                LogMessage::debug("IdentityNotChecked", format!("cannot tell whether IAM has the {identity}: {why}"))
            }
            _ => LogMessage::warning("IdentityNotFound", format!("IAM has no {identity}, so no node can launch"))
                .with_event(),
        };
        let news = (identity, presence);
        if self.env.metrics().values().identities.insert(key.clone(), news.clone()) != Some(news) {
            self.env.log_about(&class.meta, log_message);
        }
    }
}
