//! A NodeRollout's spec, less its pools.

use std::{fmt, time::Duration};

use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub approval: Option<Approval>,
    pub steps: Vec<Step>,
    pub halt: HaltPolicy,
    pub ignore: Ignore,
    pub images: Option<ImagePolicy>,
    pub edits: Option<EditPolicy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EditPolicy {
    pub deny_above: usize,
}

/// The ledger stores this too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ignore {
    /// Paths in a class or a pool, such as `spec.tags`.
    pub fields: Vec<String>,
    /// Ids, or patterns of names.
    pub security_groups: Vec<String>,
}

/// Less its classes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ImagePolicy {
    #[serde(deserialize_with = "duration")]
    pub minimum_age: Duration,
    /// Ids, and patterns for names.
    pub deny: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Approval {
    pub above: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Step {
    pub nodes: Share,
    #[serde(deserialize_with = "duration")]
    pub soak: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct HaltPolicy {
    #[serde(deserialize_with = "duration")]
    pub initialize_within: Duration,
    pub bad_nodes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Share {
    Nodes(usize),
    /// Of the nodes that drifted, rounded up.
    Percent(usize),
}

impl Default for Policy {
    fn default() -> Self {
        let step = |nodes, minutes| Step { nodes, soak: Duration::from_mins(minutes) };
        let steps = vec![step(Share::Nodes(1), 15), step(Share::Percent(25), 30)];
        Self {
            approval: None,
            steps,
            halt: HaltPolicy::default(),
            ignore: Ignore::default(),
            images: None,
            edits: None,
        }
    }
}

impl Default for HaltPolicy {
    fn default() -> Self {
        Self { initialize_within: Duration::from_mins(10), bad_nodes: 1 }
    }
}

impl Policy {
    /// How many new nodes a pool has once the step with this index is done. `None` for the rest, which follow the last.
    pub fn goal(&self, step: usize, drifted: usize) -> Option<usize> {
        self.steps.get(..=step)?.iter().map(|step| step.nodes.of(drifted)).max()
    }

    /// The rest soak for as long as the last step.
    pub fn soak(&self, step: usize) -> Duration {
        self.steps.get(step).or(self.steps.last()).map_or(Duration::ZERO, |step| step.soak)
    }
}

impl Share {
    fn of(self, drifted: usize) -> usize {
        match self {
            Self::Nodes(nodes) => nodes,
            Self::Percent(percent) => drifted.saturating_mul(percent).div_ceil(100).max(1),
        }
    }
}

impl TryFrom<Value> for Share {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let nodes = written.as_u64().and_then(|nodes| nodes.try_into().ok()).filter(|nodes| *nodes > 0);
        let percent = written.as_str().and_then(|text| text.strip_suffix('%')?.parse().ok());
        let share = nodes.map(Self::Nodes).or(percent.filter(|percent| (1..=100).contains(percent)).map(Self::Percent));
        share.ok_or_else(|| format!("{written} is neither a count above 0 nor a share from 1% to 100%"))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nodes(nodes) => write!(f, "{nodes}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(deserializer)?;
    humantime::parse_duration(&text)
        .map_err(|error| D::Error::custom(format!("{text:?} is not a duration such as 30s, 5m or 1h: {error}")))
}
