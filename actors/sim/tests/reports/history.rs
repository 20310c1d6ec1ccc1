//! What `history` makes of stored pages. Times are minutes after midnight.

use std::time::Duration;

use jiff::Timestamp;
use nodeward_core::{
    model::history::Span,
    ports::{ErrorKind, PortError, Records},
    report::{
        Conclusion,
        history::{History, Question, history},
    },
};
use serde_json::{Value, json};

fn at(minute: i64) -> Timestamp {
    Timestamp::from_second(1_767_571_200 + minute * 60).unwrap()
}

fn page(number: u32, patch: &Value) -> Value {
    let mut page = json!({"version": 1, "number": number, "edition": 1, "written": at(0)});
    json_patch::merge(&mut page, patch);
    page
}

fn records(pages: &[Value]) -> Records {
    let mut records = Records::new(Ok(Vec::new()));
    for page in pages {
        records.add(serde_json::from_value(page.clone()).ok());
    }
    records
}

fn watched(from: i64, to: i64) -> Value {
    page(1, &json!({"watched": [{"from": at(from), "to": at(to)}]}))
}

/// It came at minute 10, was marked at 60, and was deleted at 70.
fn went(number: u32, name: &str, pool: &str, why: &Value) -> Value {
    let node = json!({
        "uid": name, "claim": name, "instance": format!("i-{name}"), "pool": format!("NodePool/{pool}"),
        "class": "EC2NodeClass/c", "came": at(10), "drifted": at(60), "deleted": at(70),
    });
    page(number, &json!({"whys": [why], "departures": [[0, node]]}))
}

/// At minute 100, of the time since midnight.
fn ask(records: &Records, change: impl FnOnce(&mut Question)) -> History {
    let mut question = Question { since: Some(Duration::from_mins(100)), ..Question::default() };
    change(&mut question);
    history(records, &question, at(100))
}

#[test]
fn time_that_no_page_covers_is_a_gap_and_not_a_time_without_deletions() {
    for (pages, quiet, gaps) in [
        (vec![], None, vec![(0, 100)]),
        (vec![watched(-50, 100)], None, vec![]),
        (vec![watched(-50, 99)], None, vec![]),
        (vec![watched(-50, 90)], None, vec![(90, 100)]),
        (vec![watched(-50, 20)], Some((20, 100)), vec![]),
        (vec![watched(40, 60), watched(5, 30), watched(10, 20)], Some((70, 100)), vec![(0, 5), (30, 40), (60, 70)]),
    ] {
        let span = |(from, to)| Span::new(at(from), at(to));
        let mut records = records(&pages);
        records.quiet = Ok(Vec::from_iter(quiet.map(span)));
        let found = ask(&records, |_| {});
        assert_eq!(found.conclusion(), if gaps.is_empty() { Conclusion::Clean } else { Conclusion::Incomplete });
        assert_eq!(found.gaps, gaps.into_iter().map(span).collect::<Vec<_>>());
    }
}

#[test]
fn what_cannot_be_read_is_named_and_costs_no_other_page() {
    let mut later = went(2, "a", "p", &json!({"reason": "drift"}));
    later["version"] = 2.into();
    let mut damaged = went(3, "b", "p", &json!({"reason": "drift"}));
    damaged["whys"] = json!([]);
    let mut records = records(&[later, damaged, json!("text"), went(4, "c", "p", &json!({"reason": "a-later-one"}))]);
    records.quiet = Err(PortError::new(ErrorKind::Denied, "list leases", ""));
    let found = ask(&records, |_| {});
    assert_eq!(json!(found)["nodes"][0]["reason"], "unknown");
    assert_eq!(found.nodes.len(), 1);
    super::assert_says(&found.incomplete, "3 stored pages cannot be read");
    super::assert_says(&found.incomplete, "list leases was denied");
}

#[test]
fn a_node_that_was_recorded_twice_keeps_the_first_reason_that_is_known() {
    for (first, second, expected) in [("reaper", "deleted", "reaper"), ("unknown", "deleted", "deleted")] {
        let [first, second] = [first, second].map(|reason| json!({"reason": reason}));
        let found = ask(&records(&[went(2, "a", "p", &second), went(1, "a", "p", &first)]), |_| {});
        assert_eq!(found.nodes.iter().map(|record| record.why.reason.name()).collect::<Vec<_>>(), [expected]);
    }
}

#[test]
fn an_edit_whose_fields_were_all_set_again_is_not_the_cause() {
    for (first, second, blamed) in [
        (json!(["spec.x"]), json!(["spec.x", "spec.y"]), vec![59]),
        (json!(["spec.x", "spec.y"]), json!(["spec.x"]), vec![55, 59]),
        (json!(["spec.x", "and 3 more"]), json!(["spec.x", "and 3 more"]), vec![55, 59]),
    ] {
        let edits = [(55, &first), (59, &second)].map(|(minute, fields)| {
            json!({"at": at(minute), "object": "EC2NodeClass/c", "fields": fields, "checks": ["hash"]})
        });
        let why = json!({"reason": "drift", "checks": ["hash"]});
        let found = ask(&records(&[page(1, &json!({"edits": edits})), went(2, "a", "p", &why)]), |_| {});
        let times: Vec<_> = found.groups[0].edits.iter().map(|edit| edit.at).collect();
        assert_eq!(times, blamed.into_iter().map(at).collect::<Vec<_>>(), "{first} and then {second}");
    }
}

#[test]
fn an_edit_is_blamed_only_for_what_it_can_have_caused() {
    for (cause, object, check, minute, is_blamed) in [
        ("image", "EC2NodeClass/c", "image", 59, true),
        ("image", "EC2NodeClass/c", "hash", 59, false),
        ("image", "EC2NodeClass/other", "image", 59, false),
        ("image", "EC2NodeClass/c", "image", 71, false),
        // The node outlived it unmarked, so a release drifted it.
        ("image", "EC2NodeClass/c", "image", 20, false),
        ("poolHash", "NodePool/p", "poolHash", 20, true),
        ("poolHash", "NodePool/p", "poolHash", 9, false),
    ] {
        let edit = json!({"at": at(minute), "object": object, "fields": ["spec.x"], "checks": [check]});
        let pages =
            [page(1, &json!({"edits": [edit]})), went(2, "a", "p", &json!({"reason": "drift", "checks": [cause]}))];
        assert_eq!(ask(&records(&pages), |_| {}).groups[0].edits.len(), usize::from(is_blamed), "{edit}");
    }
}

#[test]
fn a_question_narrows_by_time_pool_and_name() {
    let turn = |rollout, pool: Option<&str>, turn| json!({"at": at(50), "rollout": rollout, "pool": pool, "turn": turn, "message": ""});
    let turns = [
        turn("x", Some("p"), "started"),
        turn("x", None, "approved"),
        turn("y", Some("q"), "started"),
        turn("y", None, "paused"),
    ];
    let expiry = json!({"reason": "expiry"});
    let nodes = [went(1, "a", "p", &expiry), went(2, "b", "p", &expiry), went(3, "c", "q", &expiry)];
    let records = records(&[&nodes[..], &[watched(0, 100), page(4, &json!({"milestones": turns}))]].concat());
    let sizes =
        |found: History| (found.groups.iter().map(|group| group.nodes).collect::<Vec<_>>(), found.rollouts.len());

    assert_eq!(ask(&records, |_| {}).conclusion(), Conclusion::Found);
    assert_eq!(sizes(ask(&records, |_| {})), (vec![2, 1], 4));
    assert_eq!(sizes(ask(&records, |question| question.pool = Some("p".to_owned()))), (vec![2], 2));
    assert_eq!(sizes(ask(&records, |question| question.since = Some(Duration::from_mins(29)))), (vec![], 0));
    assert_eq!(sizes(ask(&records, |question| question.name = Some("aws:///z/i-c".to_owned()))), (vec![1], 0));
    super::assert_says(&ask(&records, |question| question.pool = Some("pp".to_owned())).notes, "called pp");
}
