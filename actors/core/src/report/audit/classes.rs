//! Classes that cannot launch nodes, cannot be deleted, or are written in a way that Karpenter mishandles.

use std::time::Duration;

use super::{Audit, Check, Severity};
use crate::{
    model::{Class, FailureReason, INSTANCE_PROFILE_READY, ProfileSource, READY, Role, Truth},
    report::{
        Facts, counted,
        evaluator::{Evaluator, ResolvedClass, is_failed_read},
        identities::Identities,
    },
    time,
};

/// Karpenter looks at a waiting class again every 10 minutes.
const STUCK_AFTER: Duration = Duration::from_mins(15);

/// No launch fails for a class that no pool uses.
pub fn severity_if_broken(class: &Class, facts: &Facts) -> Severity {
    let view = &facts.view;
    let may_be_used = view.pools.values().any(|pool| pool.class.as_ref() == Some(&class.meta.key))
        || view.unreadable.keys().any(|key| key.kind.role() == Role::Pool);
    if may_be_used { Severity::Critical } else { Severity::Warning }
}

pub fn check(
    ResolvedClass { class, found }: &ResolvedClass,
    if_broken: Severity,
    identities: &Identities,
    facts: &Facts,
    evaluator: &Evaluator<'_>,
    audit: &mut Audit,
) {
    let key = &class.meta.key;
    if class.meta.deleting {
        return check_finalizer(class, facts, audit);
    }
    if let ProfileSource::Role(role) = &class.selectors.profile
        && role.contains('/')
    {
        let detail =
            format!("the role is {role}; Karpenter never finds that name on a profile, and keeps making new ones");
        let fix = "Write the role's name without its path. That drifts the class's nodes, so plan it first.";
        audit.report(Check::RoleWithPath, Severity::Warning, key, detail, fix);
    }

    let mut problems = Vec::new();
    for failure in evaluator.failures(class, found) {
        if is_failed_read(&failure) {
            audit.skip(&[Check::UnreadyClass], &failure);
        } else {
            problems.push(failure.message);
        }
    }
    let mut missing = identities.missing.get(key);
    if problems.is_empty() {
        problems = published_problems(class);
        // A managing resolver may have said so already.
        missing.take_if(|_| publishes_missing_role(class));
    }
    problems.extend(missing.map(|identity| format!("IAM has no {identity}")));
    if !problems.is_empty() {
        let fix = "Correct the class or what it selects; until then it launches no node.";
        audit.report(Check::UnreadyClass, if_broken, key, problems.join("; "), fix);
    }
}

fn publishes_missing_role(class: &Class) -> bool {
    let condition = class.status.condition(INSTANCE_PROFILE_READY);
    condition.is_some_and(|it| it.is_from(class.meta.generation) && it.reason == FailureReason::RoleNotFound.name())
}

fn published_problems(class: &Class) -> Vec<String> {
    let generation = class.meta.generation;
    match class.status.condition(READY) {
        Some(ready) if ready.holds_for(generation) => Vec::new(),
        Some(ready) if ready.status == Truth::True => vec!["its status is from before its last edit".to_owned()],
        Some(ready) => {
            let failing =
                class.status.conditions.iter().filter(|found| found.status != Truth::True && found.name != READY);
            let failing: Vec<_> = failing.collect();
            let shown = if failing.is_empty() { vec![ready] } else { failing };
            let describe = |found: &crate::model::Condition| {
                let why = if found.message.is_empty() { &found.reason } else { &found.message };
                format!("{} is {:?}: {why}", found.name, found.status)
            };
            shown.into_iter().map(describe).collect()
        }
        None if class.features.dated_status || class.status.subnets.is_empty() => {
            vec!["no controller has resolved it".to_owned()]
        }
        None => Vec::new(),
    }
}

fn check_finalizer(class: &Class, facts: &Facts, audit: &mut Audit) {
    if class.deleting_since.is_some_and(|since| facts.cluster.taken < time::after(since, STUCK_AFTER)) {
        return;
    }
    let (detail, fix) = match facts.view.claims_of(&class.meta.key).count() {
        0 => (
            format!(
                "it is being deleted and no claim uses it, yet {} holds it",
                crate::model::listed(&class.finalizers)
            ),
            "See its Events for the call that fails, often an IAM one, and allow that call.",
        ),
        claims => (
            format!("it is being deleted, and waits for {}", counted(claims, "claim")),
            "Point their pools at another class, or delete the claims.",
        ),
    };
    audit.report(Check::StuckFinalizer, Severity::Warning, &class.meta.key, detail, fix);
}
