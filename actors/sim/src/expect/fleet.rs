//! The expectations about pods, Nodes and Karpenter's Events. They read what the API server shows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodeward_core::model::{listed, wire::PodsOf};
use serde_json::Value;

use super::Checker;
use crate::{
    fleet::{Fleet, NAMESPACE},
    scenario::Expect,
};

impl Checker {
    pub(super) fn check_fleet(&mut self, expect: &Expect, fleet: &Fleet, now: Timestamp) {
        let pods_of = |workload: &str| {
            let (namespace, key, value) = (NAMESPACE.to_owned(), "app".to_owned(), workload.to_owned());
            fleet.show_pods(&PodsOf::Workload { namespace, key, value }, now)
        };
        for (workload, wanted) in &expect.pods {
            let mut found: BTreeMap<String, usize> = BTreeMap::new();
            for pod in pods_of(workload) {
                *found.entry(state_of(&pod).to_owned()).or_default() += 1;
            }
            self.compare(&format!("the pods of {workload}"), wanted, &found);
        }
        if let Some(wanted) = &expect.reached {
            let what = format!("the count of bad nodes that a workload reached ({})", listed(&fleet.reached));
            self.compare(&what, wanted, &fleet.reached.len());
        }
        for (name, fields) in &expect.shows {
            let object = match name.split_once('/') {
                Some(("Node", node)) => fleet.show_node(node, now),
                Some(("Pod", pod)) => {
                    let siblings = pods_of(pod.rsplit_once('-').unwrap_or_default().0);
                    siblings.into_iter().find(|found| found["metadata"]["name"] == pod)
                }
                _ => None,
            };
            self.check_fields(name, object.as_ref(), fields);
        }
        for (reason, wanted) in &expect.events {
            let events = fleet.show_events(reason, now);
            for (claim, text) in wanted {
                let found = events.iter().find(|event| event.claim == *claim).map(|event| &event.message);
                let found = found.map(|message| if message.contains(text) { text } else { message });
                self.compare(&format!("the {reason} Event of {claim}"), text, &found);
            }
        }
    }
}

/// Much as `kubectl get pods` has it.
fn state_of(pod: &Value) -> &str {
    let status = &pod["status"];
    let reason = status["reason"].as_str().or(status["containerStatuses"][0]["state"]["waiting"]["reason"].as_str());
    reason.unwrap_or(match status["phase"].as_str().unwrap_or_default() {
        "Running" if status["conditions"][0]["status"] == "True" => "Ready",
        "Running" => "NotReady",
        phase => phase,
    })
}
