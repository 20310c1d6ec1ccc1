//! What the API server refuses beyond a wrong type. A plan for such a manifest describes something that cannot happen.
//!
//! A rule holds for every value at its path, and asks nothing of one that is absent. In a path, `[]` is each item of a
//! list, `*` each value of a map, and `a|b` both fields.

pub mod class;
pub mod metadata;
pub mod pool;

use regex_lite::Regex;
use serde_json::Value;

use super::convert::{Converter, child};

/// Longer values are not quoted.
const MAX_QUOTE_LENGTH: usize = 100;

pub type Rules = &'static [(&'static str, Rule)];

/// The words in a rule complete "must ...".
pub enum Rule {
    Needs(&'static [&'static str]),
    NeedsAny(&'static [&'static str]),
    NotEmpty,
    OneOf(&'static [&'static str]),
    /// Of a whole number.
    Between(i64, i64),
    AtLeast(i64),
    /// Characters, items or entries.
    AtMost(usize),
    Matches(&'static str, &'static str),
    Holds(fn(&Value) -> bool, &'static str),
    EachKey(fn(&str) -> bool, &'static str),
}

/// Checks `value`, which is at `root` in its object.
pub fn check(rules: Rules, value: &Value, root: &str, converter: &mut Converter) {
    for (pattern, rule) in rules {
        for (path, value) in select(value, root, pattern) {
            rule.check(value, &path, converter);
        }
    }
}

impl Rule {
    fn check(&self, value: &Value, path: &str, converter: &mut Converter) {
        let is_within = |least: i64, most: i64| value.as_i64().is_some_and(|number| (least..=most).contains(&number));
        let demand = match *self {
            Self::Needs(keys) => {
                for key in keys.iter().filter(|key| !has(value, key)) {
                    converter.refuse_at(path, format!("{} is required", child(path, key)));
                }
                return;
            }
            Self::EachKey(allows, words) => {
                for key in keys(value).filter(|key| !allows(key)) {
                    converter.refuse_at(&child(path, key), format!("{path} has the key {key:?}, but must {words}"));
                }
                return;
            }
            Self::NeedsAny(keys) if !keys.iter().any(|key| has(value, key)) => format!("have {}", keys.join(" or ")),
            Self::NotEmpty if length(value) == 0 => "not be empty".to_owned(),
            Self::OneOf(allowed) if !allowed.iter().any(|word| value == word) => {
                format!("be one of {}", allowed.join(", "))
            }
            Self::Between(least, most) if !is_within(least, most) => {
                format!("be a whole number from {least} to {most}")
            }
            Self::AtLeast(least) if !is_within(least, i64::MAX) => format!("be a whole number of at least {least}"),
            Self::AtMost(most) if length(value) > most => {
                format!("have at most {most} {}", if value.is_string() { "characters" } else { "entries" })
            }
            Self::Matches(pattern, words) if !matches(pattern, text(value)) => words.to_owned(),
            Self::Holds(holds, words) if !holds(value) => words.to_owned(),
            _ => return,
        };
        let is_quotable = value.is_number() || (value.is_string() && length(value) <= MAX_QUOTE_LENGTH);
        let found = if is_quotable { format!(" is {value}, but") } else { String::new() };
        converter.refuse_at(path, format!("{path}{found} must {demand}"));
    }
}

fn select<'a>(value: &'a Value, root: &str, pattern: &str) -> Vec<(String, &'a Value)> {
    let mut found = vec![(root.to_owned(), value)];
    for step in pattern.split_terminator('.') {
        let names = step.trim_end_matches("[]");
        let fields = found.iter().flat_map(|(path, value)| {
            let entries = value.as_object().into_iter().flatten();
            let chosen = entries.filter(|(key, _)| names == "*" || names.split('|').any(|name| name == *key));
            chosen.map(move |(key, value)| (child(path, key), value))
        });
        found = fields.collect();
        if step.ends_with("[]") {
            let each_item = found.iter().flat_map(|(path, list)| {
                items(list).iter().enumerate().map(move |(index, item)| (format!("{path}[{index}]"), item))
            });
            found = each_item.collect();
        }
    }
    found
}

fn matches(pattern: &str, text: &str) -> bool {
    Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

fn has(value: &Value, key: &str) -> bool {
    !value[key].is_null()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn keys(value: &Value) -> impl Iterator<Item = &str> {
    value.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

fn length(value: &Value) -> usize {
    text(value).chars().count() + items(value).len() + keys(value).count()
}

/// Whether no two items have the same `identity`.
fn are_distinct<'a>(items: impl IntoIterator<Item = &'a Value>, identity: fn(&Value) -> String) -> bool {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().all(|item| seen.insert(identity(item)))
}

/// Kubernetes's notation for an amount of a resource.
fn is_quantity(text: &str) -> bool {
    matches(r"^[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?(\d+\.?\d*|\.\d+))?$", text)
}
