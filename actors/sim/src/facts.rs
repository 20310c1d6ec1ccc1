//! What the reports would gather from the embedded world.

use std::rc::Rc;

use futures::{
    FutureExt as _, future,
    future::{LocalBoxFuture, Shared},
};
use jiff::Timestamp;
use nodeward_core::{
    codec,
    disruption::workloads::PodReader,
    model::{View, wire::PodsOf},
    ports::{Clock as _, Cluster as _},
    report::{CaBundle, ClusterFacts, Facts, FullFacts, NodeDetails, NodeState, Nodes},
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    fleet::{Fleet, NAMESPACE},
    world::World,
};

impl World {
    pub async fn facts(&self) -> FullFacts {
        let (kubernetes, revisions) = (self.version().await, self.revisions().await);
        let (site, taken, state) = (self.site(), self.now(), self.state());
        let view: View = state.store.objects().cloned().collect();
        let details = state.store.objects().filter_map(|object| {
            let key = &object.meta().key;
            Some((key.clone(), codec::details(&state.store.json(key)?.to_string())?))
        });
        let (nodes, node_details) = nodes(&state.fleet, &view, taken);

        let ca_bundles = vec![CaBundle { source: "the scenario".to_owned(), base64: Ok(site.ca_bundle) }];
        let cluster =
            ClusterFacts { taken, name: site.cluster, region: site.region, kubernetes, ca_bundles, revisions };
        let mut facts =
            FullFacts::from(Facts { cluster, view, nodes: known(Rc::new(nodes)), cloud: Rc::new(self.clone()) });
        facts.details = Some(Rc::new(details.collect()));
        facts.node_details = Some(known(Rc::new(node_details)));
        facts.rollouts = Some(Ok(state.rollouts.all()));
        facts.history = Some(known(Ok(Rc::new(state.records()))));
        facts
    }
}

fn nodes(fleet: &Fleet, view: &View, now: Timestamp) -> (Nodes, NodeDetails) {
    let (mut reader, mut states) = (PodReader::new(view, now), Vec::new());
    read_as(fleet.show_pdbs(NAMESPACE, now)).for_each(|pdb| reader.add_pdb(pdb));
    for node in fleet.nodes.iter().filter(|node| node.registered.is_some()) {
        read_as(fleet.show_pods(&PodsOf::Node(node.node_name()), now)).for_each(|pod| reader.add_pod(&pod));
        states.push((node.node_name(), NodeState { ready: node.is_ready(now), ..NodeState::default() }));
    }
    let details = NodeDetails::new(Ok(reader.finish()), Ok(()));
    (Nodes { states: Ok(states.into_iter().collect()), held_by_pods: details.held_by_pods(now) }, details)
}

fn read_as<T: DeserializeOwned>(objects: Vec<Value>) -> impl Iterator<Item = T> {
    objects.into_iter().filter_map(|object| serde_json::from_value(object).ok())
}

fn known<T: Clone + 'static>(value: T) -> Shared<LocalBoxFuture<'static, T>> {
    future::ready(value).boxed_local().shared()
}
