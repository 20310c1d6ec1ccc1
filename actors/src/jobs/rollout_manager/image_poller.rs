//! Asks AWS about the images of held classes, at the resolver's pace. It runs beside the passes, so that a slow search
//! delays no halt.

use std::{cell::Cell, collections::BTreeMap, rc::Rc};

use futures::future::join_all;
use nodeward_core::{
    model::View,
    nodeclass::{
        lookup::{Cache, class::Context, place},
        resolution::Found,
    },
    ports::ClusterExt as _,
    rollout::images::{Inquiry, Look, offer},
};
use tokio::time::Instant;

use crate::runtime::env::Env;

/// By the name of the class.
pub type Looks = BTreeMap<String, Rc<Look>>;

pub struct ImagePoller {
    tools: Rc<Tools>,
    pub looks: Looks,
    next: Instant,
    is_looking: bool,
}

struct Tools {
    env: Rc<Env>,
    cache: Cache,
    is_in_place: Cell<bool>,
}

impl ImagePoller {
    pub fn new(env: Rc<Env>) -> Self {
        let cache = Cache::new(env.clone(), env.settings().resolver.alias_interval.get(), env.now());
        let tools = Rc::new(Tools { env, cache, is_in_place: Cell::new(false) });
        Self { tools, looks: Looks::new(), next: Instant::now(), is_looking: false }
    }

    /// The reads to make now, if they are due or a class has selectors that have not been looked at.
    pub fn begin(&mut self, inquiries: Vec<Inquiry>, view: &View) -> Option<impl Future<Output = Looks> + use<>> {
        let is_new =
            |asked: &Inquiry| self.looks.get(asked.class.meta.name()).is_none_or(|look| !look.is_about(&asked.class));
        let has_new = inquiries.iter().any(is_new);
        if inquiries.is_empty() {
            self.looks.clear();
        }
        if self.is_looking || inquiries.is_empty() || !(has_new || Instant::now() >= self.next) {
            return None;
        }
        let Tools { env, cache, .. } = &*self.tools;
        // What SSM said a while ago may be older than the class's image, or name one that is gone.
        if has_new || self.looks.values().any(|look| look.found_any_gone()) {
            cache.clear();
        }
        cache.expire(env.now());
        (self.next, self.is_looking) = (Instant::now() + env.settings().resolver.interval.get(), true);
        Some(self.tools.clone().look(inquiries, view.clone()))
    }

    pub fn finish(&mut self, looks: Looks) {
        (self.looks, self.is_looking) = (looks, false);
    }
}

impl Tools {
    async fn look(self: Rc<Self>, inquiries: Vec<Inquiry>, view: View) -> Looks {
        let env = &self.env;
        let (place, kubernetes) = futures::join!(self.require_own_place(&view), env.version());
        let context =
            Context { cache: &self.cache, kubernetes: &kubernetes, reaper: &env.settings().reaper, now: env.now() };
        let look = async |inquiry: &Inquiry| {
            let offer = match place.clone() {
                Ok(()) => offer::read(inquiry, &context).await,
                Err(failure) => Err(failure),
            };
            (inquiry.class.meta.name().to_owned(), Rc::new(Look::new(inquiry, offer, env.now())))
        };
        join_all(inquiries.iter().map(&look)).await.into_iter().collect()
    }

    /// In another account or region, every image that is held would seem to be deregistered.
    async fn require_own_place(&self, view: &View) -> Found<()> {
        if !self.is_in_place.get() {
            self.is_in_place.set(place::require(view, self.env.site(), self.env.settings(), &self.cache).await?);
        }
        Ok(())
    }
}
