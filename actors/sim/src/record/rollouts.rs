//! The port of rollouts as steps: what others did to NodeRollouts, the ledger and the gate, and how nodes and pods looked.
//!
//! Whatever a pass finds is dated just after the pass before, and the replayed manager is woken when the pass began.

use std::{collections::BTreeMap, time::Duration};

use nodeward_core::{
    api::{Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Object,
        wire::{Node, Pdb, Pod, PodsOf},
    },
    ports::{ErrorKind, Patch, PortResult},
};

use super::{
    Call, Recorder,
    dating::{just_after, step_at},
    did, failure,
};
use crate::{
    effects,
    scenario::{
        Step,
        rollouts::{Answers, GateChange, LedgerChange, Seen},
    },
    subject::{Subject, name_of_pods},
};
use nodeward_actors::runtime::messages::ActorName;

/// An answer that is not asked for again within this is forgotten, and recorded afresh if it ever is.
const MEMORY: Duration = Duration::from_mins(10);

/// What the replay's world holds, as of the last step.
#[derive(Default)]
pub struct Known {
    /// The date of what the present pass finds.
    found: Duration,
    /// When it began, until a wake has been recorded for that.
    unwoken: Option<Duration>,
    last_call: Option<Duration>,
    rollouts: BTreeMap<String, NodeRollout>,
    ledger: Option<String>,
    /// `None` until it has been read.
    gate: Option<GateChange>,
    is_unasked: bool,
    nodes: BTreeMap<String, (Option<Node>, Duration)>,
    pods: BTreeMap<PodsOf, (Vec<Pod>, Duration)>,
    pdbs: BTreeMap<String, (Vec<Pdb>, Duration)>,
}

/// Stores an answer, and gives it back if it is news.
fn news<K: Ord + Clone, T: Clone + PartialEq>(
    known: &mut BTreeMap<K, (T, Duration)>,
    question: K,
    answer: &PortResult<T>,
    call: Call,
) -> Option<(K, T)> {
    let answer = answer.as_ref().ok()?;
    let old = known.insert(question.clone(), (answer.clone(), call.began));
    old.is_none_or(|(old, _)| old != *answer).then(|| (question, answer.clone()))
}

fn seen(seen: Seen) -> Option<Step> {
    (seen != Seen::default()).then(|| Step { seen: Some(seen), ..Step::default() })
}

fn wake_at(at: Duration) -> Step {
    Step { wake: vec![ActorName::Rollout], ..step_at(at) }
}

/// Whether two are the same but for what the manager's own writes change.
fn is_same(a: &NodeRollout, b: &NodeRollout) -> bool {
    let (x, y) = (&a.metadata, &b.metadata);
    (&x.uid, x.generation, &x.annotations, &a.spec) == (&y.uid, y.generation, &y.annotations, &b.spec)
}

impl Recorder {
    /// Each pass begins with this read.
    pub fn rollouts(&mut self, answer: &PortResult<Vec<NodeRollout>>, call: Call) -> Vec<Step> {
        let known = &mut self.rollouts;
        (known.found, known.unwoken) = (just_after(known.last_call).min(call.began), Some(call.began));
        let is_recent = |read: Duration| read + MEMORY > call.began;
        known.nodes.retain(|_, (_, read)| is_recent(*read));
        known.pods.retain(|_, (_, read)| is_recent(*read));
        known.pdbs.retain(|_, (_, read)| is_recent(*read));

        let (mut step, mut rollouts) = (Step::default(), BTreeMap::new());
        if let Ok(listed) = answer {
            let by_name = listed.iter().map(|rollout| (rollout.name().to_owned(), rollout.clone())).collect();
            let mut earlier = std::mem::replace(&mut known.rollouts, by_name);
            for rollout in listed {
                if !earlier.remove(rollout.name()).is_some_and(|earlier| is_same(&earlier, rollout)) {
                    rollouts.insert(rollout.name().to_owned(), Some(rollout.clone()));
                    // What a request quotes is made from times, which are not quite the same in a replay.
                    let (requests, status, name) =
                        (&rollout.metadata.annotations, &rollout.status, || rollout.name().to_owned());
                    step.approve.extend((requests.approve.as_ref() == Some(&status.target)).then(name));
                    step.resume.extend(
                        (requests.resume.as_ref() == Some(&status.stop) && requests.pause.is_none()).then(name),
                    );
                }
            }
            rollouts.extend(earlier.into_keys().map(|name| (name, None)));
        }
        let change = seen(Seen { rollouts, ..Seen::default() }).map(|Step { seen, .. }| Step { seen, ..step });
        self.found("list noderollouts", None, answer, call, change)
    }

    pub fn ledger(&mut self, answer: &PortResult<StoredLedger>, call: Call) -> Vec<Step> {
        let changed = answer.as_ref().ok().filter(|stored| stored.text != self.rollouts.ledger).map(|stored| {
            self.rollouts.ledger.clone_from(&stored.text);
            Step { ledger: Some(LedgerChange { text: stored.text.clone() }), ..Step::default() }
        });
        self.found("get configmaps", None, answer, call, changed)
    }

    pub fn gate(&mut self, answer: &PortResult<Option<Gate>>, call: Call) -> Vec<Step> {
        let state = answer.as_ref().ok().map(|gate| GateChange {
            installed: Some(gate.is_some()),
            entries: gate.as_ref().map(|gate| gate.entries.clone()),
            fixed: gate.as_ref().map(|gate| gate.fixed),
            outdated: gate.as_ref().map(|gate| gate.outdated),
            let_go: gate.as_ref().map(|gate| gate.let_go),
            answers: None,
        });
        let changed = state.filter(|state| self.rollouts.gate.replace(state.clone()).as_ref() != Some(state));
        let step = changed.map(|gate| Step { gate: Some(gate), ..Step::default() });
        self.found("get mutatingwebhookconfigurations", None, answer, call, step)
    }

    /// A dry run shows only whether the API server asks the gate.
    pub fn tried(&mut self, patch: &Patch, answer: &PortResult<Object>, call: Call) -> Vec<Step> {
        let is_unasked = if let Ok(Object::Claim(claim)) = answer { !claim.held } else { self.rollouts.is_unasked };
        let changed = (std::mem::replace(&mut self.rollouts.is_unasked, is_unasked) != is_unasked).then(|| {
            let answers = Some(if is_unasked { Answers::Unasked } else { Answers::WithTheProcess });
            Step { gate: Some(GateChange { answers, ..GateChange::default() }), ..Step::default() }
        });
        self.found(&format!("try {}", patch.resource.kind.plural()), Some(&patch.name), answer, call, changed)
    }

    pub fn node(&mut self, name: &str, answer: &PortResult<Option<Node>>, call: Call) -> Vec<Step> {
        let nodes = news(&mut self.rollouts.nodes, name.to_owned(), answer, call).into_iter().collect();
        self.found("get nodes", Some(name), answer, call, seen(Seen { nodes, ..Seen::default() }))
    }

    pub fn pods(&mut self, of: &PodsOf, answer: &PortResult<Vec<Pod>>, call: Call) -> Vec<Step> {
        let pods = news(&mut self.rollouts.pods, of.clone(), answer, call).into_iter().collect();
        self.found("list pods", Some(&name_of_pods(of)), answer, call, seen(Seen { pods, ..Seen::default() }))
    }

    pub fn pdbs(&mut self, namespace: &str, answer: &PortResult<Vec<Pdb>>, call: Call) -> Vec<Step> {
        let pdbs = news(&mut self.rollouts.pdbs, namespace.to_owned(), answer, call).into_iter().collect();
        self.found("list poddisruptionbudgets", Some(namespace), answer, call, seen(Seen { pdbs, ..Seen::default() }))
    }

    pub fn status_written(
        &mut self,
        rollout: &NodeRollout,
        status: &RolloutStatus,
        result: &PortResult<()>,
        call: Call,
    ) -> Vec<Step> {
        self.wrote("patch noderollouts", Some(rollout.name()), result, call, effects::of_status(rollout, status))
    }

    pub fn ledger_saved(&mut self, ledger: &StoredLedger, result: &PortResult<()>, call: Call) -> Vec<Step> {
        if result.is_ok() {
            self.rollouts.ledger.clone_from(&ledger.text);
        }
        self.wrote("update configmaps", None, result, call, None)
    }

    pub fn gate_set(&mut self, entries: &WebhookScope, result: &PortResult<()>, call: Call) -> Vec<Step> {
        if let Some(gate) = self.rollouts.gate.as_mut().filter(|_| result.is_ok()) {
            (gate.entries, gate.outdated) = (Some(entries.clone()), Some(false));
        }
        self.wrote("update mutatingwebhookconfigurations", None, result, call, Some(effects::of_entries(entries)))
    }

    fn found<T>(
        &mut self,
        action: &str,
        about: Option<&str>,
        result: &PortResult<T>,
        call: Call,
        change: Option<Step>,
    ) -> Vec<Step> {
        self.rollouts.last_call = self.rollouts.last_call.max(Some(call.ended));
        let (about, error) = (about.map(Subject::name), failure(result));
        // Without the CRD, the list is not found.
        let mut steps = if error == Some(ErrorKind::NotFound) && action == "list noderollouts" {
            self.faults.note_outcome(action, about, error, call, &[])
        } else {
            self.faults.note(action, about, error, call, &[])
        };
        steps.extend(change.map(|step| Step { at: step_at(self.rollouts.found).at, ..step }));
        if !steps.is_empty() {
            steps.extend(self.rollouts.unwoken.take().map(wake_at));
        }
        steps
    }

    /// The wake at the write itself is for a deadline that fell within the pass.
    fn wrote(
        &mut self,
        action: &str,
        about: Option<&str>,
        result: &PortResult<()>,
        call: Call,
        effect: Option<String>,
    ) -> Vec<Step> {
        let mut steps = self.found(action, about, result, call, None);
        steps.extend(self.rollouts.unwoken.take().into_iter().chain([call.began]).map(wake_at));
        steps.extend(effect.filter(|_| result.is_ok()).map(|effect| did(&effect, call)));
        steps
    }
}
