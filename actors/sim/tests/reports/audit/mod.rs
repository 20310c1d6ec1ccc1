use jiff::SignedDuration;
use nodeward_core::{
    hash::legacy_profile_name,
    report::{
        Conclusion, Facts,
        audit::{Audit, FailPolicy, Severity, audit},
    },
    settings::Settings,
};
use serde_json::json;

use crate::{after, assert_says, fleet};

mod fail_policy;
mod pools;

async fn audited(facts: &Facts) -> Audit {
    audit(facts, &Settings::default(), &FailPolicy::default()).await
}

fn names(audit: &Audit) -> Vec<String> {
    audit.findings.iter().map(|finding| format!("{} {}", finding.id.id(), finding.resource)).collect()
}

/// Asserts that these steps lead to exactly these findings. Each is `id resource`, and words of its detail.
#[track_caller]
fn finds(steps: &str, expected: &[(&str, &str)]) {
    after(&format!("{}{steps}", fleet(2, "{}")), async |case| {
        let audit = audited(&case.facts).await;
        assert_eq!(names(&audit), expected.iter().map(|(finding, _)| *finding).collect::<Vec<_>>(), "{audit:#?}");
        for (finding, (_, words)) in audit.findings.iter().zip(expected) {
            assert_says(std::slice::from_ref(&finding.detail), words);
        }
        assert_eq!(
            audit.conclusion(),
            if expected.is_empty() { Conclusion::Clean } else { Conclusion::Found },
            "{audit:#?}"
        );
    });
}

#[test]
fn a_healthy_cluster_has_no_finding() {
    finds("", &[]);
}

#[test]
fn a_shadowed_image_can_never_win() {
    let gpu = "- cloud: {images: [{id: ami-gpu, name: gpu, architecture: x86_64, owners: [self], created: '2026-01-04T00:00:00Z'}]}";
    let class = |terms: &str| format!("{gpu}\n- classes: {{other: {{amiFamily: AL2023, amiSelectorTerms: {terms}}}}}");
    finds(
        &class("[{id: ami-x86-1}, {id: ami-gpu}, {id: ami-arm-1}]"),
        &[("shadowed-image ami-x86-1", "can never win: ami-gpu")],
    );
    finds(&class("[{name: al2023-x86-*}, {name: gpu}]"), &[("shadowed-image ami-x86-2", "can never win: ami-gpu")]);
    finds(&class("[{name: al2023-*}]"), &[]);
}

#[test]
fn groups_in_two_vpcs_are_shown_with_their_vpcs() {
    let steps = "- cloud: {securityGroups: [{id: sg-far, name: nodes, vpc: vpc-2}]}\n- classes: {other: {securityGroupSelectorTerms: [{name: nodes}]}}";
    finds(
        steps,
        &[(
            "mixed-vpcs EC2NodeClass/other",
            "vpc-1 has sg-nodes (nodes), subnet-a, subnet-b; vpc-2 has sg-far (nodes)",
        )],
    );
}

#[test]
fn only_a_profile_that_is_ours_and_unused_is_an_orphan() {
    let profile = |name: &str, path: &str, cluster: &str, created: &str| {
        let tags = format!("{{kubernetes.io/cluster/{cluster}: owned, karpenter.k8s.aws/ec2nodeclass: gone}}");
        format!(
            "- cloud: {{profiles: [{{name: {name}, path: {path}, created: '{created}T09:00:00Z', tags: {tags}}}]}}\n"
        )
    };
    let (ours, legacy) = ("/karpenter/us-west-2/demo/uid/", legacy_profile_name("demo", "us-west-2", "gone"));
    let steps = [
        profile("demo_1", ours, "demo", "2025-01-01"),
        profile(&legacy, "/", "demo", "2025-01-01"),
        profile("demo_young", ours, "demo", "2026-01-05"),
        profile("demo_3", "/", "demo", "2025-01-01"),
        profile("demo_4", ours, "other", "2025-01-01"),
        profile("demo_5", ours, "demo", "2025-01-01"),
        "- cloud: {instances: [{id: i-stray, profile: demo_5}]}".to_owned(),
    ];
    finds(
        &steps.concat(),
        &[("orphaned-profile demo_1", "2025-01-01"), (&format!("orphaned-profile {legacy}"), "legacy name")],
    );
}

#[test]
fn classes_that_cannot_launch_or_go_are_found() {
    finds("- classes: {other: {role: platform/node-a}}", &[("role-with-path EC2NodeClass/other", "platform/node-a")]);
    finds(
        "- classes: {other: {role: missing}}",
        &[("unready-class EC2NodeClass/other", "InstanceProfileReady is False")],
    );
    finds("- {stop: true, remove: [sg-nodes]}", &[("unready-class EC2NodeClass/default", "matches no security group")]);
}

#[test]
fn a_finalizer_is_stuck_only_after_a_while() {
    let steps = "- classes: {other: {}}\n- {at: 20s, stop: true}\n- delete: [NodePool/other, EC2NodeClass/other]";
    after(steps, async |case| {
        let mut facts = case.facts;
        facts.cluster.taken += SignedDuration::from_mins(14);
        assert_eq!(audited(&facts).await.conclusion(), Conclusion::Clean);
        facts.cluster.taken += SignedDuration::from_mins(1);
        let stuck = audited(&facts).await;
        assert_eq!(names(&stuck), ["stuck-finalizer EC2NodeClass/other"]);
        assert!(stuck.findings[0].detail.contains("karpenter.k8s.aws/termination"));
    });
}

#[test]
fn a_broken_class_is_critical_only_if_a_pool_uses_it() {
    let far =
        "- cloud: {securityGroups: [{id: sg-far, name: nodes, vpc: vpc-2}]}\n- alter: {subnet-a: {freeAddresses: 0}}";
    let broken =
        format!("{far}\n- classes: {{other: {{role: missing, securityGroupSelectorTerms: [{{name: nodes}}]}}}}");
    for (more, expected) in [
        ("", [Severity::Critical; 3]),
        ("- delete: [NodePool/other]", [Severity::Warning; 3]),
        // The full subnet is then one that a pool needs.
        (
            "- delete: [NodePool/other]\n- classes: {used: {}}",
            [Severity::Critical, Severity::Warning, Severity::Warning],
        ),
    ] {
        after(&format!("{broken}\n{more}"), async |case| {
            let found = audited(&case.facts).await.findings;
            assert_eq!(found.iter().map(|finding| finding.severity).collect::<Vec<_>>(), expected, "{found:#?}");
        });
    }
}

#[test]
fn a_group_that_was_taken_out_of_the_class_is_not_foreign() {
    let written =
        json!([{"time": "2026-01-05T09:00:20Z", "fieldsV1": {"f:spec": {"f:securityGroupSelectorTerms": {}}}}]);
    let with_old_group = "{securityGroupSelectorTerms: [{id: sg-nodes}, {id: sg-old}]}";
    let edited = format!(
        "- cloud: {{securityGroups: [{{id: sg-old, name: old, vpc: vpc-1}}]}}\n{}\
         - {{at: 20s, classes: {{default: {{securityGroupSelectorTerms: [{{id: sg-nodes}}]}}}}}}\n\
         - patch: {{EC2NodeClass/default: {{metadata: {{managedFields: {written}}}}}}}\n\
         - {{at: 30s, launch: [{{name: new}}]}}\n",
        fleet(2, with_old_group)
    );
    for (more, expected) in [
        ("", &[][..]),
        ("- alter: {i-new: {groups: [{id: sg-nodes}, {id: sg-old, name: old}]}}", &["foreign-security-group sg-old"]),
        ("- alter: {i-n-1: {groups: [{id: sg-nodes}, {id: sg-old}, {id: sg-0f}]}}", &["foreign-security-group sg-0f"]),
    ] {
        after(&format!("{edited}{more}"), async |case| {
            let audit = audited(&case.facts).await;
            assert_eq!(names(&audit), expected, "{audit:#?}");
            if expected.is_empty() {
                assert_says(&audit.notes, "sg-old is only on nodes from before the last edit of EC2NodeClass/default");
            }
        });
    }
}

#[test]
fn a_group_of_the_class_that_a_pool_has_left_is_not_foreign() {
    let steps = "- cloud: {securityGroups: [{id: sg-new, name: new, vpc: vpc-1}]}
- classes: {other: {securityGroupSelectorTerms: [{id: sg-new}]}}
- patch: {NodePool/default: {spec: {template: {spec: {nodeClassRef: {name: other}}}}}}";
    finds(steps, &[]);
}

#[test]
fn what_is_about_to_break_is_found() {
    finds("- alter: {subnet-a: {freeAddresses: 63}, subnet-b: {freeAddresses: 64}}", &[("low-subnet subnet-a", "63")]);
    let dates = "- alter: {ami-x86-1: {deprecatedAt: '2026-02-01T00:00:00Z'}, ami-arm-1: {deprecatedAt: '2026-03-01T00:00:00Z'}}";
    finds(dates, &[("deprecated-image ami-x86-1", "from 2026-02-01")]);
    let groups = "- alter: {i-n-1: {groups: [{id: sg-nodes}, {id: sg-0f, name: scanner}]}}";
    finds(groups, &[("foreign-security-group sg-0f", "scanner is on 1 node")]);
}

#[test]
fn idle_reservations_and_ending_blocks_are_found() {
    let reservation = |id: &str, rest: &str| {
        let common = "zone: us-west-2a, instanceType: p5.48xlarge, matchCriteria: targeted, owner: '1', state: active";
        format!("- cloud: {{reservations: [{{id: {id}, {common}, totalInstances: 2, {rest}}}]}}\n")
    };
    let steps = [
        reservation("cr-idle", "freeInstances: 2"),
        reservation("cr-ending", "type: capacity-block, end: '2026-01-05T11:30:00Z'"),
        reservation("cr-later", "type: capacity-block, end: '2026-01-09T11:30:00Z'"),
        "- classes: {default: {capacityReservationSelectorTerms: [{instanceMatchCriteria: targeted}]}}\n".to_owned(),
        "- {at: 20s, launch: [{name: held, reservation: cr-ending}]}".to_owned(),
    ];
    finds(
        &steps.concat(),
        &[
            ("ending-block cr-ending", "1 node in it must be drained from 2026-01-05T10:50:00Z"),
            ("idle-reservation cr-idle", "2 of 2 p5.48xlarge"),
        ],
    );
}
