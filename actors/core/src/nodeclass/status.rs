//! The status that a class should have, given what was found.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::resolution::{Found, Resolution};
use crate::model::{
    AMIS_READY, CAPACITY_RESERVATIONS_READY, Class, ClassStatus, Condition, Failure, FailureReason,
    INSTANCE_PROFILE_READY, PLACEMENT_GROUP_READY, ProfileName, READY, SECURITY_GROUPS_READY, SUBNETS_READY, Truth,
    VALIDATION_SUCCEEDED, listed,
};

const NEEDED_TO_LAUNCH: [&str; 4] = [AMIS_READY, INSTANCE_PROFILE_READY, SECURITY_GROUPS_READY, SUBNETS_READY];
const ALSO_NEEDED_FOR_READY: [&str; 3] = [CAPACITY_RESERVATIONS_READY, PLACEMENT_GROUP_READY, VALIDATION_SUCCEEDED];

/// A new status, and everything that is wrong with the class. Some APIs have no conditions to say it in.
pub struct Assessment {
    pub status: ClassStatus,
    pub failures: Vec<Failure>,
}

/// A step that failed keeps its part of the old status.
pub fn assess(class: &Class, found: &Resolution, profile: &Found<Option<ProfileName>>, now: Timestamp) -> Assessment {
    let mut status = class.status.clone();
    if let Ok(images) = &found.images {
        status.amis.clone_from(images);
    }
    if let Ok(reservations) = &found.reservations {
        status.capacity_reservations.clone_from(reservations);
    }
    if let Ok(subnets) = &found.subnets {
        status.subnets = subnets.iter().map(Into::into).collect();
    }
    if let Ok(groups) = &found.security_groups {
        status.security_groups = groups.iter().map(Into::into).collect();
    }
    if let Ok(name) = profile {
        status.instance_profile.clone_from(name);
    }

    let groups = if class.selectors.security_groups.is_empty() {
        None
    } else {
        failure_or_none_of(&found.security_groups, FailureReason::SecurityGroupsNotFound, "security group")
    };
    let steps = [
        (AMIS_READY, failure_or_none_of(&found.images, FailureReason::AmiNotFound, "AMI")),
        (CAPACITY_RESERVATIONS_READY, found.reservations.clone().err()),
        (PLACEMENT_GROUP_READY, found.placement_group.clone().err()),
        (SUBNETS_READY, failure_or_none_of(&found.subnets, FailureReason::SubnetsNotFound, "subnet")),
        (SECURITY_GROUPS_READY, groups),
        (INSTANCE_PROFILE_READY, profile.clone().err()),
    ];

    let mut conditions = Conditions { status, generation: class.meta.generation, now: crate::time::whole_seconds(now) };
    for (name, failure) in &steps {
        conditions.record(name, failure.as_ref());
    }
    let mut failures: Vec<Failure> = steps.into_iter().filter_map(|(_, failure)| failure).collect();
    let restricted = restricted_tag(class);
    conditions.validate(
        failures.iter().find(|failure| failure.reason == FailureReason::SelectorTooBroad),
        restricted.as_ref(),
    );
    conditions.set_ready();
    failures.extend(restricted);
    Assessment { status: conditions.status, failures }
}

fn failure_or_none_of<T>(found: &Found<Vec<T>>, reason: FailureReason, what: &str) -> Option<Failure> {
    match found {
        Ok(items) if items.is_empty() => Some(Failure::new(reason, format!("the selector matches no {what}"))),
        Ok(_) => None,
        Err(failure) => Some(failure.clone()),
    }
}

/// Karpenter finds its own resources by these tags, so a class may not set them.
fn restricted_tag(class: &Class) -> Option<Failure> {
    let restricted =
        ["karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass", "eks:eks-cluster-name"];
    let is_restricted = |key: &&String| restricted.contains(&key.as_str()) || key.starts_with("kubernetes.io/cluster/");
    let key = class.selectors.tags.keys().find(is_restricted)?;
    Some(Failure::new(FailureReason::TagValidationFailed, format!("the tag {key:?} is reserved for Karpenter")))
}

struct Conditions {
    status: ClassStatus,
    generation: i64,
    now: Timestamp,
}

impl Conditions {
    fn truth(&self, name: &str) -> Truth {
        self.status.condition(name).map_or(Truth::Unknown, |condition| condition.status)
    }

    fn set(&mut self, name: &str, status: Truth, reason: &str, message: &str) {
        let old = self.status.condition(name);
        let new = Condition {
            name: name.to_owned(),
            status,
            reason: reason.to_owned(),
            message: message.to_owned(),
            last_transition_time: old
                .filter(|old| old.status == status)
                .map_or(self.now, |old| old.last_transition_time),
            observed_generation: Some(self.generation),
            other: old.map(|old| old.other.clone()).unwrap_or_default(),
        };
        match self.status.conditions.iter_mut().find(|condition| condition.name == name) {
            Some(condition) => *condition = new,
            None => self.status.conditions.push(new),
        }
    }

    fn record(&mut self, name: &str, failure: Option<&Failure>) {
        match failure {
            None => self.set(name, Truth::True, name, ""),
            Some(failure) if failure.is_lasting() => {
                self.set(name, Truth::False, failure.reason.name(), &failure.message);
            }
            Some(failure) if self.truth(name) == Truth::Unknown => {
                self.set(name, Truth::Unknown, failure.reason.name(), &failure.message);
            }
            // The condition keeps its old `observedGeneration`, so an edited class does not turn Ready on old results.
            Some(_) => {}
        }
    }

    fn validate(&mut self, too_broad: Option<&Failure>, restricted_tag: Option<&Failure>) {
        let waiting = |truth| NEEDED_TO_LAUNCH.into_iter().filter(|name| self.truth(name) == truth).collect::<Vec<_>>();
        let blocked = [Truth::False, Truth::Unknown].into_iter().map(|truth| (truth, waiting(truth)));
        match (too_broad, blocked.into_iter().find(|(_, names)| !names.is_empty())) {
            (None, Some((truth, names))) => {
                let message = format!("waiting for {}", listed(names));
                self.set(VALIDATION_SUCCEEDED, truth, "DependenciesNotReady", &message);
            }
            _ => self.record(VALIDATION_SUCCEEDED, too_broad.or(restricted_tag)),
        }
    }

    fn set_ready(&mut self) {
        let names = NEEDED_TO_LAUNCH.into_iter().chain(ALSO_NEEDED_FOR_READY);
        let mut unhealthy: Vec<&Condition> = names
            .filter_map(|name| self.status.condition(name))
            .filter(|found| !found.holds_for(self.generation))
            .collect();
        if unhealthy.is_empty() {
            return self.record(READY, None);
        }
        unhealthy.sort_by_key(|condition| Reverse(condition.last_transition_time));
        let message = listed(unhealthy.iter().map(|condition| format!("{}={:?}", condition.name, condition.status)));
        if unhealthy.iter().any(|condition| condition.status == Truth::False && condition.is_from(self.generation)) {
            self.set(READY, Truth::False, "UnhealthyDependents", &message);
        } else {
            self.set(READY, Truth::Unknown, "ReconcilingDependents", &message);
        }
    }
}
