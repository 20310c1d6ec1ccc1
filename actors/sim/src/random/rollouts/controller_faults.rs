//! What goes wrong with nodeward itself: failed calls, lag, crashes and outages.

use serde_json::{Value, json};

use super::{Events, Generator, seconds};

const ACTIONS: [&str; 15] = [
    "*",
    "get *",
    "list *",
    "list noderollouts",
    "patch noderollouts",
    "get configmaps",
    "update configmaps",
    "update configmaps",
    "*webhook*",
    "* nodeclaims",
    "patch nodeclaims",
    "get nodes",
    "list events",
    "list pods",
    "list poddisruptionbudgets",
];

impl Generator {
    pub(super) fn controller_fault(&mut self) -> Events {
        let event = match self.rng.u8(..47) {
            0..17 => json!({"faults": [self.fault()]}),
            17..24 => return self.lag(),
            24..29 => {
                let actor = self.pick(&["rollout", "rollout", "watcher"]);
                json!({"sabotage": {actor: self.pick(&["panic", "panic", "stop", "hang", "stall"])}})
            }
            29..37 => json!({"start": {}}),
            37..44 => return self.outage(),
            44 => json!({"gate": {"outdated": true}}),
            _ => json!({"relist": true}),
        };
        vec![(0, event)]
    }

    /// Every replica is down, or only the leader.
    fn outage(&mut self) -> Events {
        let answers = self.pick(&["withTheProcess", "always"]);
        self.for_a_while(json!({"stop": true, "gate": {"answers": answers}}), json!({"start": {}}))
    }

    pub(super) fn fault(&mut self) -> Value {
        let error = self.pick(&["denied", "throttled", "timeout", "unavailable", "conflict"]);
        json!({
            "action": self.pick(&ACTIONS),
            "error": error,
            "for": seconds(self.pick(&[2, 20, 60, 200])),
            "percent": self.pick(&[30, 100, 100]),
            "lands": error != "conflict" && self.rng.bool(),
        })
    }

    fn lag(&mut self) -> Events {
        let mut lag = || seconds(self.pick(&[0, 0, 2, 30, 120]));
        let lag = json!({"classes": lag(), "claims": lag(), "pools": lag(), "calls": self.pick(&["0s", "50ms", "1s"])});
        vec![(0, json!({"lag": lag})), (self.pick(&[20, 90, 300]), json!({"lag": {}}))]
    }
}
