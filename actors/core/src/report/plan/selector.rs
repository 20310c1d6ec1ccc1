//! A label selector, as kubectl's `--selector` takes it.

use std::str::FromStr;

use crate::{
    manifest::Manifests,
    model::{Key, Labels, listed},
};

/// Every term must hold, so an empty selector picks everything.
#[derive(Clone, Debug)]
pub struct Selector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    In(Vec<String>),
    NotIn(Vec<String>),
    Present,
    Absent,
    Above(i64),
    Below(i64),
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = labels.get(key);
            let number = || value?.parse::<i64>().ok();
            match test {
                Test::In(values) => value.is_some_and(|value| values.iter().any(|listed| listed == value)),
                Test::NotIn(values) => value.is_none_or(|value| !values.iter().any(|listed| listed == value)),
                Test::Present => value.is_some(),
                Test::Absent => value.is_none(),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }

    /// Drops the manifests that `kubectl apply --selector` would not apply, and notes which.
    pub fn narrow(&self, input: &mut Manifests) {
        let mut dropped = Vec::new();
        let mut keeps = |key: &Key, labels: &Labels| {
            let matches = self.matches(labels);
            dropped.extend((!matches).then(|| key.clone()));
            matches
        };
        input.pools.retain(|manifest| keeps(&manifest.pool.meta.key, &manifest.pool.labels));
        input.classes.retain(|manifest| keeps(&manifest.class.meta.key, &manifest.class.labels));
        input.rollouts.retain(|rollout| self.matches(&rollout.metadata.labels));
        if !dropped.is_empty() {
            input
                .notes
                .push(format!("Left out of the input, as their labels do not match the selector: {}", listed(dropped)));
        }
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut is_in_list = false;
        let terms = text.split(|character| {
            is_in_list = character == '(' || (is_in_list && character != ')');
            character == ',' && !is_in_list
        });
        let read = |text: &str| {
            term(text.trim())
                .ok_or_else(|| format!("{text:?} is not a term such as a=b, a!=b, a in (b,c), a notin (b), a or !a"))
        };
        terms.map(read).collect::<Result<_, _>>().map(Self)
    }
}

fn term(text: &str) -> Option<(String, Test)> {
    if let Some(absent) = text.strip_prefix('!') {
        return Some((key(absent.trim_start())?, Test::Absent));
    }
    let (name, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let operator =
        ["==", "=", "!=", ">", "<", "in", "notin", ""].into_iter().find(|operator| rest.starts_with(operator))?;
    let operand = rest[operator.len()..].trim_start();
    let list = || operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect::<Option<Vec<_>>>();
    let condition = match operator {
        "==" | "=" => Test::In(vec![value(operand)?]),
        "!=" => Test::NotIn(vec![value(operand)?]),
        ">" => Test::Above(value(operand)?.parse().ok()?),
        "<" => Test::Below(value(operand)?.parse().ok()?),
        "in" => Test::In(list()?),
        "notin" => Test::NotIn(list()?),
        _ => operand.is_empty().then_some(Test::Present)?,
    };
    Some((key(name)?, condition))
}

fn key(text: &str) -> Option<String> {
    text.splitn(2, '/').all(is_name).then(|| text.to_owned())
}

fn value(text: &str) -> Option<String> {
    let text = text.trim();
    (text.is_empty() || is_name(text)).then(|| text.to_owned())
}

fn is_name(text: &str) -> bool {
    let is_joiner = |c: char| "-_.".contains(c);
    !text.is_empty()
        && text.trim_matches(is_joiner) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || is_joiner(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_term_picks_what_kubectl_picks() {
        let labels = [("team", "a"), ("example.com/tier", "3"), ("blank", "")];
        let labels = Labels::from_iter(labels);
        let picks = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        for text in [
            "",
            "team",
            "!owner",
            "team=a",
            "team == a",
            "team!=b",
            "owner!=a",
            "blank=",
            "blank in ()",
            "team in (b, a),example.com/tier notin(1,2)",
            "owner notin (a)",
            "example.com/tier>2, example.com/tier < 4",
        ] {
            assert!(picks(text), "{text}");
        }
        for text in [
            "owner",
            "! team",
            "team=b",
            "owner=",
            "team!=a",
            "team=a,owner",
            "team notin (a)",
            "team>0",
            "example.com/tier>3",
        ] {
            assert!(!picks(text), "{text}");
        }
    }

    #[test]
    fn a_malformed_selector_is_refused() {
        for text in [
            ",",
            "a,",
            "=a",
            "a b",
            "a=b c",
            "a=b=c",
            "!a=b",
            "a in b",
            "a in (b",
            "a in (b))",
            "a>b",
            "a/b/c",
            "a=*",
            "é",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
