//! What the API server does with new claims, with the copies of classes, and with patches to Nodes.

use jiff::Timestamp;
use nodeward_core::{
    api::{ClassCopy, Ledger},
    model::{FINALIZER, Key, Kind, Meta, Object, View, labels},
    ports::ErrorKind,
    time::whole_seconds,
};
use serde_json::{Value, json};

use crate::{transcript::LineKind, world::WorldState};

impl WorldState {
    /// Asks the real rule of the redirect, which fails open. Returns the copy that the claim now names.
    pub fn admit_claim(&mut self, claim: &mut Value, now: Timestamp) -> Option<String> {
        let (webhooks, pool) = (&mut self.rollouts.webhooks, claim["metadata"]["labels"][labels::NODE_POOL].as_str()?);
        if webhooks.is_down() || !webhooks.entries(now)?.redirected_pools.contains(pool) {
            return None;
        }
        let (redirector, version) = &mut webhooks.redirector;
        if *version != self.rollouts.ledger.resource_version {
            version.clone_from(&self.rollouts.ledger.resource_version);
            if let Ok(ledger) = Ledger::read(&self.rollouts.ledger) {
                redirector.follow(&ledger);
            }
        }
        let view: View = self.store.pools_and_classes().cloned().collect();
        let redirect = redirector.review(claim, &view, false)?;
        apply_patch(claim, &redirect.patch()).ok()?;
        Some(redirect.class)
    }

    pub fn copies(&self) -> impl Iterator<Item = &Meta> {
        let is_copy = |object: &&Object| matches!(object, Object::Class(class) if class.copy_of().is_some());
        self.store.pools_and_classes().filter(is_copy).map(Object::meta)
    }

    /// As `kubectl delete` with the label of the copies does.
    pub fn delete_copies(&mut self, now: Timestamp) {
        for key in self.copies().map(|copy| copy.key.clone()).collect::<Vec<_>>() {
            self.store.merge(&key, &json!({"metadata": {"deletionTimestamp": whole_seconds(now)}}), now);
            self.log(now, LineKind::World, format!("delete {key}"));
        }
    }

    /// A recording has the objects that the recorded controller created.
    pub fn copy_class(&mut self, copy: &ClassCopy, now: Timestamp) -> Result<(), ErrorKind> {
        if self.is_recorded {
            return Ok(());
        }
        let original = self.store.json(&copy.original.key).ok_or(ErrorKind::NotFound)?;
        let mut object = copy.object(&original).ok_or(ErrorKind::Conflict)?;
        object["metadata"]["finalizers"] = json!([FINALIZER]);
        self.create(object, Kind::EC2NodeClass, now).map(drop)
    }

    pub fn create_claim(&mut self, claim: &Value, now: Timestamp) -> Result<(), ErrorKind> {
        if self.is_recorded {
            return Ok(());
        }
        let mut claim = claim.clone();
        self.admit_claim(&mut claim, now);
        claim["metadata"]["finalizers"] = json!(["karpenter.sh/termination"]);
        let key = self.create(claim.clone(), Kind::NodeClaim, now)?;
        self.take_up_claim(key, &claim, now);
        Ok(())
    }

    fn create(&mut self, object: Value, kind: Kind, now: Timestamp) -> Result<Key, ErrorKind> {
        let key = Key::new(kind, object["metadata"]["name"].as_str().ok_or(ErrorKind::Invalid)?);
        if self.store.get(&key).is_some() {
            return Err(ErrorKind::AlreadyExists);
        }
        self.store.save(object, now).ok_or(ErrorKind::Invalid)?;
        self.log(now, LineKind::Effect, format!("create {key}"));
        Ok(key)
    }

    pub fn patch_node(&mut self, name: &str, patch: &Value, now: Timestamp) -> Result<(), ErrorKind> {
        if self.is_recorded {
            return Ok(());
        }
        let mut shown = self.fleet.show_node(name, now).ok_or(ErrorKind::NotFound)?;
        apply_patch(&mut shown, patch)?;
        let node =
            name.strip_prefix("node-").and_then(|claim| self.fleet.node_mut(claim)).ok_or(ErrorKind::NotFound)?;
        let (was_cordoned, was_protected) = (node.is_cordoned, node.do_not_disrupt);
        let (claim, was_closed) = (node.name().to_owned(), node.is_cordoned || node.has_canary_taint);
        node.is_cordoned = shown["spec"]["unschedulable"] == true;
        node.has_canary_taint = shown["spec"]["taints"].as_array().is_some_and(|taints| !taints.is_empty());
        node.do_not_disrupt = !shown["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"].is_null();
        let what = match (was_cordoned, node.is_cordoned) {
            (false, true) => "cordon",
            (true, false) => "no cordon",
            _ if was_protected && !node.do_not_disrupt => "no do-not-disrupt",
            _ => "with no change",
        };
        let has_opened = was_closed && !node.is_cordoned && !node.has_canary_taint;
        self.log(now, LineKind::Effect, format!("patch Node/{name} {what}"));
        if has_opened {
            self.with_rollout_invariants(now, |invariants, state| invariants.check_opening(state, &claim, now));
        }
        self.store.count_change();
        Ok(())
    }
}

/// An array is a JSON patch, and an object a merge patch.
pub fn apply_patch(object: &mut Value, patch: &Value) -> Result<(), ErrorKind> {
    if patch.is_array() {
        let operations: json_patch::Patch = serde_json::from_value(patch.clone()).map_err(|_| ErrorKind::Invalid)?;
        json_patch::patch(object, &operations).map_err(|_| ErrorKind::Invalid)
    } else {
        json_patch::merge(object, patch);
        Ok(())
    }
}
