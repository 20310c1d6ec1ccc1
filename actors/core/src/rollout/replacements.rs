//! Which new node each release brought.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{
    PoolRollout,
    claims::pool_of,
    health::workload::{is_workload, siblings_of},
    trial::Role,
};
use crate::{
    api::{Attempt, Release, ReleaseState},
    model::{Claim, Key, Kind, View, wire::Pod},
    time::between,
};

/// How much older a replacement can look than the start of its disruption, by rounding and by the lag of our watch.
pub(super) const CLAIM_LAG: Duration = Duration::from_secs(5);
/// A drain that has lasted longer no longer explains a new claim.
pub(super) const REPLACEMENT_WINDOW: Duration = Duration::from_mins(10);
const MAX_IN_OTHER_POOLS: usize = 500;

impl PoolRollout {
    /// Whether a finished release brought a node that its step needed, or could bring none.
    pub(super) fn has_brought_node(&self, release: &Release) -> bool {
        let (Some(name), Some(attempt)) = (&release.replacement, self.attempt()) else { return release.is_empty };
        let Some(claim) = self.claim(name) else { return attempt.in_other_pools.contains(name) };
        if self.is_redirected(claim) && claim.mark.is_some() {
            return false;
        }
        let parts = &self.claim_parts(claim) | &self.network_parts(claim);
        attempt.counts_by_date
            || match &release.wanted {
                wanted if wanted.is_empty() => !parts.is_subset(&self.record.verdicts.good),
                wanted => !parts.is_disjoint(wanted),
            }
    }

    /// `None` if none of these pods is a workload's.
    pub(super) fn runs_moved_pods(&self, pods: &[Pod]) -> Option<bool> {
        let moved = &self.attempt()?.moved;
        let was_moved = |pod: &Pod| siblings_of(pod).is_some_and(|of| moved.iter().any(|it| **it == of));
        pods.iter().filter(|pod| is_workload(pod)).map(was_moved).max()
    }

    /// A node in another pool that has none of the change is a replacement only if the moved pods went there. It was
    /// otherwise that pool's own scale-up. Once replacements land elsewhere, they may never bring the untried parts.
    pub(super) fn review_unrelated_nodes(&mut self) {
        let Some(attempt) = self.record.run.as_mut().map(|run| &mut run.attempt) else { return };
        self.trial.retain(|node| {
            let runs_moved_pods = self.memory.nodes.get(&node.claim.meta.uid).and_then(|it| it.runs_moved_pods);
            let is_scale_up = node.role == Role::Unrelated && runs_moved_pods == Some(false);
            if is_scale_up {
                attempt.in_other_pools.remove(node.claim.meta.name());
                // A release that is still there is counted when it ends.
                let is_its = |release: &Release| release.replacement.as_deref() == Some(node.claim.meta.name());
                attempt.without_new_node += usize::from(!self.record.releases.values().any(is_its));
            } else if attempt.in_other_pools.contains(node.claim.meta.name()) {
                attempt.counts_by_date |= node.role == Role::New || runs_moved_pods == Some(true);
            }
            !is_scale_up
        });
    }

    /// A scale-up of this pool can be taken for a replacement that went to another pool. The moved pods then show
    /// which node that is.
    pub(super) fn follow_moved_pods(&mut self, view: &View) {
        let Some(since) = self.settled().filter(|_| !self.hosts_of_moved_pods.is_empty()).map(|it| it.since) else {
            return;
        };
        let untried = &self.record.parts - &self.record.verdicts.good;
        let is_replacement = |claim: &&Arc<Claim>| {
            claim.node.as_deref().is_some_and(|node| self.hosts_of_moved_pods.contains(node))
                && pool_of(claim) != Some(&self.name)
                && claim.meta.created >= since
                && claim.mark.is_none()
                && !self.claim_parts(claim).is_disjoint(&untried)
        };
        let found: Vec<_> = view.claims.values().filter(is_replacement).map(|it| it.meta.name().to_owned()).collect();
        if let Some(Attempt { in_other_pools, replaced, .. }) = self.attempt_mut() {
            let room = MAX_IN_OTHER_POOLS.min(*replaced).saturating_sub(in_other_pools.len());
            in_other_pools.extend(found.into_iter().take(room));
        }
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
        let is_redirected = |claim: &Claim| {
            !is_other_pool(claim) && claim.class.as_ref().is_some_and(|it| self.launches.copies.contains_key(&*it.name))
        };
        let recent = view.claims.values().filter(|claim| claim.meta.created >= earliest && !claim.meta.deleting);
        let mut recent: Vec<&Arc<Claim>> = recent
            .filter(|claim| {
                (claim.mark.is_none() || is_redirected(claim)) && !claim.is_canary && !taken.contains(claim.meta.name())
            })
            .collect();
        recent.sort_by_key(|claim| {
            (is_other_pool(claim), claim.class.as_ref() != class && !is_redirected(claim), claim.meta.created)
        });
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
            }
        }
    }
}
