//! Which new node each release brought.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{PoolRollout, claims::pool_of};
use crate::{
    api::{Release, ReleaseState},
    model::{Claim, Key, Kind, View},
    time::between,
};

/// How much older a replacement can look than the start of its disruption, by rounding and by the lag of our watch.
pub(super) const CLAIM_LAG: Duration = Duration::from_secs(5);
/// A drain that has lasted longer no longer explains a new claim.
pub(super) const REPLACEMENT_WINDOW: Duration = Duration::from_mins(10);
const MAX_IN_OTHER_POOLS: usize = 500;

impl PoolRollout {
    /// Whether a finished release brought a node that fills a step, or needed none.
    pub(super) fn has_brought_node(&self, release: &Release, view: &View) -> bool {
        let Some(name) = &release.replacement else { return release.is_empty };
        let Some(claim) = self.claim(name).or(view.claims.get(&Key::new(Kind::NodeClaim, name))) else { return true };
        let parts = &self.claim_parts(claim) | &self.network_parts(claim);
        // It brought nothing new if all its untried parts have been on another node of the first step.
        let is_wanted = match &self.memory.wanted_parts {
            Some(wanted) if !wanted.is_empty() => !parts.is_disjoint(wanted) || self.has_only_node_with(claim),
            _ => !parts.is_subset(&self.record.verdicts.good),
        };
        is_wanted || self.attempt().is_some_and(|attempt| attempt.counts_by_date)
    }

    fn has_only_node_with(&self, claim: &Claim) -> bool {
        let Some(node) = self.new_nodes().find(|node| node.claim.meta.uid == claim.meta.uid) else { return false };
        node.untried.iter().any(|part| self.new_nodes().filter(|other| other.parts.contains(part)).count() == 1)
    }

    /// A release is charged to its own pool, wherever Karpenter puts the replacement. Karpenter does not say which
    /// claim that is, so it is taken to be one created since the disruption began: of this pool if there is one, and
    /// else of this class.
    pub(super) fn find_replacements(&mut self, view: &View) {
        let now = self.clock.now;
        let is_open = |release: &Release| release.replacement.is_none() && !release.is_empty;
        let open =
            |release: &Release| release.began.filter(|it| is_open(release) && between(*it, now) < REPLACEMENT_WINDOW);
        let (Some(earliest), Some(run)) = (self.record.releases.values().filter_map(open).min(), &mut self.record.run)
        else {
            return;
        };
        let attempt = &mut run.attempt;
        attempt.in_other_pools.retain(|name| view.claims.contains_key(&Key::new(Kind::NodeClaim, name)));
        let mut taken: BTreeSet<String> =
            self.record.releases.values().filter_map(|it| it.replacement.clone()).collect();
        taken.extend(attempt.in_other_pools.iter().cloned());

        let class = self.class.as_ref().map(|class| &class.meta.key);
        let is_other_pool = |claim: &Claim| pool_of(claim) != Some(&self.name);
        let recent = view.claims.values().filter(|claim| claim.meta.created >= earliest && !claim.meta.deleting);
        let mut recent: Vec<&Arc<Claim>> =
            recent.filter(|claim| claim.mark.is_none() && !taken.contains(claim.meta.name())).collect();
        recent.sort_by_key(|claim| (is_other_pool(claim), claim.class.as_ref() != class, claim.meta.created));
        for release in self.record.releases.values_mut() {
            let Some(began) = open(release) else { continue };
            let Some(index) = recent.iter().position(|claim| claim.meta.created >= began) else { continue };
            // Give a replacement in this pool the time to show.
            if is_other_pool(recent[index])
                && release.state != ReleaseState::Draining
                && between(recent[index].meta.created, now) < CLAIM_LAG
            {
                continue;
            }
            let claim = recent.remove(index);
            release.replacement = Some(claim.meta.name().to_owned());
            if is_other_pool(claim) && attempt.in_other_pools.len() < MAX_IN_OTHER_POOLS {
                attempt.in_other_pools.insert(claim.meta.name().to_owned());
                attempt.counts_by_date = true;
            }
        }
    }
}
