//! The live reads that a pass makes before it plans.

use std::{collections::BTreeSet, sync::Arc};

use futures::{StreamExt, stream};
use nodeward_core::{
    api::Gate,
    disruption::workloads::PodReader,
    drift::nodes::NodeFacts,
    model::{
        Claim, Meta, Object, Pool, View,
        wire::{Node, Pod, PodsOf},
    },
    ports::{ClusterExt as _, ErrorKind, PortResult},
    rollout::{
        CAPACITY_EVENT, DISRUPTION_BLOCKED_EVENT, NodeRead, PoolRollout, RolloutSet,
        images::ClassPin,
        patch::{DRY_RUN_IMAGE, dry_run_images, dry_run_mark},
    },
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
    pub(super) async fn observe(&mut self, set: &mut RolloutSet, gate: Option<&Gate>) {
        for class_pin in set.images.iter_mut() {
            self.refresh_class(class_pin).await;
            // An observing controller may not write to classes, not even in a dry run.
            if let Some(gate) = gate.filter(|_| self.env.manages()) {
                self.try_hold(class_pin, gate).await;
            }
        }
        for pool in set.pools_mut() {
            self.refresh(pool).await;
            self.exclude_ignored(pool).await;
            if let Some(gate) = gate {
                self.try_gate(pool, gate).await;
            }
        }
        for pool in set.judged_pools() {
            self.read_instances(pool).await;
            self.read_trial_nodes(pool).await;
            self.read_candidates(pool).await;
            self.read_authors(pool).await;
        }
        if set.needs_class_selectors() {
            let listed = self.env.class_selectors().await;
            set.record_class_selectors(self.noted(listed).ok());
        }
        self.read_baseline(set.judged_pools().filter(|pool| pool.needs_baseline()).collect()).await;
        self.read_events(set.judged_pools().filter(|pool| pool.needs_events()).collect()).await;
    }

    /// A failure is noted, and passed on in words.
    fn noted<T>(&mut self, result: PortResult<T>) -> Result<T, String> {
        result.inspect_err(|error| self.fail(error)).map_err(|error| error.to_string())
    }

    async fn refresh(&mut self, pool_rollout: &mut PoolRollout) {
        let read = match pool_rollout.pool().filter(|_| pool_rollout.needs_live_read()) {
            Some(pool) => self.read_pool_and_class(pool).await,
            None => Ok(()),
        };
        pool_rollout.see(self.noted(read).map(|()| &self.view));
        let env = self.env.clone();
        for (_, live) in for_each(pool_rollout.to_confirm(), async |claim| live_claim(&env, claim).await).await {
            if let Some(claim) = self.unless_failed(live).flatten() {
                pool_rollout.record_live_claim(claim);
            }
        }
    }

    async fn refresh_class(&mut self, class_pin: &mut ClassPin) {
        if let Some(class) = class_pin.class().filter(|_| class_pin.needs_live_read()) {
            let read = self.read_into_view(&class.meta).await;
            class_pin.see(self.noted(read).map(|()| &self.view));
        }
    }

    pub(super) async fn read_pool_and_class(&mut self, pool: &Pool) -> PortResult<()> {
        self.read_into_view(&pool.meta).await?;
        let class = self.view.pools.get(&pool.meta.key).and_then(|pool| self.view.get(pool.class.as_ref()?));
        match class {
            Some(class) => self.read_into_view(class.meta()).await,
            None => Ok(()),
        }
    }

    async fn read_into_view(&mut self, object: &Meta) -> PortResult<()> {
        match self.env.get(object).await? {
            Some(live) => self.view.put(live),
            None => self.view.remove(&object.key),
        }
        Ok(())
    }

    async fn try_gate(&mut self, pool_rollout: &mut PoolRollout, gate: &Gate) {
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

    /// The webhook for images fails open, so only a dry run shows that it is in force.
    async fn try_hold(&mut self, class_pin: &mut ClassPin, gate: &Gate) {
        // A replica whose watch is failing reads the ledger once in an interval.
        let Some(class) = class_pin.dry_run_object(gate, self.env.interval().saturating_mul(2)) else { return };
        match self.env.try_patch(&dry_run_images(&class)).await {
            Ok(Object::Class(tried)) if tried.status.amis.iter().any(|image| image.id.as_str() != DRY_RUN_IMAGE) => {
                class_pin.record_dry_run(gate, Ok(()));
            }
            Ok(_) => class_pin.record_dry_run(gate, Err("a trial image got through".to_owned())),
            Err(error) if is_stale_write(&error) => {}
            Err(error) => class_pin.record_dry_run(gate, Err(error.to_string())),
        }
    }

    async fn read_instances(&mut self, pool: &mut PoolRollout) {
        let ids = pool.instances_to_read(&self.view);
        if !ids.is_empty() {
            let instances = NodeFacts::unlisted(self.env.clone());
            let read = instances.reread(&ids).await;
            self.unless_failed(read);
            pool.record_instances(&ids, |claim| instances.instance_of(claim));
        }
    }

    async fn read_trial_nodes(&mut self, pool: &mut PoolRollout) {
        let env = self.env.clone();
        for (claim, read) in for_each(pool.nodes_to_read(&self.view), async |claim| read_node(&env, claim).await).await
        {
            let read = self.noted(read).and_then(|read| read.ok_or_else(|| "its claim has just changed".to_owned()));
            pool.record_node(&claim, read);
        }
        for ((workload, _), pods) in for_each(pool.workloads_to_read(), async |(_, of)| env.pods(of).await).await {
            if let Ok(pods) = self.noted(pods) {
                pool.record_workload(workload, &pods, &self.view);
            }
        }
        for (_, pods) in for_each(pool.moved_workloads_to_read(), async |of| env.pods(of).await).await {
            pool.record_moved_pods(self.noted(pods));
        }
    }

    /// Reads what would keep each likely node from going. A node of which anything cannot be read is left out.
    async fn read_candidates(&mut self, pool: &mut PoolRollout) {
        let (env, mut hosts) = (self.env.clone(), Vec::new());
        for (claim, read) in for_each(pool.candidates_to_read(), async |claim| node_and_pods(&env, claim).await).await {
            match self.noted(read) {
                Ok((node, pods)) => hosts.push((claim, node, pods)),
                Err(why) => pool.record_failed_candidate_read(why),
            }
        }
        let candidates: View = hosts.iter().map(|(claim, ..)| Object::Claim(claim.clone())).collect();
        let mut reader = PodReader::new(&candidates, self.clock.now);
        let namespaces: BTreeSet<String> =
            hosts.iter().flat_map(|(.., pods)| pods).map(|pod| pod.namespace().to_owned()).collect();
        for (namespace, pdbs) in for_each(Vec::from_iter(namespaces), async |namespace| env.pdbs(namespace).await).await
        {
            match self.noted(pdbs) {
                Ok(pdbs) => pdbs.into_iter().for_each(|pdb| reader.add_pdb(pdb)),
                Err(why) => {
                    hosts.retain(|(.., pods)| pods.iter().all(|pod| pod.namespace() != namespace));
                    pool.record_failed_candidate_read(why);
                }
            }
        }
        hosts.iter().flat_map(|(.., pods)| pods).for_each(|pod| reader.add_pod(pod));
        let mut summaries = reader.finish();
        for (claim, node, pods) in &hosts {
            let summary = claim.node.as_deref().and_then(|node| summaries.remove(node)).unwrap_or_default();
            pool.record_candidate(claim, node.as_ref(), pods, &summary, &self.view);
        }
    }

    async fn read_authors(&mut self, pool: &mut PoolRollout) {
        let env = self.env.clone();
        let read = for_each(pool.authors_to_read(), async |object| env.authors(object).await).await;
        let read: PortResult<Vec<_>> = read.into_iter().map(|(object, authors)| Ok((object, authors?))).collect();
        if let Some(objects) = self.unless_failed(read).filter(|objects| !objects.is_empty()) {
            pool.record_authors(&objects);
        }
    }

    /// One list of all pods serves every pool that a change has come to.
    async fn read_baseline(&mut self, pools: Vec<&mut PoolRollout>) {
        if pools.is_empty() {
            return;
        }
        let listed = self.env.pods(&PodsOf::Unhealthy).await;
        if let Ok(pods) = self.noted(listed) {
            for pool in pools {
                pool.record_baseline(&pods, &self.view);
            }
        }
    }

    async fn read_events(&mut self, pools: Vec<&mut PoolRollout>) {
        if pools.is_empty() {
            return;
        }
        let (capacity, blocked) =
            futures::join!(self.env.claim_events(CAPACITY_EVENT), self.env.claim_events(DISRUPTION_BLOCKED_EVENT));
        let (capacity, blocked) = (self.noted(capacity).unwrap_or_default(), self.noted(blocked).unwrap_or_default());
        for pool in pools {
            pool.record_events(&capacity, &blocked);
        }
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

/// `None` if the claim is no longer as the watch shows it.
async fn read_node(env: &Env, claim: &Claim) -> PortResult<Option<NodeRead>> {
    // Read the claim live, so that a lagging watch cannot make a node miss its deadline to initialize.
    let is_as_watched = |live: Arc<Claim>| !live.initialized && !live.meta.deleting && live.node == claim.node;
    if !claim.initialized && !live_claim(env, claim).await?.is_some_and(is_as_watched) {
        return Ok(None);
    }
    let (node, pods) = node_and_pods(env, claim).await?;
    let mut read = NodeRead { node, pods, ..NodeRead::default() };
    if !claim.initialized {
        let leases = env.leases(&env.settings().karpenter.lease_name).await?;
        read.karpenter_renewed = leases.iter().filter_map(|lease| lease.renewed).max();
        read.karpenter_started = leases.iter().filter_map(|lease| lease.acquired).max();
    }
    if let Some(instance) = claim.instance.as_ref().filter(|_| claim.node.is_none()) {
        let has_instance = |node: &Node| node.provider_id().rsplit('/').next() == Some(instance.as_str());
        read.node = match env.unregistered_nodes().await {
            // The list only tells a Karpenter that is down from a bad node. Its Lease does so too, if it has one.
            Err(error) if error.kind == ErrorKind::Denied && read.karpenter_renewed >= Some(claim.meta.created) => None,
            listed => listed?.into_iter().find(has_instance),
        };
    }
    Ok(Some(read))
}
