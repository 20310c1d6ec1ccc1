//! Judges many claims at once, for the drift checker and every report.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use jiff::Timestamp;

use super::nodes::{Case, KnownInstances, NodeFacts};
use crate::{
    drift::{
        self, Verdicts,
        class::{self, Evidence, Expected, Standing, Verdict},
        pool::{PoolExpected, PoolVerdict},
    },
    model::{Claim, Class, Key, View},
};

pub struct Judged {
    pub claim: Arc<Claim>,
    /// The class that it was judged against, if there is one.
    pub class: Option<Arc<Class>>,
    /// Against its pool. These causes come before the class's.
    pub pool: PoolVerdict,
    /// Against its class.
    pub verdict: Verdict,
    /// Its hash was not judged, because the launcher stamps another than its class has.
    pub launcher_disagrees: bool,
}

impl Judged {
    /// Whether we found a cause, in the pool or in the class.
    pub fn is_drifted(&self) -> bool {
        !self.pool.causes.is_empty() || !self.verdict.causes.is_empty()
    }

    /// Why each check that could not be made could not.
    pub fn gaps(&self) -> impl Iterator<Item = &Arc<str>> {
        self.pool.gaps.iter().map(|gap| &gap.why).chain(self.verdict.gaps.iter().map(|gap| &gap.why))
    }
}

/// What judging claims against their pools takes. With the default, no pool is evaluated.
#[derive(Clone, Default)]
pub struct Pools {
    pub expected: BTreeMap<Key, PoolExpected>,
}

impl Pools {
    /// The pools as the cluster has them.
    pub fn of(view: &View) -> Self {
        let expected = view.pools.iter().filter_map(|(key, pool)| Some((key.clone(), PoolExpected::of(pool)?)));
        Self { expected: expected.collect() }
    }

    fn expected_of(&self, claim: &Claim) -> Option<&PoolExpected> {
        self.expected.get(claim.pool.as_ref()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// On the instances as they were last read.
    Cached,
    /// An instance is read again if the claim's condition would change because of it.
    Confirmed,
}

/// Judges all but the exempt claims, in their order. A claim is unknown if `expected` has nothing for its class.
pub async fn judge(
    claims: &[Arc<Claim>],
    view: &View,
    pools: &Pools,
    expected: impl FnMut(&Class) -> Option<Rc<Expected>>,
    instances: &NodeFacts,
    freshness: Freshness,
    now: Timestamp,
) -> Vec<Judged> {
    let batch = Batch::of(claims, view, pools, expected);
    let verdicts = match freshness {
        Freshness::Cached => instances.judge_all(&batch.cases, now).await,
        Freshness::Confirmed => instances.judge_confirmed(&batch.cases, now).await,
    };
    batch.finish(verdicts, &instances.known())
}

/// [`judge`] on what has been read of EC2 already. A check that needs more is a gap.
pub fn judge_known(
    claims: &[Arc<Claim>],
    view: &View,
    pools: &Pools,
    expected: impl FnMut(&Class) -> Option<Rc<Expected>>,
    instances: &KnownInstances,
) -> Vec<Judged> {
    let batch = Batch::of(claims, view, pools, expected);
    let verdicts = batch.cases.iter().map(|case| instances.judge(case)).collect();
    batch.finish(verdicts, instances)
}

/// Claims on their way to a verdict.
struct Batch<'a> {
    judged: Vec<Judged>,
    /// The claims that are compared with a class, and the index of each in `judged`.
    cases: Vec<Case<'a>>,
    indexes: Vec<usize>,
}

impl<'a> Batch<'a> {
    fn of(
        claims: &[Arc<Claim>],
        view: &View,
        pools: &'a Pools,
        mut expected: impl FnMut(&Class) -> Option<Rc<Expected>>,
    ) -> Self {
        let (mut judged, mut cases, mut indexes) = (Vec::new(), Vec::new(), Vec::new());
        for claim in claims {
            let pool = pools.expected_of(claim);
            let without_class = |class: Option<&Arc<Class>>, verdict: Verdict| Judged {
                claim: claim.clone(),
                class: class.cloned(),
                pool: drift::judge(claim, pool, None, &Evidence::unread()).pool,
                verdict,
                launcher_disagrees: false,
            };
            judged.push(match class::standing(claim, view) {
                Standing::Exempt => continue,
                Standing::Settled(verdict) => without_class(None, verdict),
                Standing::Against(class) => match expected(class) {
                    None => {
                        let why = format!("{} is not in the input", class.meta.key);
                        without_class(Some(class), Verdict::unknown(why.into()))
                    }
                    Some(expected) => {
                        let launcher_disagrees = class::launcher_disagrees(claim, &expected);
                        cases.push(Case { claim: claim.clone(), pool, expected });
                        indexes.push(judged.len());
                        // The verdicts are filled in by `finish`, once the instances of all the cases have been read together.
                        let Verdicts { pool, class: verdict } = Verdicts::default();
                        Judged { claim: claim.clone(), class: Some(class.clone()), pool, verdict, launcher_disagrees }
                    }
                },
            });
        }
        Self { judged, cases, indexes }
    }

    /// `verdicts` are those of `cases`, in their order.
    fn finish(self, verdicts: Vec<Verdicts>, instances: &KnownInstances) -> Vec<Judged> {
        let Self { mut judged, indexes, .. } = self;
        for (index, Verdicts { pool, class: mut verdict }) in indexes.into_iter().zip(verdicts) {
            if let Some(class) = &judged[index].class {
                instances.excuse_selected_reservation(class, &mut verdict);
            }
            (judged[index].pool, judged[index].verdict) = (pool, verdict);
        }
        judged
    }
}
