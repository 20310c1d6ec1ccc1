use nodeward_core::{
    report::{
        Conclusion::{Clean, Found, Incomplete},
        Facts,
        audit::{Audit, FailPolicy, Severity, audit},
    },
    settings::Settings,
};

use super::names;
use crate::{after, assert_says, fleet};

const FROZEN: &str = "- patch: {NodePool/default: {spec: {disruption: {budgets: [{nodes: '0'}]}}}}\n";
const LOW: &str = "- alter: {subnet-a: {freeAddresses: 1}, subnet-b: {freeAddresses: 1}}\n";

async fn audited_with(facts: &Facts, fail_on: Option<Severity>, ignore: &[&str]) -> Audit {
    let policy = FailPolicy { fail_on, ignore: ignore.iter().map(|text| text.parse().unwrap()).collect() };
    audit(facts, &Settings::default(), &policy).await
}

#[test]
fn only_what_is_grave_enough_and_not_ignored_fails() {
    after(&(fleet(1, "{}") + FROZEN + LOW), async |case| {
        let facts = &case.facts;
        let lenient = audited_with(facts, Some(Severity::Critical), &[]).await;
        assert_eq!((lenient.conclusion(), lenient.findings.len()), (Clean, 3));
        assert_eq!(audited_with(facts, Some(Severity::Warning), &[]).await.conclusion(), Found);

        let some = audited_with(facts, None, &["low-subnet:subnet-a", "frozen-pool:default", "mixed-vpcs:gone"]).await;
        assert_eq!((some.conclusion(), some.ignored.len()), (Found, 2));
        assert_eq!(names(&some), ["low-subnet subnet-b"]);
        assert_eq!(some.notes, ["--ignore mixed-vpcs:gone matches no finding"]);
        assert_eq!(
            audited_with(facts, None, &["low-subnet", "frozen-pool:NodePool/default"]).await.conclusion(),
            Clean
        );
    });
}

#[test]
fn a_check_that_could_not_run_passes_only_if_all_of_it_is_ignored() {
    after("- classes: {default: {}}", async |mut case| {
        case.facts.cluster.name.clear();
        let facts = &case.facts;
        assert_eq!(
            audited_with(facts, Some(Severity::Critical), &["orphaned-profile:a"]).await.conclusion(),
            Incomplete
        );
        let ignored = audited_with(facts, None, &["orphaned-profile"]).await;
        assert_eq!(ignored.conclusion(), Clean, "{ignored:#?}");
        assert_says(&ignored.notes, "orphaned-profile could not run, and is ignored");
    });
}
