use nodeward_core::{
    report::{
        Conclusion::{Clean, Found, Incomplete},
        FullFacts,
        audit::{FullAudit, Gate, Severity, audit_in_full},
    },
    settings::Settings,
};

use super::{in_full, names};
use crate::{after, assert_says, fleet};

const FROZEN: &str = "- patch: {NodePool/default: {spec: {disruption: {budgets: [{nodes: '0'}]}}}}\n";
const LOW: &str = "- alter: {subnet-a: {freeAddresses: 1}, subnet-b: {freeAddresses: 1}}\n";

async fn gated(facts: &FullFacts, fail_on: Option<Severity>, ignore: &[&str]) -> FullAudit {
    let mut gate = Gate::default();
    (gate.fail_on, gate.ignore) = (fail_on, ignore.iter().map(|text| text.parse().unwrap()).collect());
    audit_in_full(facts, &Settings::default(), &gate).await
}

#[test]
fn only_what_is_grave_enough_and_not_ignored_fails() {
    after(&(fleet(1, "{}") + FROZEN + LOW), async |case| {
        let facts = &in_full(&case);
        let lenient = gated(facts, Some(Severity::Critical), &[]).await;
        assert_eq!((lenient.conclusion(), lenient.findings.len()), (Clean, 3));
        assert_eq!(gated(facts, Some(Severity::Warning), &[]).await.conclusion(), Found);

        let some = gated(facts, None, &["low-subnet:subnet-a", "frozen-pool:default", "mixed-vpcs:gone"]).await;
        assert_eq!((some.conclusion(), some.ignored.len()), (Found, 2));
        assert_eq!(names(&some), ["low-subnet subnet-b"]);
        assert_eq!(some.notes, ["--ignore mixed-vpcs:gone matches no finding"]);
        assert_eq!(gated(facts, None, &["low-subnet", "frozen-pool:NodePool/default"]).await.conclusion(), Clean);
    });
}

#[test]
fn a_check_that_could_not_run_passes_only_if_all_of_it_is_ignored() {
    after("- classes: {default: {}}", async |mut case| {
        case.facts.cluster.name.clear();
        let facts = &in_full(&case);
        assert_eq!(gated(facts, Some(Severity::Critical), &["orphaned-profile:a"]).await.conclusion(), Incomplete);
        let ignored = gated(facts, None, &["orphaned-profile"]).await;
        assert_eq!(ignored.conclusion(), Clean, "{ignored:#?}");
        assert_says(&ignored.notes, "orphaned-profile could not run, and is ignored");
    });
}

#[test]
fn an_older_snapshot_keeps_its_exit_code_and_says_what_it_cannot_tell() {
    after(&(fleet(1, "{}") + FROZEN), async |case| {
        let facts = &FullFacts::from(case.facts);
        let plain = gated(facts, None, &[]).await;
        assert_eq!((plain.conclusion(), plain.ignored.len()), (Clean, 1));
        assert_says(&plain.notes, "cannot tell a stuck finalizer");
        assert_eq!(gated(facts, Some(Severity::Warning), &[]).await.conclusion(), Found);
    });
}
