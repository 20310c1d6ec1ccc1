use std::time::Duration;

use serde_json::json;

use super::{at, claim, conditions, pass, show, view};
use crate::{
    codec,
    history::{Findings, HistoryEvent, PendingRecords},
    model::history::{Entry, Span},
};

/// Times are seconds after noon.
fn told(pending_records: &mut PendingRecords, second: u64) -> Vec<String> {
    let since_noon = |time: jiff::Timestamp| time.as_second() - at(0).as_second();
    let line = |entry| match entry {
        Entry::Watched(span) if span.from == span.to => None,
        Entry::Watched(span) => Some(format!("watched {}-{}", since_noon(span.from), since_noon(span.to))),
        Entry::Departure(node, why) => Some(format!("{} {}", node.uid, why.reason.name())),
        Entry::Ending(ending) => Some(format!("{} gone {}", ending.uid, since_noon(ending.gone))),
        other => Some(format!("{other:?}")),
    };
    pass(pending_records, &Findings::default(), second).into_iter().filter_map(line).collect()
}

fn running() -> serde_json::Value {
    json!({"metadata": {"deletionTimestamp": null}})
}

#[test]
fn a_last_state_that_no_view_showed_counts() {
    for first in [view(&[&claim(&running())]), view(&[])] {
        let mut pending_records = PendingRecords::default();
        show(&mut pending_records, &first, 0);
        pending_records.hear(HistoryEvent::Gone(vec![claim(&conditions(&["DisruptionReason=Empty"]))]), at(1));
        show(&mut pending_records, &view(&[]), 1);
        assert_eq!(told(&mut pending_records, 10), ["watched 0-10", "claim-1 emptiness", "claim-1 gone 1"]);
    }
}

#[test]
fn a_claim_that_a_list_has_lost_or_replaced_is_unknown_and_the_break_is_a_gap() {
    let namesake = claim(&json!({"metadata": {"deletionTimestamp": null, "uid": "claim-2"}}));
    for after in [view(&[]), view(&[&namesake])] {
        let mut pending_records = PendingRecords::default();
        show(&mut pending_records, &view(&[&claim(&running())]), 0);
        pending_records.keep_watch(Duration::from_secs(40), at(60));
        pending_records.hear(HistoryEvent::Relisted, at(61));
        show(&mut pending_records, &after, 61);
        assert_eq!(
            told(&mut pending_records, 70),
            ["watched 0-20", "watched 61-70", "claim-1 unknown", "claim-1 gone 61"]
        );
    }
}

#[test]
fn no_time_counts_as_watched_while_something_in_it_is_unwritten() {
    let mut pending_records = PendingRecords::after(Some(Span::new(at(0), at(3))));
    show(&mut pending_records, &view(&[]), 5);
    show(&mut pending_records, &view(&[&claim(&json!({}))]), 9);
    assert_eq!(told(&mut pending_records, 10), ["watched 0-3", "watched 5-9"]);
    assert_eq!(pending_records.quiet(), None);
    assert_eq!(told(&mut pending_records, 70), ["watched 9-70", "claim-1 deleted"]);

    // A long drain is no news.
    pending_records.keep_watch(Duration::ZERO, at(500));
    pending_records.keep_watch(Duration::from_mins(2), at(620));
    assert_eq!(pending_records.quiet(), Some(Span::new(at(70), at(500))));
}

#[test]
fn a_claim_that_never_had_an_instance_was_no_node() {
    let mut pending_records = PendingRecords::default();
    show(&mut pending_records, &view(&[&claim(&json!({"status": {"providerID": null}}))]), 0);
    assert_eq!(told(&mut pending_records, 200), ["watched 0-200"]);
}

#[test]
fn a_sign_of_life_that_comes_before_word_of_a_list_does_not_close_the_gap() {
    let mut pending_records = PendingRecords::default();
    show(&mut pending_records, &view(&[]), 0);
    pending_records.keep_watch(Duration::ZERO, at(20));
    pending_records.keep_watch(Duration::from_secs(980), at(1000));
    pending_records.keep_watch(Duration::ZERO, at(1005));
    pending_records.hear(HistoryEvent::Relisted, at(1005));
    assert_eq!(told(&mut pending_records, 1010), ["watched 0-20", "watched 1005-1010"]);
}

#[test]
fn a_claim_that_goes_while_it_is_unreadable_is_on_record() {
    let (mut pending_records, claim) = (PendingRecords::default(), claim(&running()));
    let damaged = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "status": 5,
        "metadata": {"name": "a", "uid": "claim-1"}});
    let mut unreadable = view(&[]);
    unreadable.put(codec::decode(codec::resource_of(&damaged).unwrap(), &damaged.to_string()));
    assert_eq!(unreadable.unreadable.len(), 1);
    show(&mut pending_records, &view(&[&claim]), 0);
    show(&mut pending_records, &unreadable, 10);
    assert_eq!(told(&mut pending_records, 20), ["watched 0-20"]);
    show(&mut pending_records, &view(&[]), 30);
    assert_eq!(told(&mut pending_records, 40), ["watched 20-40", "claim-1 unknown", "claim-1 gone 30"]);
}
