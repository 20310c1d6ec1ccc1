//! Going back to what ran well is fast.

use super::prelude::*;

fn finished_at(images: &[&str]) -> Cluster {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({}));
    for image in images {
        cluster.push(image);
        cluster.finish();
        cluster.run("10s");
    }
    cluster
}

#[test]
fn a_revert_needs_no_approval_soak_or_turn_and_its_first_replacement_must_be_healthy() {
    let mut cluster = Cluster::of(&[("web", 3), ("api", 3)], &json!({}));
    cluster.push("ami-2");
    cluster.finish();
    cluster.edit_rollout(&json!({"approval": {"above": 0}}));
    cluster.push("ami-1");
    cluster.assert_at(1, &["api-10", "web-7"]);
    assert_eq!((cluster.status().steps, cluster.said("3 nodes drifted, going back to what ran well")), (2, 2));
    assert!(cluster.status().pools.iter().all(|pool| pool.going_back));
    let first = cluster.replace_by("web-7", |cluster| cluster.launch("web"));
    cluster.run("30s");
    cluster.assert_at(1, &["api-10"]);
    cluster.initialize(&first);
    cluster.run("10s");
    cluster.assert_at(2, &["api-10", "web-8", "web-9"]);
    let (began, soaks) = (cluster.now, cluster.said("StepSoaked"));
    cluster.finish();
    assert!(cluster.now < after(began, span("3m")) && cluster.said("StepSoaked") == soaks);
}

#[test]
fn a_bad_replacement_halts_going_back_too() {
    let mut cluster = finished_at(&["ami-2"]);
    cluster.push("ami-1");
    let first = cluster.replace_by(&cluster.released()[0], |cluster| cluster.launch("web"));
    cluster.run("4m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![(&*first, Signal::NotRegistered)]));
}

#[test]
fn only_the_last_good_target_and_for_seven_days_the_one_before_it_are_fast() {
    for (image, wait, is_fast) in [("ami-2", "6d", true), ("ami-2", "7d", false), ("ami-1", "0s", false)] {
        let mut cluster = finished_at(&["ami-2", "ami-3"]);
        cluster.skip(wait);
        cluster.run("10s");
        assert_eq!(is_good(&cluster, "web", image), is_fast);
        cluster.push(image);
        assert_eq!(cluster.attempt().going_back, is_fast, "{image} after {wait}");
    }
}

#[test]
fn a_target_that_was_reverted_has_to_prove_itself_again() {
    let mut cluster = finished_at(&["ami-2", "ami-1"]);
    assert!(!is_good(&cluster, "web", "ami-2"));
    cluster.push("ami-2");
    assert!(!cluster.attempt().going_back);
}

#[test]
fn pinning_the_last_good_image_goes_back_even_with_a_new_subnet() {
    let (mut cluster, canary) = halted(&json!({}));
    cluster.edit_class(&json!({"spec": {"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-1"}]}}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.resolve_images(&["ami-1"]);
    cluster.run("30s");
    assert!(cluster.attempt().going_back && cluster.released() == [canary]);
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.run("30s");
    assert!(cluster.attempt().going_back);
}

#[test]
fn a_change_that_only_takes_something_away_is_not_going_back() {
    let narrow = json!({"template": {"spec": {"requirements": [{"key": "a", "operator": "DoesNotExist"}]}}});
    let edits: [&dyn Fn(&mut Cluster); 3] =
        [&|cluster| cluster.edit_pool("web", &narrow), &|cluster| cluster.resolve_images(&["ami-1"]), &|cluster| {
            cluster.resolve_subnets(&[("subnet-2", "a")]);
        }];
    for (index, edit) in edits.iter().enumerate() {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({"approval": {"above": 0}}));
        edit(&mut cluster);
        cluster.drifted_in_ec2.insert("web-1".to_owned());
        cluster.run("30s");
        assert_eq!(cluster.phase(), Phase::AwaitingApproval, "{index}");
    }
}

#[test]
fn a_revert_of_only_one_of_two_changes_is_not_going_back() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.push("ami-2");
    cluster.fail_canary();
    cluster.push("ami-1");
    assert!(!cluster.attempt().going_back);

    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.resolve_images(&["ami-2", "ami-arm-2"]);
    cluster.run("30s");
    cluster.scale_up_as("web", "arm64", "a");
    cluster.resolve_images(&["ami-1", "ami-arm-3"]);
    cluster.run("30s");
    assert!(!cluster.attempt().going_back);
}

#[test]
fn a_revert_whose_marks_come_late_is_still_fast() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    for group in ["sg-2", "sg-1"] {
        cluster.edit_class(&json!({"status": {"securityGroups": [{"id": group}]}}));
        cluster.run("30s");
    }
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    assert!(cluster.attempt().going_back && cluster.attempt().total == 1);
    cluster.finish();
    cluster.run("6m");
    cluster.drifted_in_ec2.insert("web-2".to_owned());
    cluster.run("30s");
    assert!(!cluster.attempt().going_back);
}

#[test]
fn a_target_that_no_node_proved_is_never_the_last_good_one() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    for images in [["ami-2", "ami-arm-1"], ["ami-3", "ami-arm-2"], ["ami-4", "ami-arm-2"]] {
        cluster.resolve_images(&images);
        cluster.run("30s");
    }
    cluster.scale_up("web");
    cluster.push("ami-1");
    assert!(cluster.attempt().going_back);
}

#[test]
fn going_back_is_not_over_while_a_bad_node_is_blocked() {
    let (mut cluster, canary) = halted(&json!({}));
    cluster.protect(&canary, true);
    cluster.push("ami-1");
    cluster.run("10m");
    cluster.assert_waits(Reason::BlockedNodes, &canary);
    assert_eq!((cluster.bad().len(), &cluster.status().blocked[0].claim), (1, &canary));

    let (mut cluster, canary) = soaking(&json!({}));
    cluster.protect(&canary, true);
    cluster.push("ami-1");
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Progressing);
    cluster.run("90s");
    assert_eq!((cluster.phase(), cluster.released()), (Phase::Idle, vec![canary]));
}
