//! Random scenarios beside the simulated Karpenter: 15 minutes of good and bad changes, under rollouts and faults.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Events, dated, image_releases::ImageReleases, pick, seconds};

pub const FAULTS_END: u64 = 900;
/// Time for a replacement that hangs to be given up, and for two pools to roll one node at a time.
pub const ROLLED_AT: u64 = FAULTS_END + 1800;
const MAX_EPISODE: u64 = 150;
const GOOD: [&str; 3] = ["ami-x86-1", "ami-x86-2", "ami-fixed"];
const BAD: [&str; 2] = ["ami-bad", "ami-worse"];
const ACTIONS: [&str; 14] = [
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
    "list pods",
    "list poddisruptionbudgets",
];

pub struct Generator {
    pub rng: Rng,
    /// The NodeRollout's pools, which share the class `default`. The pool `other` is in none.
    pools: Vec<&'static str>,
    pub name: String,
    pub spec: Value,
    /// Until when the NodeRollout may be gone.
    gone_until: u64,
    /// The image that the class was last given.
    image: &'static str,
    is_static: bool,
    /// Tags and labels are ignored, and edited often.
    ignores: bool,
}

pub fn generate(mut rng: Rng, holds_images: bool) -> Value {
    let pools = if rng.u8(..4) == 0 { vec!["default", "web"] } else { vec!["default"] };
    let is_static = rng.u8(..6) == 0;
    let ignores = rng.u8(..4) == 0;
    let mut generator = Generator {
        rng,
        pools,
        name: "r".to_owned(),
        spec: Value::Null,
        gone_until: 0,
        image: GOOD[0],
        is_static,
        ignores,
    };
    let stock = json!({
        "podsPerNode": if is_static { 1 } else { pick(&mut generator.rng, &[1, 1, 2]) },
        "marksWithin": seconds(generator.pick(&[1, 3, 8])),
        "decidesIn": seconds(generator.pick(&[1, 1, 4])),
        "bootsIn": seconds(generator.pick(&[5, 20, 40])),
    });
    generator.spec = generator.policy();
    let mut releases = holds_images.then(|| ImageReleases::new(&mut generator));
    // Now and then the nodes have drifted before their pools opt in.
    let opts_in = generator.pick(&[0, 0, 0, 0, 40, 85]);
    let mut steps = vec![(0, generator.opening()), (opts_in, json!({"rollouts": {"r": generator.spec}}))];
    steps.push(match &mut releases {
        Some(releases) => (0, releases.follow(0)),
        None => (80, generator.change()),
    });
    let mut now = 85;
    while now < FAULTS_END - 60 {
        let events = match releases.as_mut().filter(|_| generator.rng.bool()) {
            Some(releases) => releases.events(&mut generator, now),
            None => generator.events(now),
        };
        steps.extend(events.into_iter().map(|(delay, step)| ((now + delay).min(FAULTS_END), step)));
        now += generator.pick(&[0, 0, 1, 3, 10, 20, 40, 60, 120]);
    }
    steps.extend(generator.settle());
    // The resolver keeps the history that adoption goes by.
    let mut config = json!({"mode": "off", "resolver": {"mode": if ignores { "observe" } else { "off" }}, "rollout": {"mode": "manage"}});
    if let Some(releases) = releases {
        steps.extend(releases.settle());
        config["resolver"]["alias_interval"] = "1m".into();
    }
    json!({"config": config, "stock": stock, "referee": {}, "steps": dated(steps)})
}

fn with_image(image: &str) -> Value {
    json!({"amiSelectorTerms": [{"id": image}]})
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    fn pool(&mut self) -> &'static str {
        pick(&mut self.rng, &self.pools)
    }

    fn policy(&mut self) -> Value {
        let step = |nodes: Value, soak| json!({"nodes": nodes, "soak": seconds(soak)});
        let steps = match self.rng.u8(..4) {
            0 => vec![step(json!(1), 90)],
            1 => vec![step(json!(2), 60), step(json!("50%"), 60)],
            _ => vec![step(json!(1), self.pick(&[60, 120])), step(json!("40%"), 60)],
        };
        let halt = json!({"initializeWithin": seconds(self.pick(&[60, 120])), "badNodes": self.pick(&[1, 1, 1, 2])});
        let mut spec = json!({"pools": self.pools, "steps": steps, "halt": halt});
        if self.rng.u8(..5) == 0 {
            spec["approval"] = json!({"above": self.pick(&[0, 3])});
        }
        if self.ignores {
            spec["ignore"] = json!({"fields": ["spec.tags", "spec.template.metadata.labels"]});
        }
        spec
    }

    fn opening(&mut self) -> Value {
        let mut step = json!({
            "images": {"ami-fixed": {}},
            "classes": {"default": with_image(self.image), "other": with_image(self.image)},
            "workloads": {"other": {"pool": "other", "replicas": 1}},
        });
        for image in BAD {
            let defect = self.pick(&["neverRegisters", "notReady", "podsCrashLoop", "podsCrashLoop", "podsUnready"]);
            step["images"][image] = json!({"defect": defect, "after": seconds(self.pick(&[0, 0, 40]))});
        }
        for pool in self.pools.clone() {
            let size = if self.pools.len() > 1 { self.rng.u8(2..5) } else { self.pick(&[3, 4, 5, 6, 8, 16]) };
            let budget = if size > 8 { "100%" } else { self.pick(&["100%", "100%", "50%", "1"]) };
            step["pools"][pool] = json!({"disruption": {"budgets": [{"nodes": budget}]}});
            if self.is_static {
                step["pools"][pool]["replicas"] = size.into();
            }
            step["workloads"][pool] = json!({"pool": pool, "replicas": size});
        }
        if self.rng.u8(..4) == 0 {
            step["workloads"]["agent"] = json!({"daemon": true, "crashLoops": self.rng.bool()});
        }
        step
    }

    fn change(&mut self) -> Value {
        match self.rng.u8(..if self.ignores { 24 } else { 10 }) {
            0..4 => self.image = self.pick(&BAD),
            4..8 => self.image = self.pick(&GOOD),
            20 | 21 => return json!({"classes": {"default": {"detailedMonitoring": self.rng.bool()}}}),
            22 | 23 => {
                let spec = json!({"expireAfter": self.pick(&["100h", "200h"])});
                return json!({"pools": {self.pool(): {"template": {"spec": spec}}}});
            }
            8 | 10..16 => return json!({"classes": {"default": {"tags": {"Name": self.pick(&["a", "b"])}}}}),
            _ => {
                let labels = json!({"team": self.pick(&["a", "b"])});
                return json!({"pools": {self.pool(): {"template": {"metadata": {"labels": labels}}}}});
            }
        }
        json!({"classes": {"default": with_image(self.image)}})
    }

    fn events(&mut self, now: u64) -> Events {
        let name = self.name.clone();
        let event = match self.rng.u8(..100) {
            0..11 => self.change(),
            11..14 => json!({"classes": {"other": with_image(self.pick(&GOOD))}}),
            14..22 => self.scale(),
            22..28 => json!({"interrupt": {self.pool(): self.pick(&["oldest", "newest", "newest"])}}),
            28..31 => return self.for_a_while(json!({"capacity": false}), json!({"capacity": true})),
            31..48 => json!({"faults": [self.fault()]}),
            48..55 => return self.lag(),
            55..60 => {
                let actor = self.pick(&["rollout", "rollout", "watcher"]);
                json!({"sabotage": {actor: self.pick(&["panic", "panic", "stop", "hang", "stall"])}})
            }
            60..68 => json!({"start": {}}),
            68..75 => return self.outage(),
            75..77 => return self.pause_under_a_block(),
            77..79 => return self.for_a_while(json!({"pause": [name]}), json!({"resume": [name]})),
            79..81 => json!({"resume": [name]}),
            81..89 => json!({"approve": [name]}),
            89..93 => json!({"replace": [name]}),
            93..97 if now <= self.gone_until => json!({}),
            93..95 => {
                self.name.push('r');
                json!({"rename": {name: self.name}})
            }
            95..97 => {
                self.gone_until = now + MAX_EPISODE;
                let again = json!({"rollouts": {&name: self.spec}});
                return self.for_a_while(json!({"rollouts": {name: null}}), again);
            }
            97 => json!({"gate": {"outdated": true}}),
            _ => json!({"relist": true}),
        };
        vec![(0, event)]
    }

    fn for_a_while(&mut self, begin: Value, end: Value) -> Events {
        vec![(0, begin), (self.pick(&[3, 10, 40, MAX_EPISODE]), end)]
    }

    fn scale(&mut self) -> Value {
        let (pool, size) = (self.pool(), self.rng.u8(2..9));
        let mut step = json!({"workloads": {pool: {"pool": pool, "replicas": size}}});
        if self.rng.u8(..3) == 0 {
            step["workloads"][pool]["maxUnavailable"] = self.pick(&[0, 1, 1]).into();
        }
        if self.is_static {
            step["pools"] = json!({pool: {"replicas": size}});
        }
        step
    }

    /// Too rare to leave to chance: a PDB blocks released nodes until after a pause has begun.
    fn pause_under_a_block(&mut self) -> Events {
        let (pool, size) = (self.pool(), self.rng.u8(3..7));
        let with_pdb =
            |allowed| json!({"workloads": {pool: {"pool": pool, "replicas": size, "maxUnavailable": allowed}}});
        let (pause, resume) = (json!({"pause": [self.name]}), json!({"resume": [self.name]}));
        vec![(0, with_pdb(0)), (70, pause), (100, with_pdb(size)), (130, resume)]
    }

    /// Every replica is down, or only the leader.
    fn outage(&mut self) -> Events {
        let answers = self.pick(&["withTheProcess", "always"]);
        self.for_a_while(json!({"stop": true, "gate": {"answers": answers}}), json!({"start": {}}))
    }

    pub fn fault(&mut self) -> Value {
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

    /// Faults stop, nothing blocks a node, and the image is good. With no help but approvals, all must roll.
    fn settle(&mut self) -> Events {
        let mut end =
            json!({"heal": true, "lag": {}, "relist": true, "capacity": true, "rollouts": {&self.name: self.spec}});
        if BAD.contains(&self.image) {
            end["classes"] = json!({"default": with_image(self.pick(&GOOD))});
        }
        for pool in self.pools.clone() {
            end["workloads"][pool] = json!({"pool": pool, "replicas": 2});
            // Nodes that are NotReady use up a budget, and Karpenter then replaces none.
            end["pools"][pool] = json!({"disruption": {"budgets": []}});
        }
        let mut steps = vec![(FAULTS_END, end)];
        // A manager that has stalled shows a pause only once it is rebuilt.
        let helped = (FAULTS_END + 30..FAULTS_END + 600).step_by(90);
        steps.extend(helped.map(|at| (at, json!({"approve": [self.name], "resume": [self.name]}))));
        steps.push((ROLLED_AT, json!({"expect": {"rolled": true, "gaveUp": false}})));
        steps.push((
            ROLLED_AT + 60,
            json!({"expect": {"calls": {"patch *": 0, "update *": 0, "delete *": 0, "list pods": 0}}}),
        ));
        steps
    }
}
