//! The changes that a scenario's steps make to AWS resources, classes, pools and workloads.

use jiff::Timestamp;
use nodeward_core::model::{Image, Key, Kind, Spec};
use serde_json::{Value, json};

use crate::{scenario::Step, transcript::LineKind, world::WorldState};

impl WorldState {
    pub fn alter(&mut self, id: &str, patch: &Value) -> Result<(), String> {
        let old = self.cloud.take(id);
        let mut tables = json!(old);
        let item = tables.as_object_mut().and_then(|tables| tables.values_mut().next()?.get_mut(0));
        json_patch::merge(item.ok_or("there is no such resource")?, patch);
        let new = serde_json::from_value(tables).map_err(|error| error.to_string());
        self.cloud.merge(new.clone().unwrap_or(old));
        new.map(drop)
    }

    pub fn edit_class(&mut self, name: &str, patch: &Value, starter_spec: &Value, now: Timestamp) {
        self.log(now, LineKind::World, format!("class {name} {}", Spec::new(patch.clone()).as_value()));
        if self.store.merge(&Key::new(Kind::EC2NodeClass, name), &json!({"spec": patch}), now) {
            return;
        }
        let mut spec = starter_spec.clone();
        json_patch::merge(&mut spec, patch);
        let (metadata, kind) = (json!({"name": name}), Kind::EC2NodeClass);
        self.store
            .save(json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": kind, "metadata": metadata, "spec": spec}), now);
        if self.store.get(&Key::new(Kind::NodePool, name)).is_none() {
            self.create_pool(name, name, &json!({}), now);
        }
    }

    fn create_pool(&mut self, name: &str, class: &str, patch: &Value, now: Timestamp) {
        let class = json!({"group": Kind::EC2NodeClass.group(), "kind": Kind::EC2NodeClass, "name": class});
        let mut spec = json!({"template": {"spec": {"nodeClassRef": class, "requirements": []}}});
        json_patch::merge(&mut spec, patch);
        self.store.save(
            json!({"apiVersion": "karpenter.sh/v1", "kind": Kind::NodePool, "metadata": {"name": name}, "spec": spec}),
            now,
        );
    }

    /// Whether it took effect. What a recording holds has been through admission already.
    pub fn patch_as_another(&mut self, key: &Key, patch: &Value, now: Timestamp) -> bool {
        let Some(old) = self.store.json(key) else { return false };
        let mut new = old.clone();
        json_patch::merge(&mut new, patch);
        let is_admitted = self.is_recorded || patch.get("status").is_none() || self.admit(&old, &mut new, now).is_ok();
        is_admitted && self.store.save(new, now).is_some()
    }

    pub fn change_fleet(&mut self, step: &Step, now: Timestamp) {
        for (id, behavior) in &step.images {
            if self.cloud.images.get(id).is_none() {
                let architecture = "x86_64".to_owned();
                self.cloud.images.put(Image {
                    id: id.as_str().into(),
                    name: id.clone(),
                    architecture,
                    ..Image::default()
                });
            }
            self.fleet.images.insert(id.clone(), behavior.clone());
            self.log(now, LineKind::World, format!("image {id} {}", json!(behavior)));
        }
        for (name, patch) in &step.pools {
            self.log(now, LineKind::World, format!("pool {name} {patch}"));
            if !self.store.merge(&Key::new(Kind::NodePool, name), &json!({"spec": patch}), now) {
                self.create_pool(name, "default", patch, now);
            }
        }
        for (name, workload) in &step.workloads {
            self.fleet.deploy(name, workload.as_ref(), now);
            self.log(now, LineKind::World, format!("workload {name} {}", json!(workload)));
        }
        if let Some(has_capacity) = step.capacity {
            self.fleet.has_capacity = has_capacity;
            self.log(now, LineKind::World, format!("EC2 has {}capacity", if has_capacity { "" } else { "no " }));
        }
        for (pool, age) in &step.interrupt {
            self.interrupt(pool, *age, now);
        }
    }
}
