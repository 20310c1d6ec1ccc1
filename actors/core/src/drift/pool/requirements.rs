//! A pool's requirements, merged key by key and tested against a claim's labels.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::Arc,
};

use serde::Deserialize;
use serde_json::Value;

use super::PoolCause;
use crate::model::{Labels, interned, labels, labels::ZONE};

/// Older names of a label, and the name that Karpenter reads each as.
const ALIASES: [(&str, &str); 6] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("topology.ebs.csi.aws.com/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("beta.kubernetes.io/arch", labels::ARCH),
    ("beta.kubernetes.io/os", labels::OS),
    ("beta.kubernetes.io/instance-type", labels::INSTANCE_TYPE),
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    key: String,
    operator: Operator,
    #[serde(default)]
    values: Vec<String>,
    min_values: Option<u64>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Gte,
    Lt,
    Lte,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirements(BTreeMap<Arc<str>, Demand>);

/// All that is asked of one key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Demand {
    /// `None` is any value.
    allowed: Option<BTreeSet<String>>,
    excluded: BTreeSet<String>,
    /// Wide enough for one past either end of a label's range.
    bounds: Option<RangeInclusive<i128>>,
    wording: Arc<str>,
}

impl Requirements {
    /// Reads a pool's `spec.template.spec.requirements`.
    pub fn of(list: &Value) -> Result<Self, String> {
        let list: Option<Vec<Written>> =
            serde_path_to_error::deserialize(list).map_err(|error| crate::text::in_plain_words(&error.to_string()))?;
        let mut demands: BTreeMap<Arc<str>, Demand> = BTreeMap::new();
        for written in list.unwrap_or_default() {
            let key = ALIASES.iter().find(|(alias, _)| *alias == written.key).map_or(&*written.key, |(_, key)| key);
            demands.entry(key.into()).or_default().add(&written)?;
        }
        Ok(Self(demands))
    }

    /// Each key, and what is asked of it in words.
    pub fn wordings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, demand)| (&**key, &*demand.wording))
    }

    pub fn unmet_by(&self, labels: &Labels) -> impl Iterator<Item = PoolCause> {
        self.0.iter().filter_map(|(key, demand)| {
            let label = label(labels, key);
            let is_met = label.map_or_else(|| demand.admits_absence(), |value| demand.admits(value));
            (!is_met).then(|| PoolCause::Requirement {
                key: key.clone(),
                wanted: demand.wording.clone(),
                label: label.map(interned),
            })
        })
    }
}

/// Aliases that differ leave the key with no value.
fn label<'a>(labels: &'a Labels, key: &str) -> Option<&'a str> {
    let aliases = ALIASES.iter().filter(|(_, name)| *name == key).map(|(alias, _)| *alias);
    let mut values = aliases.chain([key]).filter_map(|name| labels.get(name));
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

impl Demand {
    fn add(&mut self, written: &Written) -> Result<(), String> {
        let (least, most) = (i128::from(i64::MIN), i128::from(i64::MAX));
        match written.operator {
            Operator::In => {
                let values = written.values.iter();
                let kept = values.filter(|value| self.allowed.as_ref().is_none_or(|allowed| allowed.contains(*value)));
                self.allowed = Some(kept.cloned().collect());
            }
            Operator::DoesNotExist => self.allowed = Some(BTreeSet::new()),
            Operator::NotIn => self.excluded.extend(written.values.iter().cloned()),
            Operator::Exists => {}
            Operator::Gt => self.tighten(written.bound()? + 1, most),
            Operator::Gte => self.tighten(written.bound()?, most),
            Operator::Lt => self.tighten(least, written.bound()? - 1),
            Operator::Lte => self.tighten(least, written.bound()?),
        }
        let joint = if self.wording.is_empty() { "" } else { " and " };
        self.wording = format!("{}{joint}{}", self.wording, written.wording()).into();
        Ok(())
    }

    fn tighten(&mut self, least: i128, most: i128) {
        let old = self.bounds.take().unwrap_or(least..=most);
        self.bounds = Some(least.max(*old.start())..=most.min(*old.end()));
    }

    fn is_in_bounds(&self, value: &str) -> bool {
        self.bounds.as_ref().is_none_or(|bounds| integer(value).is_some_and(|number| bounds.contains(&number)))
    }

    fn admits(&self, value: &str) -> bool {
        self.allowed.as_ref().is_none_or(|allowed| allowed.contains(value))
            && !self.excluded.contains(value)
            && self.is_in_bounds(value)
    }

    /// Karpenter lets a label be missing if the merged demand reads as `DoesNotExist` or as `NotIn`.
    fn admits_absence(&self) -> bool {
        match &self.allowed {
            Some(allowed) => !allowed.iter().any(|value| self.admits(value)),
            None => {
                self.bounds.as_ref().is_some_and(RangeInclusive::is_empty)
                    || self.excluded.iter().any(|value| self.is_in_bounds(value))
            }
        }
    }
}

impl Written {
    fn bound(&self) -> Result<i128, String> {
        let bound = self.values.first().and_then(|value| integer(value));
        bound.ok_or_else(|| format!("{} {} needs a whole number", self.key, self.wording()))
    }

    fn wording(&self) -> String {
        let (operator, values) = (self.operator, self.values.join(", "));
        let least = self.min_values.map(|least| format!(" (minValues {least})")).unwrap_or_default();
        match operator {
            Operator::In | Operator::NotIn => format!("{operator:?} [{values}]{least}"),
            Operator::Exists | Operator::DoesNotExist => format!("{operator:?}{least}"),
            Operator::Gt | Operator::Gte | Operator::Lt | Operator::Lte => format!("{operator:?} {values}{least}"),
        }
    }
}

fn integer(text: &str) -> Option<i128> {
    text.parse::<i64>().ok().map(i128::from)
}
