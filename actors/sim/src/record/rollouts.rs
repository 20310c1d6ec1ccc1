//! The rollout job's requests as steps: what others did to NodeRollouts, the ledger and the gate, and how nodes and pods looked.
//!
//! Whatever a pass finds is dated just after the pass before, and the replayed manager is woken when the pass began.

use std::{collections::BTreeMap, time::Duration};

use nodeward_core::{
    api::{Gate, Launches, NodeRollout, StoredLedger},
    model::Object,
    ports::{Access, ErrorKind, PortResult, Request, Response},
};

use super::{
    Call, Recorder,
    dating::{just_after, step_at},
    failure, recorded_write,
};
use crate::{
    cluster::{answer_key, subject_of},
    effects,
    scenario::{
        Step,
        rollouts::{Answers, GateChange, LedgerChange, Seen},
    },
    subject::Subject,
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
    /// The other answers as JSON, each with the time of its last read.
    answers: BTreeMap<String, (String, Duration)>,
}

fn wake_at(at: Duration) -> Step {
    Step { wake: vec![ActorName::Rollout], ..step_at(at) }
}

impl Recorder {
    pub(super) fn sent_by_rollout_job(
        &mut self,
        request: Request<'_>,
        result: &PortResult<Response>,
        call: Call,
    ) -> Vec<Step> {
        let known = &mut self.rollouts;
        known.last_call = known.last_call.max(Some(call.ended));

        let (action, about, error) = (request.action(), subject_of(request).map(Subject::Name), failure(result));
        let is_crd_missing =
            error == Some(ErrorKind::NotFound) && matches!(request, Request::Rollouts {} | Request::LiveRollouts {});
        let mut steps = if is_crd_missing {
            self.faults.note_outcome(&action, about, error, call, &[])
        } else {
            self.faults.note(&action, about, error, call, &[])
        };
        if request.access() == Access::Read {
            let change = result.as_ref().ok().and_then(|response| known.read(request, response, call));
            steps.extend(change.map(|step| Step { at: step_at(known.found).at, ..step }));
            steps.extend(known.unwoken.take_if(|_| !steps.is_empty()).map(wake_at));
        } else {
            // The wake at the write itself is for a deadline that fell within the pass.
            steps.extend(known.unwoken.take().into_iter().chain([call.began]).map(wake_at));
            steps.extend(
                result.is_ok().then(|| known.wrote(request)).flatten().map(|effect| recorded_write(&effect, call)),
            );
        }
        steps
    }
}

impl Known {
    pub fn begin_pass(&mut self, at: Duration) {
        (self.found, self.unwoken) = (just_after(self.last_call).min(at), Some(at));
        self.answers.retain(|_, (_, read)| *read + MEMORY > at);
    }

    /// The step that gives the replay this answer, unless the replay has it already.
    fn read(&mut self, request: Request<'_>, response: &Response, call: Call) -> Option<Step> {
        match response {
            Response::Rollouts(listed) | Response::LiveRollouts(listed) => self.rollouts(listed),
            Response::Ledger(stored) => self.ledger(stored),
            Response::Gate(gate) => self.gate(gate.as_ref()),
            Response::TryPatch(tried) => self.dry_run(tried),
            _ => {
                let (key, answer) = (answer_key(request), serde_json::to_value(response).ok()?);
                let text = answer.to_string();
                let is_new = self.answers.get(&key).is_none_or(|(old, _)| *old != text);
                self.answers.insert(key.clone(), (text, call.began));
                let seen = Seen { answers: [(key, answer)].into(), ..Seen::default() };
                is_new.then(|| Step { seen: Some(seen), ..Step::default() })
            }
        }
    }

    /// Follows a write that the replayed job will make by itself, and returns its line in a transcript.
    fn wrote(&mut self, request: Request<'_>) -> Option<String> {
        match request {
            Request::WriteStatus { rollout, status } => effects::of_status(rollout, status),
            Request::SaveLedger { ledger } => {
                self.ledger.clone_from(&ledger.text);
                None
            }
            Request::SetGate { entries, .. } => {
                if let Some(gate) = &mut self.gate {
                    (gate.entries, gate.outdated) = (Some(entries.clone()), Some(false));
                }
                Some(effects::of_entries(entries))
            }
            _ => None,
        }
    }

    fn rollouts(&mut self, listed: &[NodeRollout]) -> Option<Step> {
        let (mut step, mut rollouts) = (Step::default(), BTreeMap::new());
        let by_name = listed.iter().map(|rollout| (rollout.name().to_owned(), rollout.clone())).collect();
        let mut earlier = std::mem::replace(&mut self.rollouts, by_name);
        for rollout in listed {
            if !earlier.remove(rollout.name()).is_some_and(|earlier| asks_the_same(&earlier, rollout)) {
                rollouts.insert(rollout.name().to_owned(), Some(rollout.clone().with_launches(Launches::LastGood)));
                // What an annotation quotes is made from times, which are not quite the same in a replay.
                let (requests, status, name) =
                    (&rollout.metadata.annotations, &rollout.status, || rollout.name().to_owned());
                step.approve.extend((requests.approve.as_ref() == Some(&status.target)).then(name));
                step.resume
                    .extend((requests.resume.as_ref() == Some(&status.stop) && requests.pause.is_none()).then(name));
            }
        }
        rollouts.extend(earlier.into_keys().map(|name| (name, None)));
        step.seen = (!rollouts.is_empty()).then(|| Seen { rollouts, ..Seen::default() });
        step.seen.is_some().then_some(step)
    }

    fn ledger(&mut self, stored: &StoredLedger) -> Option<Step> {
        let is_new = std::mem::replace(&mut self.ledger, stored.text.clone()) != stored.text;
        is_new.then(|| Step { ledger: Some(LedgerChange { text: stored.text.clone() }), ..Step::default() })
    }

    fn gate(&mut self, gate: Option<&Gate>) -> Option<Step> {
        let state = GateChange {
            installed: Some(gate.is_some()),
            entries: gate.map(|gate| gate.entries.clone()),
            fixed: gate.map(|gate| gate.fixed),
            outdated: gate.map(|gate| gate.outdated),
            let_go: gate.map(|gate| gate.released_all),
            answers: None,
        };
        let is_new = self.gate.replace(state.clone()).as_ref() != Some(&state);
        is_new.then(|| Step { gate: Some(state), ..Step::default() })
    }

    /// A dry run shows only whether the API server calls the gate.
    fn dry_run(&mut self, tried: &Object) -> Option<Step> {
        let Object::Claim(claim) = tried else { return None };
        let is_new = std::mem::replace(&mut self.is_unasked, !claim.held) == claim.held;
        let answers = Some(if claim.held { Answers::WithTheProcess } else { Answers::Unasked });
        is_new.then(|| Step { gate: Some(GateChange { answers, ..GateChange::default() }), ..Step::default() })
    }
}

/// Whether two are the same but for what the rollout job's own writes change.
fn asks_the_same(a: &NodeRollout, b: &NodeRollout) -> bool {
    let (x, y) = (&a.metadata, &b.metadata);
    (&x.uid, x.generation, &x.annotations, &a.spec) == (&y.uid, y.generation, &y.annotations, &b.spec)
}
