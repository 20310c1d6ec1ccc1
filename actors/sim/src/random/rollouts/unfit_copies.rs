//! What makes a copy unfit for a launch: it goes stale or is deleted, or pods come that need what only the edited class has.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Events, FAULTS_END, FIRST_CHANGE, Generator, MAX_EPISODE, changes::FIRST_IMAGES};

impl Generator {
    /// It has its own random numbers, so the rest of a seed stays the same.
    pub(super) fn unfit_copy(&self) -> Events {
        let mut rng = Rng::with_seed(!self.rng.get_seed());
        let (at, cluster) = (rng.u64(FIRST_CHANGE..FAULTS_END - MAX_EPISODE), &self.cluster);
        let by_id = |ids: &[&str]| ids.iter().map(|id| json!({"id": id})).collect::<Value>();
        let late_pods = |edit: Value, needs: Value| {
            let [come, go] = [1, 0].map(|replicas| {
                let mut workload = json!({"pool": cluster.pools[0], "replicas": replicas});
                json_patch::merge(&mut workload, &needs);
                json!({"workloads": {"late": workload}})
            });
            vec![(at, json!({"classes": {"default": edit}})), (at + 10, come), (at + MAX_EPISODE, go)]
        };
        match rng.u8(..20) {
            0 | 1 => vec![
                (at, json!({"defects": {"stale": {"defect": "launchFails", "when": {"copy": true}}}})),
                (FAULTS_END, json!({"defects": {"stale": null}})),
            ],
            2 => {
                let picky = json!({"kind": "DaemonSet", "pools": cluster.pools, "selectsClass": "default"});
                vec![(0, json!({"workloads": {"picky": picky}}))]
            }
            _ if cluster.holds_images || cluster.is_static => Events::new(),
            3 if !cluster.has_arm => {
                late_pods(json!({"amiSelectorTerms": by_id(&FIRST_IMAGES)}), json!({"arch": "arm64"}))
            }
            4 => {
                let edit = json!({"subnetSelectorTerms": by_id(&["subnet-a", "subnet-b", "subnet-c"])});
                late_pods(edit, json!({"zone": "us-west-2c"}))
            }
            5 => {
                let disk = json!({"deviceName": "/dev/xvda", "ebs": {"volumeSize": "100Gi"}});
                late_pods(json!({"blockDeviceMappings": [disk]}), json!({"storage": 50}))
            }
            6 => {
                let reservation =
                    json!({"id": "cr-late", "type": "default", "state": "active", "end": "2027-01-01T00:00:00Z"});
                let edit = json!({"capacityReservationSelectorTerms": by_id(&["cr-late"]), "userData": "reserved"});
                let mut events = late_pods(edit, json!({"reserved": true}));
                events.push((0, json!({"cloud": {"reservations": [reservation]}})));
                events
            }
            // The class moves to another security group, and the one that its copy names is deleted.
            7 if !cluster.has_other => {
                let group = json!({"id": "sg-nodes", "name": "nodes", "vpc": "vpc-1", "tags": {"karpenter.sh/discovery": "demo"}});
                let mut events = late_pods(json!({"securityGroupSelectorTerms": by_id(&["sg-other"])}), json!({}));
                events.extend([
                    (at, json!({"remove": ["sg-nodes"]})),
                    (at + MAX_EPISODE, json!({"cloud": {"securityGroups": [group]}})),
                ]);
                events
            }
            // The first pod's claim keeps the deleted copy from going, and more pods come.
            8 => {
                let mut events = late_pods(json!({"userData": "late"}), json!({}));
                events.extend([
                    (at + 20, json!({"deleteCopies": true})),
                    (at + 25, json!({"workloads": {"late": {"replicas": 3}}})),
                ]);
                events
            }
            _ => Events::new(),
        }
    }
}
