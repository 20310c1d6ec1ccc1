//! Picks the pods that may be unhealthy from a list of all pods, in bounded memory.

use std::collections::BTreeMap;

use super::wire::Pod;

const MAX_PER_OWNER: usize = 5;
const MAX_IN_ALL: usize = 5_000;

/// Where a limit is reached, pods that are not Ready are kept before those that have only restarted.
#[derive(Debug, Default)]
pub struct UnhealthyPods {
    not_ready: Sample,
    restarted: Sample,
}

impl UnhealthyPods {
    pub fn add(&mut self, pod: Pod) {
        if pod.may_be_unhealthy() {
            if pod.is_ready() { self.restarted.add(pod) } else { self.not_ready.add(pod) }
        }
    }

    pub fn finish(self) -> Vec<Pod> {
        let Self { not_ready: mut kept, restarted } = self;
        for pod in restarted.pods {
            kept.add(pod);
        }
        kept.pods
    }
}

#[derive(Debug, Default)]
struct Sample {
    pods: Vec<Pod>,
    count_by_owner: BTreeMap<String, usize>,
}

impl Sample {
    fn add(&mut self, pod: Pod) {
        if self.pods.len() >= MAX_IN_ALL {
            return;
        }
        let count = self.count_by_owner.entry(owner_of(&pod)).or_default();
        if *count < MAX_PER_OWNER {
            *count += 1;
            self.pods.push(pod);
        }
    }
}

/// A pod with no owner counts as its own.
fn owner_of(Pod { metadata, .. }: &Pod) -> String {
    let owner = metadata.owner_references.first();
    let (kind, name) = owner.map_or(("Pod", &metadata.name), |owner| (&owner.kind, &owner.name));
    format!("{}/{kind}/{name}", metadata.namespace)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(owner: &str, is_ready: bool, changes: &Value) -> Pod {
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
        let mut pod = json!({
            "metadata": {"namespace": "apps", "ownerReferences": [{"kind": "ReplicaSet", "name": owner}]},
            "spec": {"nodeName": "node-1"},
            "status": {"phase": "Running", "conditions": [ready]},
        });
        json_patch::merge(&mut pod, changes);
        serde_json::from_value(pod).unwrap()
    }

    fn not_ready(owner: &str) -> Pod {
        pod(owner, false, &json!({}))
    }

    fn restarted(owner: &str) -> Pod {
        pod(owner, true, &json!({"status": {"containerStatuses": [{"restartCount": 1}]}}))
    }

    fn kept(pods: impl IntoIterator<Item = Pod>) -> Vec<Pod> {
        let mut unhealthy = UnhealthyPods::default();
        pods.into_iter().for_each(|pod| unhealthy.add(pod));
        unhealthy.finish()
    }

    #[test]
    fn only_bound_pods_that_are_not_ready_or_have_restarted_are_kept() {
        let unhealthy = [
            not_ready("a"),
            pod("b", false, &json!({"status": {"phase": "Failed", "conditions": null}})),
            restarted("c"),
            pod("d", true, &json!({"status": {"initContainerStatuses": [{"restartCount": 2}]}})),
        ];
        let others = [
            pod("e", true, &json!({"status": {"containerStatuses": [{"restartCount": 0}]}})),
            pod("f", false, &json!({"spec": null})),
            pod("g", false, &json!({"status": {"phase": "Succeeded"}})),
        ];
        assert_eq!(kept(others.into_iter().chain(unhealthy.clone())), unhealthy);
    }

    #[test]
    fn an_owner_keeps_five_pods_and_those_not_ready_come_first() {
        let listed = [vec![restarted("a"); 9], vec![not_ready("a"); 3], vec![restarted("b")]];
        let expected = [vec![not_ready("a"); 3], vec![restarted("a"); 2], vec![restarted("b")]];
        assert_eq!(kept(listed.concat()), expected.concat());
    }

    #[test]
    fn a_pod_that_is_not_ready_is_kept_when_restarted_ones_have_filled_the_list() {
        let listed = (0..=MAX_IN_ALL).map(|number| restarted(&number.to_string())).chain([not_ready("last")]);
        let kept = kept(listed);
        assert_eq!((kept.len(), &kept[0]), (MAX_IN_ALL, &not_ready("last")));
    }
}
