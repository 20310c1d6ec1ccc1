//! Asks AWS about the images of held classes, at the resolver's pace. It runs beside the passes, so that a slow search
//! delays no halt.

use std::{cell::Cell, collections::BTreeMap, rc::Rc};

use futures::future::join_all;
use nodeward_core::{
    model::View,
    nodeclass::{
        lookup::{Cache, class::Context, cluster_check},
        resolution::Found,
    },
    ports::ClusterExt as _,
    rollout::images::{ImageRequest, PollResult, offer},
};
use tokio::time::Instant;

use crate::runtime::env::Env;

/// By the name of the class.
pub type PollResults = BTreeMap<String, Rc<PollResult>>;

pub struct ImagePoller {
    shared: Rc<Shared>,
    pub results: PollResults,
    next: Instant,
    is_polling: bool,
}

struct Shared {
    env: Rc<Env>,
    cache: Cache,
    is_own_cluster: Cell<bool>,
}

impl ImagePoller {
    pub fn new(env: Rc<Env>) -> Self {
        let cache = Cache::new(env.clone(), env.settings().resolver.alias_interval.get(), env.now());
        let shared = Rc::new(Shared { env, cache, is_own_cluster: Cell::new(false) });
        Self { shared, results: PollResults::new(), next: Instant::now(), is_polling: false }
    }

    /// The reads to make now, if they are due or a class has selectors that have not been resolved yet.
    pub fn begin(
        &mut self,
        image_requests: Vec<ImageRequest>,
        view: &View,
    ) -> Option<impl Future<Output = PollResults> + use<>> {
        let is_new = |asked: &ImageRequest| {
            self.results.get(asked.class.meta.name()).is_none_or(|result| !result.is_about(&asked.class))
        };
        let has_new = image_requests.iter().any(is_new);
        if image_requests.is_empty() {
            self.results.clear();
        }
        if self.is_polling || image_requests.is_empty() || !(has_new || Instant::now() >= self.next) {
            return None;
        }
        let Shared { env, cache, .. } = &*self.shared;
        // What SSM said a while ago may be older than the class's image, or name one that is gone.
        if has_new || self.results.values().any(|result| result.found_any_gone()) {
            cache.clear();
        }
        cache.expire(env.now());
        (self.next, self.is_polling) = (Instant::now() + env.settings().resolver.interval.get(), true);
        Some(self.shared.clone().poll(image_requests, view.clone()))
    }

    pub fn finish(&mut self, results: PollResults) {
        (self.results, self.is_polling) = (results, false);
    }
}

impl Shared {
    async fn poll(self: Rc<Self>, image_requests: Vec<ImageRequest>, view: View) -> PollResults {
        let env = &self.env;
        let (cluster_check, kubernetes) = futures::join!(self.require_own_cluster(&view), env.version());
        let context =
            Context { cache: &self.cache, kubernetes: &kubernetes, reaper: &env.settings().reaper, now: env.now() };
        let poll_class = async |image_request: &ImageRequest| {
            let offer = match cluster_check.clone() {
                Ok(()) => offer::read(image_request, &context).await,
                Err(failure) => Err(failure),
            };
            (image_request.class.meta.name().to_owned(), Rc::new(PollResult::new(image_request, offer, env.now())))
        };
        join_all(image_requests.iter().map(&poll_class)).await.into_iter().collect()
    }

    /// In another account or region, every image that is held would seem to be deregistered.
    async fn require_own_cluster(&self, view: &View) -> Found<()> {
        if !self.is_own_cluster.get() {
            self.is_own_cluster.set(
                cluster_check::require(view, self.env.cluster_identity(), self.env.settings(), &self.cache).await?,
            );
        }
        Ok(())
    }
}
