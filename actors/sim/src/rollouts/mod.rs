//! What the API server, the manager and people do with the objects of rollouts.

mod admission;
mod people;
mod requests;

use nodeward_core::{api::Ledger, model::Object};

use crate::world::WorldState;

impl WorldState {
    /// All that rollouts have added to the cluster and not taken away again.
    pub fn traces(&self) -> Vec<String> {
        let mut traces = Vec::new();
        for object in self.store.objects() {
            let Object::Claim(claim) = object else { continue };
            traces.extend(claim.release.is_some().then(|| format!("a release on {}", claim.meta.name())));
            traces.extend(claim.held.then(|| format!("a hold on {}", claim.meta.name())));
        }
        traces.extend(self.rollouts.webhooks.pools().map(|pool| format!("an entry for {pool}")));
        let classes = self.rollouts.webhooks.configuration.iter().flat_map(|gate| &gate.entries.image_classes);
        traces.extend(classes.map(|class| format!("an entry for the images of {class}")));
        let ledger = Ledger::read(&self.rollouts.ledger).unwrap_or_default();
        traces.extend(ledger.pools.keys().chain(ledger.classes.keys()).map(|name| format!("a record of {name}")));
        traces
    }
}
