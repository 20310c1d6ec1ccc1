//! Asks AWS about the images of held classes, at the resolver's pace. It runs beside the passes, so that a slow search
//! delays no halt.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    time::Duration,
};

use futures::future::join_all;
use nodeward_core::{
    model::{ImageId, View},
    nodeclass::{
        lookup::{Cache, class::Context, cluster_check},
        resolution::Found,
    },
    ports::ClusterExt as _,
    rollout::images::{ImageRequest, PollResult, offer},
};
use tokio::time::Instant;

use crate::runtime::env::Env;

/// Between an answer that lacks an image, and the one that is to confirm it.
const SECOND_LOOK: Duration = Duration::from_secs(20);

/// By the name of the class.
pub type PollResults = BTreeMap<String, Rc<PollResult>>;

pub struct ImagePoller {
    shared: Rc<Shared>,
    pub results: PollResults,
    /// By class, the images that the last answer lacked.
    missing: BTreeMap<String, BTreeSet<ImageId>>,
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
        Self { shared, results: PollResults::new(), missing: BTreeMap::new(), next: Instant::now(), is_polling: false }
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
            self.missing.clear();
        }
        if self.is_polling || image_requests.is_empty() || !(has_new || Instant::now() >= self.next) {
            return None;
        }
        let Shared { env, cache, .. } = &*self.shared;
        // What SSM said a while ago may be older than the class's image, or name one that is gone.
        if has_new || self.missing.values().any(|images| !images.is_empty()) {
            cache.clear();
        }
        cache.expire(env.now());
        (self.next, self.is_polling) = (Instant::now() + env.settings().resolver.interval.get(), true);
        Some(self.shared.clone().poll(image_requests, view.clone()))
    }

    /// An image that is gone ends a hold, and that replaces nodes. So it takes two answers in a row to show that.
    pub fn finish(&mut self, results: PollResults) {
        let mut was_missing = std::mem::take(&mut self.missing);
        self.results.clear();
        for (class, result) in results {
            let before = was_missing.remove(&class).unwrap_or_default();
            let missing = result.missing().unwrap_or_else(|| before.clone());
            if missing.is_subset(&before) {
                self.results.insert(class.clone(), result);
            } else {
                self.results.insert(class.clone(), Rc::new(result.unconfirmed()));
                self.next = self.next.min(Instant::now() + SECOND_LOOK);
            }
            self.missing.insert(class, missing);
        }
        self.is_polling = false;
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
