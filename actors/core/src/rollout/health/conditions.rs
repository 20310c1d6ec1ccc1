//! The conditions of a Node that Karpenter's repair policies count as broken. The node monitoring agent sets them.

use jiff::Timestamp;

use super::{Evidence, Health, Reading};
use crate::{api::Signal, model::wire::Node, rollout::wait::Wait, time::spoken};

const REPAIRED_WHEN_FALSE: [&str; 5] =
    ["AcceleratedHardwareReady", "ContainerRuntimeReady", "KernelReady", "NetworkingReady", "StorageReady"];

/// Each with the time since which it has been False.
pub fn broken_conditions(node: &Node) -> impl Iterator<Item = (String, Timestamp)> {
    let watched = node.status.conditions.iter().filter(|it| REPAIRED_WHEN_FALSE.contains(&it.r#type.as_str()));
    let broken = watched.filter(|condition| condition.status == "False");
    broken.map(|condition| (condition.r#type.clone(), condition.last_transition_time.unwrap_or(Timestamp::MAX)))
}

pub(super) fn check(evidence: &Evidence<'_>, reading: &Reading) -> Health {
    let new = reading.broken_conditions.iter().filter(|(name, _)| !(evidence.is_usual)(name));
    Health::worst(new.map(|(name, since)| {
        if evidence.clock.lasted(*since, reading.at) >= evidence.timeout {
            Health::Failed(Signal::NodeUnhealthy, format!("it has had {name}=False for {}", spoken(evidence.timeout)))
        } else {
            Health::Failing(Wait::NodeUnhealthy(format!("{name} to be True on {}", evidence.node())))
        }
    }))
}
