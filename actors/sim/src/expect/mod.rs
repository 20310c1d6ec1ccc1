//! Checks a scenario's expectations against the world.

mod fleet;
mod history;
mod rollouts;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use nodeward_core::{
    model::{Claim, Key, Kind, Object, Truth},
    nodeclass::wildcard,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{invariants::InvariantChecker, scenario::Expect, transcript::LineKind, world::WorldState};
use nodeward_actors::runtime::metrics::Metrics;

#[derive(Default)]
pub struct Checker {
    /// How much of the transcript the last `expect` saw.
    lines_seen: usize,
    unmet: Vec<String>,
}

impl Checker {
    pub fn check(&mut self, expect: &Expect, state: &mut WorldState, metrics: &Metrics, gave_up: bool, now: Timestamp) {
        self.check_objects(expect, state);
        self.check_aws(expect, state);
        self.check_controller(expect, metrics, gave_up);
        self.check_since_last(expect, state);
        self.check_rollouts(expect, state, metrics);
        self.check_fleet(expect, &state.fleet, now);
        if let Some(expect) = &expect.history {
            self.check_history(expect, state, now);
        }
        if (expect.settled || expect.reaped) && state.invariants::<InvariantChecker>().is_none() {
            self.unmet.push("`settled` and `reaped` need a `referee`".to_owned());
        }
        if expect.settled || expect.reaped {
            state.with_invariants(now, |invariants, state| invariants.overdue_claims(state, now));
        }
        if expect.settled {
            state.with_invariants(now, |invariants, state| invariants.unsettled(state, now));
        }

        for unmet in self.unmet.drain(..) {
            state.log(now, LineKind::Failure, unmet);
        }
        self.lines_seen = state.transcript.len();
        state.calls.clear();
        state.writes = 0;
        state.fleet.replacements.clear();
    }

    fn compare(&mut self, what: &str, wanted: &impl Serialize, found: &impl Serialize) {
        let (wanted, found) = (json!(wanted), json!(found));
        if wanted != found {
            self.unmet.push(format!("expected {what} to be {wanted}, but found {found}"));
        }
    }

    fn check_fields(&mut self, name: &str, object: Option<&Value>, fields: &BTreeMap<String, Value>) {
        let Some(object) = object else {
            return self.unmet.push(format!("expected fields of {name}, which does not exist"));
        };
        for (pointer, wanted) in fields {
            let found = object.pointer(pointer).cloned().unwrap_or_default();
            let ids: Option<Value> =
                found.as_array().and_then(|list| list.iter().map(|entry| entry.get("id").cloned()).collect());
            self.compare(
                &format!("{pointer} of {name}"),
                wanted,
                &ids.filter(|_| wanted[0].is_string()).unwrap_or(found),
            );
        }
    }

    fn check_objects(&mut self, expect: &Expect, state: &WorldState) {
        for (class, conditions) in &expect.conditions {
            for (name, wanted) in conditions {
                let found = match state.store.get(&Key::new(Kind::EC2NodeClass, class)) {
                    Some(Object::Class(class)) => class.status.condition(name).map(|found| match found.status {
                        Truth::True if found.is_from(class.meta.generation) => "True".to_owned(),
                        Truth::True => "True/Stale".to_owned(),
                        status => format!("{status:?}/{}", found.reason),
                    }),
                    _ => None,
                };
                self.compare(&format!("{name} of {class}"), wanted, &found);
            }
        }
        for (key, fields) in &expect.fields {
            self.check_fields(&key.to_string(), state.store.json(key).as_ref(), fields);
        }

        let claims = || {
            state.store.objects().filter_map(|object| match object {
                Object::Claim(claim) if !claim.meta.deleting => Some::<&Claim>(claim),
                _ => None,
            })
        };
        if let Some(wanted) = &expect.marked {
            let found: BTreeMap<_, _> =
                claims().filter_map(|claim| Some((claim.meta.name(), &claim.mark.as_ref()?.reason))).collect();
            self.compare("the marked claims", wanted, &found);
        }
        if let Some(wanted) = &expect.claims {
            let found: BTreeSet<_> = claims().map(|claim| claim.meta.name()).collect();
            self.compare("the claims", &BTreeSet::from_iter(wanted), &found);
        }
        if let Some(wanted) = expect.revisions {
            let of_classes = state.revisions.values().filter(|revision| !revision.is_of_pool());
            self.compare("the number of revisions", &wanted, &of_classes.count());
        }
    }

    fn check_aws(&mut self, expect: &Expect, state: &WorldState) {
        if let Some(wanted) = &expect.profiles {
            let mut found: BTreeMap<&str, usize> = BTreeMap::new();
            for profile in state.cloud.profiles.values() {
                *found.entry(profile.role.as_deref().unwrap_or("none")).or_default() += 1;
            }
            self.compare("the profiles by role", wanted, &found);
        }
        self.unmet.extend(
            expect.exist.iter().filter(|name| !state.has(name)).map(|name| format!("expected {name} to exist")),
        );
        self.unmet.extend(
            expect.gone.iter().filter(|name| state.has(name)).map(|name| format!("expected {name} to be gone")),
        );
    }

    fn check_controller(&mut self, expect: &Expect, metrics: &Metrics, gave_up: bool) {
        for (verdict, wanted) in &expect.verdicts {
            let metrics = metrics.values();
            let found = match verdict.as_str() {
                "current" => Some(metrics.drift.current),
                "drifted" => Some(metrics.drift.drifted.values().sum()),
                "unknown" => Some(metrics.drift.unknown),
                "disagreements" => Some(metrics.drift.disagreements),
                _ => None,
            };
            self.compare(&format!("the count of {verdict}"), wanted, &found);
        }
        if let Some(wanted) = &expect.restarts {
            let restarted = metrics.values().actors.clone().into_iter().filter(|(_, values)| values.restarts > 0);
            let found: BTreeMap<_, _> = restarted.map(|(actor, values)| (actor, values.restarts)).collect();
            self.compare("the restarts", wanted, &found);
        }
        if let Some(wanted) = expect.gave_up {
            self.compare("giving up", &wanted, &gave_up);
        }
    }

    fn check_since_last(&mut self, expect: &Expect, state: &WorldState) {
        let lines = state.transcript.iter().skip(self.lines_seen);
        let was_said = |text: &str| lines.clone().any(|line| line.is_searched() && line.text.contains(text));
        self.unmet.extend(
            expect.said.iter().filter(|text| !was_said(text)).map(|text| format!("expected a line with {text:?}")),
        );
        self.unmet.extend(
            expect.not_said.iter().filter(|text| was_said(text)).map(|text| format!("expected no line with {text:?}")),
        );

        for (pattern, wanted) in &expect.calls {
            let found: u64 = state
                .calls
                .iter()
                .filter(|(action, _)| wildcard::matches(pattern, action))
                .map(|(_, count)| count)
                .sum();
            self.compare(&format!("the calls of {pattern}"), wanted, &found);
        }
        if let Some(wanted) = expect.writes {
            self.compare("the writes", &wanted, &state.writes);
        }
    }
}
