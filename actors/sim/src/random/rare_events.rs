//! The rarer events of a random scenario: objects that lose their annotations or UID, changes of config, and
//! incomplete answers from EC2.

use nodeward_core::{
    hash::hash,
    model::{HashVersion, Spec},
};
use serde_json::{Value, json};

use super::{CLASSES, Events, Generator, STEADY, TRUE_BUNDLE, time_of_day};

impl Generator {
    /// `kubectl replace`, a pipeline that prunes annotations, a class made again, or a restore from backup; often with an edit.
    pub(super) fn lost_identity(&mut self) -> Events {
        let class = *self.pick(&CLASSES);
        let recreated =
            json!({"uid": format!("uid-r{}", self.rng.u32(..)), "generation": 1, "deletionTimestamp": null});
        let mut patch = match self.rng.u8(..4) {
            0 => json!({"metadata": {"annotations": null, "finalizers": null}}),
            1 => json!({"metadata": {"annotations": {"nodeward.io/hash-basis": null}}}),
            2 => json!({"metadata": recreated, "status": null}),
            _ => {
                let mut patch = json!({"metadata": recreated, "status": null});
                (patch["metadata"]["annotations"], patch["metadata"]["finalizers"]) = (Value::Null, Value::Null);
                patch
            }
        };
        if self.rng.bool() {
            patch["spec"] = json!({"tags": {"Name": self.pick(&["a", "b"])}});
        }
        vec![(0, json!({"patch": {format!("EC2NodeClass/{class}"): patch}}))]
    }

    /// A restart in another mode, or with a CA bundle that is not the launcher's, or back again.
    pub(super) fn another_config(&mut self) -> Value {
        self.config["mode"] = (*self.pick(&["manage", "manage", "observe"])).into();
        self.config["cluster_ca_bundle"] = (*self.pick(&[TRUE_BUNDLE, "d3Jvbmc="])).into();
        json!({"start": {"config": self.config}})
    }

    pub(super) fn karpenter_for_a_while(&mut self) -> Events {
        vec![(0, json!({"karpenter": true})), (*self.pick(&[5, 100]), json!({"karpenter": false}))]
    }

    /// While we are down, Karpenter sees a class go from A to B, launches a node, and sees it go back.
    pub(super) fn rollback(&mut self) -> Events {
        let generation = 1 + 2 * self.rollbacks;
        let handled = |tags: Value, generation: u64| {
            let (mut spec, edit) = (self.starter_spec.clone(), json!({"tags": tags}));
            json_patch::merge(&mut spec, &edit);
            let hash = hash(&Spec::new(spec), HashVersion::V5, TRUE_BUNDLE).unwrap_or_default().to_string();
            let ready = json!({"type": "Ready", "status": "True", "observedGeneration": generation, "lastTransitionTime": time_of_day(0)});
            let metadata = json!({"annotations": {"karpenter.k8s.aws/ec2nodeclass-hash": hash}});
            json!({format!("EC2NodeClass/{STEADY}"): {"metadata": metadata, "spec": edit, "status": {"conditions": [ready]}}})
        };
        let (there, back) = (handled(json!({"Name": "b"}), generation + 1), handled(Value::Null, generation + 2));
        self.rollbacks += 1;
        self.nodes += 1;
        let launch =
            json!({"name": format!("n{}", self.nodes), "pool": format!("NodePool/{STEADY}"), "caBundle": TRUE_BUNDLE});
        let steps =
            [json!({"stop": true}), json!({"patch": there, "launch": [launch]}), json!({"patch": back, "start": {}})];
        steps.map(|step| (0, step)).into()
    }

    /// For a while EC2 leaves a field out, or gives it a value that we do not know.
    pub(super) fn odd_answer(&mut self) -> Events {
        let block = *self.pick(&["block", "ultra", "calm"]);
        let (reservation, block_id) = (format!("cr-{block}"), format!("cb-{block}"));
        let (id, field, usual) = match self.rng.u8(..8) {
            0 | 1 => (&*reservation, "type", "capacity-block"),
            2 => (&*reservation, "zone", "us-west-2a"),
            3 => (&*reservation, "matchCriteria", "targeted"),
            4 => (&*reservation, "state", "active"),
            5 => (&*reservation, "blockId", &*block_id),
            6 => ("ami-x86-2", "architecture", "x86_64"),
            _ => ("ami-arm-1", "architecture", "arm64"),
        };
        let is_a_choice = ["type", "matchCriteria", "architecture"].contains(&field);
        let odd = if is_a_choice && self.rng.bool() { "something-new".into() } else { Value::Null };
        let lasts = *self.pick(&[5, 70, 200]);
        vec![(0, json!({"alter": {id: {field: odd}}})), (lasts, json!({"alter": {id: {field: usual}}}))]
    }
}
