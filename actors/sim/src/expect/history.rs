//! Checks what `nodeward history` would say of the time since the scenario began.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use nodeward_core::{
    report::history::{Question, history},
    time::between,
};
use serde_json::json;

use super::Checker;
use crate::{scenario::HistoryExpect, world::WorldState};

impl Checker {
    pub(super) fn check_history(&mut self, expect: &HistoryExpect, state: &WorldState, now: Timestamp) {
        let began = state.transcript.first().map_or(now, |line| line.at);
        // The first list takes a moment.
        let since = Some(between(began, now).saturating_sub(Duration::from_secs(1)));
        let question = Question { since, ..Question::default() };
        let records = state.records();
        let found = history(&records, &question, now);

        if let Some(wanted) = &expect.nodes {
            let reasons = found.nodes.iter().map(|fate| (&fate.departure.claim, fate.why.reason));
            self.compare("the nodes in history", wanted, &reasons.collect::<BTreeMap<_, _>>());
        }
        if let Some(wanted) = &expect.turns {
            self.compare(
                "the turns in history",
                wanted,
                &found.rollouts.iter().map(|turn| turn.turn).collect::<Vec<_>>(),
            );
        }
        if let Some(wanted) = &expect.gaps {
            let seconds = found.gaps.iter().map(|gap| [gap.from, gap.to].map(|time| between(began, time).as_secs()));
            self.compare("the gaps in history", wanted, &seconds.collect::<Vec<_>>());
        }
        if let Some(wanted) = expect.pages {
            self.compare("the pages of history", &wanted, &records.pages.len());
        }
        let text = json!(found).to_string();
        let missing = expect.says.iter().filter(|wanted| !text.contains(*wanted));
        self.unmet.extend(missing.map(|wanted| format!("expected history to have {wanted:?}, but found {text}")));
    }
}
