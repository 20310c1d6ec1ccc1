//! Judges some claims on what is cached, confirms on live reads whatever would change, and writes it.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, sync::Arc};

use futures::{StreamExt, future::join_all, stream};
use nodeward_core::{
    codec::patch,
    drift::{
        class::{Expected, MarkChange, Verdict},
        fleet,
        fleet::Freshness,
        nodes::NodeFacts,
    },
    model::{Claim, Class, DriftReason, Key, Meta, View},
    ports::{ClusterExt as _, ErrorKind, PortError},
    settings::{Job, Mode},
};

use super::verdicts::Prior;
use crate::runtime::{env::Env, messages::ClusterChanged};

const WRITES_AT_ONCE: usize = 16;

pub struct Batch {
    pub env: Rc<Env>,
    pub facts: Rc<NodeFacts>,
    pub state: ClusterChanged,
    pub latest: Rc<RefCell<View>>,
    pub expected: BTreeMap<Key, Rc<Expected>>,
}

pub struct Handled {
    pub claim: Arc<Claim>,
    /// `None` for a claim that is not ours to judge.
    pub verdict: Option<Verdict>,
    pub launcher_disagrees: bool,
    pub written: Written,
}

pub enum Written {
    NotNeeded,
    Done(MarkChange),
    /// The claim has changed, and its watch event will bring it back.
    Outdated,
    /// Live reads did not confirm the verdict. It is judged again shortly.
    Postponed,
    Failed(PortError),
}

impl Handled {
    fn change(&self) -> Option<MarkChange> {
        self.verdict.as_ref()?.mark_change(&self.claim)
    }
}

impl Batch {
    pub async fn run(mut self, claims: Vec<(Prior, Arc<Claim>)>) -> Vec<Handled> {
        // A large fleet is many batches without a call between them, and the others need their turn.
        tokio::task::yield_now().await;
        let manages = self.env.manages();
        let (priors, claims): (Vec<Prior>, Vec<Arc<Claim>>) = claims.into_iter().unzip();

        let (mut results, mut doubtful) = (Vec::new(), Vec::new());
        for (prior, mut judged) in priors.into_iter().zip(self.judge(claims, Freshness::Cached).await) {
            let is_news = judged.verdict.as_ref().map(Verdict::outcome) != prior.outcome;
            if prior.outdated {
                judged.written = Written::Outdated;
            } else if judged.change().is_some() && (manages || is_news) {
                doubtful.push(judged);
                continue;
            }
            results.push(judged);
        }
        if manages {
            results.extend(self.confirm_and_write(doubtful).await);
        } else {
            results.extend(
                self.judge(doubtful.into_iter().map(|judged| judged.claim).collect(), Freshness::Confirmed).await,
            );
        }
        results
    }

    /// One result for each claim, in their order.
    async fn judge(&mut self, claims: Vec<Arc<Claim>>, freshness: Freshness) -> Vec<Handled> {
        let ClusterChanged { view, resolutions, .. } = &self.state;
        let expected = |class: &Class| {
            let own = resolutions.get(&class.meta.key).map(Arc::as_ref);
            let compute = || Rc::new(Expected::of(class, own, self.env.cluster_identity()));
            Some(self.expected.entry(class.meta.key.clone()).or_insert_with(compute).clone())
        };
        // A pool's drift reasons are Karpenter's to write, so no pool is checked here.
        let pools = fleet::Pools::default();
        let judged = fleet::judge(&claims, view, &pools, expected, &self.facts, freshness, self.env.now()).await;
        let mut judged = judged.into_iter().peekable();
        let unwritten = |claim: Arc<Claim>| {
            let judged = judged.next_if(|judged| Arc::ptr_eq(&judged.claim, &claim));
            let launcher_disagrees = judged.as_ref().is_some_and(|judged| judged.launcher_disagrees);
            let verdict = judged.map(|judged| judged.verdict);
            Handled { claim, verdict, launcher_disagrees, written: Written::NotNeeded }
        };
        claims.into_iter().map(unwritten).collect()
    }

    /// Claims, pools and classes come on separate watches. A claim launched from an edit can reach us
    /// before the edit does, and would look drifted; so the pool and the class are read live.
    async fn confirm_and_write(&mut self, mut doubtful: Vec<Handled>) -> Vec<Handled> {
        let view = &self.state.view;
        let pools =
            doubtful.iter().filter_map(|judged| Some(view.pools.get(judged.claim.pool.as_ref()?)?.meta.clone()));
        let mut unread = self.refresh(pools.collect()).await;
        let classes = doubtful.iter().filter_map(|judged| Some(self.state.view.class_for(&judged.claim)?.meta.clone()));
        unread.extend(self.refresh(classes.collect()).await);

        let error_for = |claim: &Claim| {
            let class = self.state.view.class_for(claim).map(|class| &class.meta.key);
            claim.pool.iter().chain(class).find_map(|key| unread.get(key).cloned())
        };
        for judged in &mut doubtful {
            judged.written = error_for(&judged.claim).map_or(Written::NotNeeded, Written::Failed);
        }
        let (mut results, readable): (Vec<_>, Vec<_>) =
            doubtful.into_iter().partition(|judged| matches!(judged.written, Written::Failed(_)));

        let confirmed =
            self.judge(readable.into_iter().map(|judged| judged.claim).collect(), Freshness::Confirmed).await;
        let writes = confirmed.into_iter().map(async |judged| Handled { written: self.write(&judged).await, ..judged });
        results.extend(stream::iter(writes).buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await);
        results
    }

    /// Replaces these objects in the batch's own view with live reads. Returns those that failed.
    async fn refresh(&mut self, objects: Vec<Meta>) -> BTreeMap<Key, PortError> {
        let distinct: BTreeMap<&Key, &Meta> = objects.iter().map(|meta| (&meta.key, meta)).collect();
        let answers = join_all(distinct.values().map(|meta| self.env.get(meta))).await;
        let mut unread = BTreeMap::new();
        for (key, answer) in distinct.into_keys().zip(answers) {
            self.expected.remove(key);
            match answer {
                Ok(Some(object)) => self.state.view.put(object),
                Ok(None) => self.state.view.remove(key),
                Err(error) => drop(unread.insert(key.clone(), error)),
            }
        }
        unread
    }

    async fn write(&self, judged: &Handled) -> Written {
        let Some(change) = judged.change().filter(|_| !self.was_edited_since(&judged.claim)) else {
            return Written::Postponed;
        };
        if change == MarkChange::Set(DriftReason::Hash) && self.hash_is_unchecked(&judged.claim) {
            return Written::Postponed;
        }
        let reason = match change {
            MarkChange::Set(reason) => Some(reason),
            MarkChange::Clear => None,
        };
        let Some(patch) = patch::mark(&judged.claim, reason, self.env.now()) else { return Written::NotNeeded };
        match self.env.patch(&patch).await {
            Ok(_) => Written::Done(change),
            Err(error) if matches!(error.kind, ErrorKind::Conflict | ErrorKind::NotFound) => Written::Outdated,
            Err(error) if error.kind == ErrorKind::Withheld => Written::Postponed,
            Err(error) => Written::Failed(error),
        }
    }

    /// A managing resolver is about to say whether a hash that has lost its basis can be trusted.
    fn hash_is_unchecked(&self, claim: &Claim) -> bool {
        self.env.settings().mode_of(Job::Resolver) == Mode::Manage
            && self.state.view.class_for(claim).is_some_and(|class| class.basis.is_none())
    }

    /// Someone who takes an edit back must not have to wait for the batch to end.
    fn was_edited_since(&self, claim: &Claim) -> bool {
        let latest = self.latest.borrow();
        let pair =
            self.state.view.class_for(claim).and_then(|judged| Some((judged, latest.classes.get(&judged.meta.key)?)));
        pair.is_some_and(|(judged, latest)| {
            latest.meta.uid == judged.meta.uid && latest.meta.generation > judged.meta.generation
        })
    }
}
