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
    rollout::{NodeReading, PoolRollout, patch::dry_run_mark},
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
        let Some(claim) = pool_rollout.dry_run_object(gate) else { return };
        match self.env.try_patch(&dry_run_mark(&claim)).await {
            Ok(Object::Claim(tried)) if tried.held => pool_rollout.record_dry_run(gate, Ok(())),
            // The gate rightly lets it pass, so it shows nothing.
            Ok(Object::Claim(tried)) if tried.meta.deleting || tried.release.is_some() => {}
            Ok(_) => pool_rollout.record_dry_run(gate, Err("a trial mark got through".to_owned())),
            Err(error) if is_stale_write(&error) => {}
            Err(error) => pool_rollout.record_dry_run(gate, Err(error.to_string())),
        }
    }

    pub(super) async fn read_new_nodes(&mut self, pool_rollout: &mut PoolRollout) {
        let env = self.env.clone();
        for (claim, seen) in for_each(pool_rollout.nodes_to_read(), async |claim| read_node(&env, claim).await).await {
            let seen = seen.inspect_err(|error| self.fail(error));
            pool_rollout.record_node(&claim, seen.unwrap_or_else(|error| NodeReading::nothing(error.to_string())));
        }
        for ((workload, _), pods) in
            for_each(pool_rollout.workloads_to_read(), async |(_, of)| env.pods(of).await).await
        {
            if let Some(pods) = self.unless_failed(pods) {
                pool_rollout.record_workload(workload, &pods, &self.view);
            }
        }
        for (_, pods) in for_each(pool_rollout.moved_workloads_to_read(), async |of| env.pods(of).await).await {
            pool_rollout
                .record_moved_pods(pods.as_deref().inspect_err(|error| self.fail(error)).map_err(ToString::to_string));
        }
    }

    /// Reads what would keep each likely node from going.
    pub(super) async fn check_blockers(&mut self, pool_rollout: &mut PoolRollout) {
        if let Err(error) = self.read_blockers(pool_rollout).await {
            pool_rollout.record_failed_blocker_read(&error.to_string());
            self.fail(&error);
        }
    }

    async fn read_blockers(&self, pool_rollout: &mut PoolRollout) -> PortResult<()> {
        let env = &*self.env;
        let mut hosts = Vec::new();
        for (claim, found) in
            for_each(pool_rollout.blockers_to_read(), async |claim| node_and_pods(env, claim).await).await
        {
            let (node, pods) = found?;
            hosts.push((claim, node, pods));
        }
        let pods = || hosts.iter().flat_map(|(_, _, pods)| pods);
        let candidates: View = hosts.iter().map(|(claim, ..)| Object::Claim(claim.clone())).collect();
        let mut reader = PodReader::new(&candidates, self.now);
        let namespaces: BTreeSet<&str> = pods().map(Pod::namespace).collect();
        for (_, pdbs) in for_each(Vec::from_iter(namespaces), async |namespace| env.pdbs(namespace).await).await {
            pdbs?.into_iter().for_each(|pdb| reader.add_pdb(pdb));
        }
        pods().for_each(|pod| reader.add_pod(pod));
        let mut summaries: BTreeMap<_, _> = reader.finish();
        for (claim, node, pods) in &hosts {
            let summary = claim.node.as_deref().and_then(|node| summaries.remove(node)).unwrap_or_default();
            pool_rollout.record_blockers(claim, node.as_ref(), pods, &summary);
        }
        pool_rollout.record_old_pods(&hosts.into_iter().flat_map(|(_, _, pods)| pods).collect::<Vec<_>>(), &self.view);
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

async fn read_node(env: &Env, claim: &Claim) -> PortResult<NodeReading> {
    // Read the claim live, so that a lagging watch cannot make a node miss its deadline to initialize.
    let is_as_watched = |live: Arc<Claim>| !live.initialized && !live.meta.deleting && live.node == claim.node;
    if !claim.initialized && !live_claim(env, claim).await?.is_some_and(is_as_watched) {
        return Ok(NodeReading::nothing("its claim has just changed"));
    }
    Ok(match node_and_pods(env, claim).await? {
        (node, _) if !claim.initialized => NodeReading::uninitialized(node.as_ref()),
        (Some(node), pods) => NodeReading::node(&node, &pods),
        (None, _) => NodeReading::nothing("its Node is gone"),
    })
}
