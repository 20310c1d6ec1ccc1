use serde_json::{Value, json};

use super::*;
use crate::model::{Key, Kind, Meta};

pub fn pool(spec: Value) -> Pool {
    let meta = Meta {
        key: Key::new(Kind::NodePool, "api"),
        api: Api::V1,
        uid: "uid".into(),
        resource_version: "1".into(),
        generation: 1,
        created: Timestamp::UNIX_EPOCH,
        deleting: false,
    };
    Pool::new(meta, None, spec)
}

/// 5 January 2026 is a Monday.
pub fn january(day: u8, time: &str) -> Timestamp {
    format!("2026-01-{day:02}T{time}Z").parse().unwrap()
}

fn budgets(list: &Value) -> Budgets {
    Budgets::of(&pool(json!({"disruption": {"budgets": list}}))).unwrap()
}

fn during(nodes: &str, schedule: &str, duration: &str) -> Value {
    json!({"nodes": nodes, "schedule": schedule, "duration": duration})
}

fn allowed(list: &Value, total: usize) -> Option<usize> {
    budgets(list).in_force(january(5, "12:00"), total).map(|(_, allowed)| allowed)
}

#[test]
fn the_least_budget_that_covers_drift_is_in_force() {
    let list = budgets(
        &json!([{"nodes": "5"}, {"nodes": "0", "reasons": ["Empty"]}, {"nodes": "10%", "reasons": ["Drifted"]}]),
    );
    let in_force =
        |nodes| list.in_force(january(5, "12:00"), nodes).map(|(budget, allowed)| (budget.to_string(), allowed));
    assert_eq!(in_force(21), Some(("budgets[2] (nodes: 10%)".to_owned(), 3)));
    assert_eq!(in_force(90), Some(("budgets[0] (nodes: 5)".to_owned(), 5)));
}

#[test]
fn absent_is_not_the_same_as_empty() {
    assert_eq!(allowed(&Value::Null, 30), Some(3));
    assert_eq!(allowed(&json!([{}]), 30), Some(3));
    assert_eq!(allowed(&json!([]), 30), None);
    assert_eq!(allowed(&json!([{"nodes": "0", "reasons": []}]), 30), None);
}

#[test]
fn a_count_wraps_to_32_bits_and_past_64_closes_the_pool() {
    assert_eq!(allowed(&json!([{"nodes": "4294967298"}]), 9), Some(2));
    assert_eq!(allowed(&json!([{"nodes": "2147483648"}]), 9), Some(0));
    assert_eq!(allowed(&json!([{"nodes": "9223372036854775808", "reasons": ["Empty"]}]), 9), Some(0));
}

#[test]
fn a_window_includes_its_start_and_not_its_end() {
    let list = budgets(&json!([{"nodes": "2"}, during("0", "0 9 * * mon-fri", "8h")]));
    assert_eq!(list.next_change(january(5, "09:00"), 10), Some((january(5, "17:00"), Some(2))));
    assert_eq!(list.next_change(january(5, "16:59:59.5"), 10), Some((january(5, "17:00"), Some(2))));
    assert_eq!(list.next_change(january(9, "17:00"), 10), Some((january(12, "09:00"), Some(0))));
}

#[test]
fn a_window_of_no_length_is_never_active() {
    let list = budgets(&json!([during("0", "* * * * *", "0m")]));
    assert!(list.in_force(january(5, "12:00"), 10).is_none());
    assert_eq!(list.next_change(january(5, "12:00"), 10), None);
}

#[test]
fn windows_that_touch_never_open() {
    let week = json!([during("0", "0 0 * * mon", "120h"), during("0%", "* * * * sat,sun", "1m")]);
    for list in [json!([during("0", "@midnight", "24h")]), json!([during("0", "@monthly", "744h")]), week] {
        assert_eq!(budgets(&list).next_change(january(5, "12:00"), 10), None);
        assert_eq!(budgets(&list).opening(january(5, "12:00")), Opening::Never);
    }
}

#[test]
fn an_opening_is_found_beyond_thousands_of_short_windows_or_is_unknown() {
    let opening = |schedule| budgets(&json!([during("0", schedule, "1m")])).opening(january(5, "12:00"));
    assert_eq!(opening("* * * * mon-fri"), Opening::At(january(10, "00:00")));
    assert_eq!(opening("* * * 1-11 *"), Opening::Unknown);
}

#[test]
fn a_schedule_that_never_fires_is_always_active() {
    let list = json!([during("1", "0 0 30 2 *", "1h"), during("0", "@daily", "1h")]);
    assert_eq!(allowed(&list, 10), Some(1));
    assert_eq!(budgets(&list).next_change(january(5, "12:00"), 10), Some((january(6, "00:00"), Some(0))));
}

#[test]
fn a_refused_schedule_allows_nothing_whatever_its_reasons() {
    let weekend = json!({"nodes": "9", "schedule": "0 0 * * sat-sun", "duration": "1h", "reasons": ["Empty"]});
    let list = budgets(&json!([{"nodes": "0"}, weekend]));
    let (budget, allowed) = list.in_force(january(5, "12:00"), 10).unwrap();
    assert!(budget.to_string().starts_with("budgets[1] (Karpenter refuses its schedule"), "{budget}");
    assert_eq!((allowed, list.refused_schedules()[0].index), (0, 1));
}

#[test]
fn the_pace_is_unlimited_while_no_budget_below_100_percent_is_active() {
    let unlimited = |list| budgets(&list).unlimited(january(5, "12:00"));
    assert_eq!(unlimited(json!([])), Some(Unlimited::Always));
    assert_eq!(unlimited(json!([{"nodes": "100%"}, {"nodes": "1", "reasons": ["Empty"]}])), Some(Unlimited::Always));
    assert_eq!(unlimited(json!([during("0", "0 9 * * *", "8h")])), Some(Unlimited::AtTimes(january(5, "17:00"))));
    assert_eq!(unlimited(json!([during("0", "0 9 * * *", "8h"), {"nodes": "500"}])), None);
    assert_eq!(unlimited(json!([during("1", "0 0,12 * * *", "12h")])), None);
}
