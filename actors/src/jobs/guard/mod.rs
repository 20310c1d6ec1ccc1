//! The only holder of protected-profile state. It stands between the resolver, which takes profiles
//! into use, and the collector, which deletes them: one message at a time, so never both.

use std::{collections::BTreeMap, rc::Rc, time::Duration};

use actix::prelude::*;
use nodeward_core::{
    model::{ProfileName, View, changes, listed},
    nodeclass::collect::References,
    ports::CALL_TIMEOUT,
};
use tokio::time::Instant;

use crate::runtime::{
    env::{Env, LogMessage},
    messages::{ClusterChanged, Condemn, Protect, Protection, Refusal, Settled},
    worker::{Timer, supervised},
};

/// Outlasts the deadline in [`Env::delete_profile`], and a last call that lands after its timeout.
const MARK_LIFETIME: Duration = CALL_TIMEOUT.saturating_mul(6);
const TIDY_INTERVAL: Duration = Duration::from_mins(1);

pub struct ProfileGuard {
    env: Rc<Env>,
    view: View,
    /// When we first saw the cluster. What happened before is lost, so we wait that out.
    watching_since: Option<Instant>,
    /// Folded names, with when each was last protected or referred to.
    held: BTreeMap<ProfileName, Instant>,
    condemned: BTreeMap<ProfileName, Instant>,
    timer: Timer,
}

supervised!(ProfileGuard);

impl ProfileGuard {
    pub fn new(env: Rc<Env>) -> Self {
        let (held, condemned) = (BTreeMap::new(), BTreeMap::new());
        Self { env, view: View::default(), watching_since: None, held, condemned, timer: Timer::default() }
    }

    fn protection(&self) -> Duration {
        self.env.settings().guard.protection.get()
    }

    fn hold<'a>(&mut self, names: impl IntoIterator<Item = &'a ProfileName>) {
        self.held.extend(names.into_iter().map(|name| (name.folded(), Instant::now())));
    }

    fn forget_expired(&mut self) {
        let protection = self.protection();
        self.held.retain(|_, since| since.elapsed() < protection);
        self.condemned.retain(|_, since| since.elapsed() < MARK_LIFETIME);
    }

    fn tidy(&mut self, ctx: &mut Context<Self>) {
        self.forget_expired();
        self.env.pass_finished(true);
        self.timer.set(ctx, Instant::now() + TIDY_INTERVAL, Self::tidy);
    }

    fn check(&self, name: &ProfileName) -> Result<(), Refusal> {
        if self.watching_since.is_none_or(|since| since.elapsed() < self.protection()) {
            return Err(Refusal::WarmingUp);
        }
        if self.held.contains_key(&name.folded()) {
            return Err(Refusal::Protected);
        }
        if let Some(object) = self.view.unreadable_user() {
            return Err(Refusal::Unreadable(object.meta.key.clone()));
        }
        let references = References::of(&self.view, self.env.cluster_identity(), None);
        references.user_of(name).map_or(Ok(()), |user| Err(Refusal::UsedBy(user.clone())))
    }
}

impl Actor for ProfileGuard {
    type Context = Context<Self>;

    fn started(&mut self, ctx: &mut Context<Self>) {
        self.tidy(ctx);
    }
}

impl Handler<ClusterChanged> for ProfileGuard {
    type Result = ();

    /// A name's protection runs from when the cluster last referred to it: a launch that read it
    /// just before may not have made its claim or instance visible yet.
    fn handle(&mut self, ClusterChanged { view, .. }: ClusterChanged, _: &mut Context<Self>) {
        self.watching_since.get_or_insert_with(Instant::now);
        let old = std::mem::replace(&mut self.view, view.clone());
        for change in changes(&old.classes, &view.classes) {
            self.hold(change.old.into_iter().flat_map(|class| class.profiles()));
        }
        for change in changes(&old.claims, &view.claims) {
            self.hold(change.old.and_then(|claim| claim.profile.as_ref()));
        }
    }
}

impl Handler<Protect> for ProfileGuard {
    type Result = MessageResult<Protect>;

    fn handle(&mut self, Protect(names): Protect, _: &mut Context<Self>) -> Self::Result {
        self.forget_expired();
        if let Some(name) = names.iter().find(|name| self.condemned.contains_key(&name.folded())) {
            self.env.log(LogMessage::debug("Protect", format!("{name}: refused, it is being deleted")));
            return MessageResult(Protection::Condemned(name.clone()));
        }
        self.hold(&names);
        self.env.log(LogMessage::debug("Protect", format!("{}: done", listed(&names))));
        MessageResult(Protection::Done)
    }
}

impl Handler<Condemn> for ProfileGuard {
    type Result = Result<(), Refusal>;

    fn handle(&mut self, Condemn(name): Condemn, _: &mut Context<Self>) -> Self::Result {
        self.forget_expired();
        let answer = self.check(&name);
        let outcome = match &answer {
            Ok(()) => {
                self.condemned.insert(name.folded(), Instant::now());
                "granted".to_owned()
            }
            Err(refusal) => format!("refused, {refusal}"),
        };
        self.env.log(LogMessage::debug("Condemn", format!("{name}: {outcome}")));
        answer
    }
}

impl Handler<Settled> for ProfileGuard {
    type Result = ();

    fn handle(&mut self, Settled(name): Settled, _: &mut Context<Self>) {
        self.condemned.remove(&name.folded());
    }
}
