//! The live reads that a pool's rollout asks for.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::{StreamExt, stream};
use nodeward_core::{
    api::Gate,
    disruption::workloads::PodReader,
    model::{
        Claim, Meta, Object, View,
        wire::{Node, Pod, PodsOf},
    },
    ports::{ClusterExt as _, PortResult},
    rollout::{PoolRollout, Seen, patch::trial_mark},
};

use super::pass::{Pass, is_stale_write};
use crate::runtime::env::Env;

const CALLS_AT_ONCE: usize = 10;

/// Each item with the outcome of its call, in their order.
pub(super) async fn for_each<T, R>(items: Vec<T>, call: impl AsyncFn(&T) -> R) -> Vec<(T, R)> {
    let call = &call;
    let calls = items.into_iter().map(|item| async move {
        let outcome = call(&item).await;
        (item, outcome)
    });
    stream::iter(calls).buffered(CALLS_AT_ONCE).collect().await
}

impl Pass {
    pub(super) async fn refresh(&mut self, pool_rollout: &mut PoolRollout) {
        if pool_rollout.needs_live_read() {
            let read = self.read_pool_and_class(pool_rollout).await.inspect_err(|error| self.fail(error));
            pool_rollout.see(read.map(|()| &self.view).map_err(|error| error.to_string()));
        }
        let env = self.env.clone();
        for (_, live) in for_each(pool_rollout.to_confirm(), async |claim| live_claim(&env, claim).await).await {
            if let Some(claim) = self.unless_failed(live).flatten() {
                pool_rollout.confirm(claim);
            }
        }
    }

    pub(super) async fn read_pool_and_class(&mut self, pool_rollout: &PoolRollout) -> PortResult<()> {
        let Some(pool) = pool_rollout.pool() else { return Ok(()) };
        self.read_into_view(&pool.meta).await?;
        let class = self.view.pools.get(&pool.meta.key).and_then(|pool| self.view.get(pool.class.as_ref()?));
        match class {
            Some(class) => self.read_into_view(class.meta()).await,
            None => Ok(()),
        }
    }

    pub(super) async fn read_into_view(&mut self, object: &Meta) -> PortResult<()> {
        match self.env.get(object).await? {
            Some(live) => self.view.put(live),
            None => self.view.remove(&object.key),
        }
        Ok(())
    }

    pub(super) async fn try_gate(&mut self, pool_rollout: &mut PoolRollout, gate: &Gate) {
        let Some(claim) = pool_rollout.to_try(gate) else { return };
        match self.env.try_patch(&trial_mark(&claim)).await {
            Ok(Object::Claim(tried)) if tried.held => pool_rollout.note_trial(gate, Ok(())),
            // The gate rightly lets it pass, so it shows nothing.
            Ok(Object::Claim(tried)) if tried.meta.deleting || tried.release.is_some() => {}
            Ok(_) => pool_rollout.note_trial(gate, Err("a trial mark got through".to_owned())),
            Err(error) if is_stale_write(&error) => {}
            Err(error) => pool_rollout.note_trial(gate, Err(error.to_string())),
        }
    }

    pub(super) async fn look_at_new_nodes(&mut self, pool_rollout: &mut PoolRollout) {
        let env = self.env.clone();
        for (claim, seen) in for_each(pool_rollout.to_look_at(), async |claim| look_at(&env, claim).await).await {
            let seen = seen.inspect_err(|error| self.fail(error));
            pool_rollout.note_look(&claim, seen.unwrap_or_else(|error| Seen::nothing(error.to_string())));
        }
        for ((workload, _), pods) in for_each(pool_rollout.to_inquire_about(), async |(_, of)| env.pods(of).await).await
        {
            if let Some(pods) = self.unless_failed(pods) {
                pool_rollout.note_inquiry(workload, &pods, &self.view);
            }
        }
        for (_, pods) in for_each(pool_rollout.to_follow(), async |of| env.pods(of).await).await {
            pool_rollout
                .note_followed(pods.as_deref().inspect_err(|error| self.fail(error)).map_err(ToString::to_string));
        }
    }

    /// Reads what would keep each likely node from going.
    pub(super) async fn survey(&mut self, pool_rollout: &mut PoolRollout) {
        if let Err(error) = self.read_blockers(pool_rollout).await {
            pool_rollout.note_failed_survey(&error.to_string());
            self.fail(&error);
        }
    }

    async fn read_blockers(&self, pool_rollout: &mut PoolRollout) -> PortResult<()> {
        let env = &*self.env;
        let mut hosts = Vec::new();
        for (claim, found) in for_each(pool_rollout.to_survey(), async |claim| node_and_pods(env, claim).await).await {
            let (node, pods) = found?;
            hosts.push((claim, node, pods));
        }
        let pods = || hosts.iter().flat_map(|(_, _, pods)| pods);
        let surveyed: View = hosts.iter().map(|(claim, ..)| Object::Claim(claim.clone())).collect();
        let mut reader = PodReader::new(&surveyed, self.now);
        let namespaces: BTreeSet<&str> = pods().map(Pod::namespace).collect();
        for (_, pdbs) in for_each(Vec::from_iter(namespaces), async |namespace| env.pdbs(namespace).await).await {
            pdbs?.into_iter().for_each(|pdb| reader.add_pdb(pdb));
        }
        pods().for_each(|pod| reader.add_pod(pod));
        let mut summaries: BTreeMap<_, _> = reader.finish();
        for (claim, node, pods) in &hosts {
            let summary = claim.node.as_deref().and_then(|node| summaries.remove(node)).unwrap_or_default();
            pool_rollout.note_survey(claim, node.as_ref(), pods, &summary);
        }
        pool_rollout.note_old_pods(&hosts.into_iter().flat_map(|(_, _, pods)| pods).collect::<Vec<_>>(), &self.view);
        Ok(())
    }
}

/// The same claim as it is now, if it is still there.
pub(super) async fn live_claim(env: &Env, claim: &Claim) -> PortResult<Option<Arc<Claim>>> {
    Ok(match env.get(&claim.meta).await? {
        Some(Object::Claim(live)) if live.meta.uid == claim.meta.uid => Some(live),
        _ => None,
    })
}

async fn node_and_pods(env: &Env, claim: &Claim) -> PortResult<(Option<Node>, Vec<Pod>)> {
    let Some(name) = claim.node.as_deref() else { return Ok((None, Vec::new())) };
    Ok((env.node(name).await?, env.pods(&PodsOf::Node(name.to_owned())).await?))
}

async fn look_at(env: &Env, claim: &Claim) -> PortResult<Seen> {
    // Read the claim live, so that a lagging watch cannot make a node miss its deadline to initialize.
    let is_as_watched = |live: Arc<Claim>| !live.initialized && !live.meta.deleting && live.node == claim.node;
    if !claim.initialized && !live_claim(env, claim).await?.is_some_and(is_as_watched) {
        return Ok(Seen::nothing("its claim has just changed"));
    }
    Ok(match node_and_pods(env, claim).await? {
        (node, _) if !claim.initialized => Seen::uninitialized(node.as_ref()),
        (Some(node), pods) => Seen::node(&node, &pods),
        (None, _) => Seen::nothing("its Node is gone"),
    })
}
