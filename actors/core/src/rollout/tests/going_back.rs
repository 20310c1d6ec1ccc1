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
fn pinning_the_last_good_image_goes_back_even_if_a_subnet_has_come_meanwhile() {
    let (mut cluster, canary) = halted(&json!({}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.run("10s");
    cluster.edit_class(&json!({"spec": {"amiFamily": "AL2023", "amiSelectorTerms": [{"id": "ami-1"}]}}));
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
    let (mut cluster, mut launched) = (Cluster::of(&[("web", 2)], &json!({})), Vec::new());
    for group in ["sg-2", "sg-1"] {
        cluster.edit_class(&json!({"status": {"securityGroups": [{"id": group}]}}));
        cluster.run("30s");
        launched.push(cluster.scale_up("web"));
    }
    cluster.drifted_in_ec2.insert(launched.remove(0));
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

#[test]
fn a_revert_that_brings_a_new_subnet_is_not_going_back() {
    for mut cluster in [halted(&json!({})).0, finished_at(&["ami-2"])] {
        cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
        cluster.resolve_images(&["ami-1"]);
        cluster.run("10s");
        cluster.push("ami-1");
        assert!(!cluster.attempt().going_back);
    }
}

#[test]
fn nodes_that_fail_after_the_end_are_bad_once_their_change_is_reverted_or_fixed() {
    for (image, wait) in [("ami-1", "0s"), ("ami-3", "20m")] {
        let mut cluster = finished_at(&["ami-2"]);
        for node in ["web-4", "web-5", "web-6"] {
            cluster.crash("web", node);
        }
        cluster.skip(wait);
        cluster.run("10s");
        cluster.push(image);
        assert_eq!((cluster.said("it is of an earlier target"), is_good(&cluster, "web", "ami-2")), (3, false));
    }
}

#[test]
fn a_workload_that_has_run_nowhere_does_not_hold_up_going_back() {
    let mut cluster = finished_at(&["ami-2"]);
    cluster.push("ami-1");
    let first = cluster.replace();
    cluster.crash("preview", &first);
    cluster.run("30s");
    assert_eq!((cluster.status().step, cluster.released().len()), (2, 2));
}

#[test]
fn a_failing_node_that_was_on_trial_by_its_date_is_bad_after_the_revert() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster
        .edit_pool("web", &json!({"template": {"spec": {"requirements": [{"key": "a", "operator": "DoesNotExist"}]}}}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    let canary = cluster.replace();
    cluster.edit_pool("web", &json!({"template": {"spec": {"requirements": null}}}));
    cluster.drifted_in_ec2.insert(canary.clone());
    cluster.run("10s");
    cluster.crash("web", &canary);
    cluster.run("30s");
    assert_eq!((cluster.attempt().going_back, cluster.bad()), (true, vec![(&*canary, Signal::PodCrashLooping)]));
}

#[test]
fn the_last_good_image_under_other_requirements_groups_or_subnets_is_no_revert() {
    let edits: [fn(&mut Cluster); 3] = [
        |cluster| {
            cluster.edit_pool(
                "web",
                &json!({"template": {"spec": {"requirements": [{"key": "a", "operator": "DoesNotExist"}]}}}),
            );
        },
        |cluster| cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}})),
        |cluster| cluster.resolve_subnets(&[("subnet-1", "a")]),
    ];
    for (index, edit) in edits.iter().enumerate() {
        let mut cluster = Cluster::unmanaged(&[("web", 1)]);
        cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b")]);
        cluster.add_rollout("prod", &json!({"pools": ["web"]}));
        cluster.run("20s");
        cluster.push("ami-2");
        edit(&mut cluster);
        cluster.push("ami-1");
        assert!(!cluster.attempt().going_back, "{index}");
    }
}

#[test]
fn an_empty_pool_neither_goes_back_to_an_untried_image_nor_takes_an_untried_target_as_good() {
    let mut cluster = Cluster::of(&[("web", 0)], &json!({}));
    let last_good = cluster.record("web").verdicts.last_good.clone();
    for image in ["ami-2", "ami-3"] {
        cluster.edit_pool(
            "web",
            &json!({"template": {"spec": {"requirements": [{"key": image, "operator": "DoesNotExist"}]}}}),
        );
        cluster.resolve_images(&[image]);
        cluster.run("30s");
    }
    cluster.edit_pool("web", &json!({"template": {"spec": {"requirements": null}}}));
    cluster.run("30s");
    assert!(!cluster.attempt().going_back);
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"new": "1"}}}}));
    cluster.push("ami-1");
    assert_eq!(cluster.record("web").verdicts.last_good, last_good);
}

#[test]
fn going_back_proves_no_new_subnet() {
    let mut cluster = finished_at(&["ami-2"]);
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.run("10s");
    cluster.push("ami-1");
    cluster.replace();
    cluster.run("10s");
    assert_eq!(cluster.released().len(), 2);
    (0..2).for_each(|_| drop(cluster.replace()));
    for (length, is_good) in [("1m", false), ("3m", true)] {
        cluster.run(length);
        assert_eq!(cluster.record("web").verdicts.good.contains(&Part::Subnet("subnet-2".into())), is_good);
    }
}

#[test]
fn a_revert_that_leaves_the_old_nodes_drifted_is_not_going_back() {
    for (still_drifted, is_fast) in [(&["web-2"][..], true), (&["web-2", "web-3"], false)] {
        let (mut cluster, _) = halted(&json!({}));
        cluster.drifted_in_ec2.extend(still_drifted.iter().map(ToString::to_string));
        cluster.push("ami-1");
        assert_eq!(cluster.attempt().going_back, is_fast);
    }
}

#[test]
fn marks_belong_to_a_revert_if_they_come_within_six_minutes() {
    for (delay, is_fast) in [("359s", true), ("6m", false)] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
        cluster.run("30s");
        let node = cluster.scale_up("web");
        cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-1"}]}}));
        cluster.run("30s");
        let old_until = cluster.latest_run().old_until;
        cluster.drifted_in_ec2.insert(node);
        cluster.pass_at(after(cluster.attempt().since, span(delay)));
        cluster.run("30s");
        let is_same_change = cluster.latest_run().old_until == old_until;
        assert_eq!((cluster.status().pools[0].going_back, is_same_change), (is_fast, is_fast), "{delay}");
    }
}

#[test]
fn an_edit_that_takes_nothing_back_is_not_going_back_even_if_only_new_nodes_have_drifted() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    let canary = cluster.replace();
    cluster.drifted_in_ec2.insert(canary);
    cluster.edit_class(&json!({"spec": {"subnetSelectorTerms": [{"id": "subnet-1"}]}}));
    cluster.run("30s");
    assert_eq!((cluster.phase(), cluster.status().pools[0].going_back), (Phase::Progressing, false));
}

#[test]
fn a_target_that_young_nodes_had_already_drifted_from_when_the_pool_opted_in_is_not_gone_back_to() {
    let mut cluster = Cluster::unmanaged(&[("web", 0)]);
    let node = cluster.scale_up("web");
    cluster.drifted_in_ec2.insert(node);
    cluster.skip("10m");
    cluster.add_rollout("prod", &json!({"pools": ["web"]}));
    cluster.run("30s");
    cluster.push("ami-2");
    cluster.push("ami-1");
    assert_eq!((cluster.phase(), cluster.status().pools[0].going_back), (Phase::Progressing, false));
}

#[test]
fn a_later_node_with_an_untried_image_does_not_slow_going_back_down() {
    let mut cluster = finished_at(&["ami-2"]);
    cluster.resolve_images(&["ami-1", "ami-arm-2"]);
    cluster.run("30s");
    cluster.replace();
    cluster.run("10s");
    let arm = cluster.scale_up_as("web", "arm64", "a");
    cluster.drifted_in_ec2.insert(arm);
    cluster.run("1m");
    cluster.assert_at(2, &["web-5", "web-6", "web-8"]);
}

#[test]
fn the_replacement_of_a_node_that_was_blocked_while_going_back_needs_no_soak() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.protect(&canary, true);
    cluster.push("ami-1");
    cluster.finish();
    cluster.protect(&canary, false);
    cluster.replace();
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.status().counts.new), (Phase::Idle, 0));
}

#[test]
fn going_back_goes_on_although_the_pods_of_its_nodes_all_find_room_on_others() {
    let mut cluster = Cluster::of(&[("web", 1)], &json!({}));
    cluster.push("ami-2");
    (0..5).for_each(|_| drop(cluster.scale_up("web")));
    cluster.run("10s");
    cluster.push("ami-1");
    while let Some(node) = cluster.released().pop() {
        cluster.replace_by(&node, |_| ());
        cluster.run("10s");
    }
    assert_eq!((cluster.phase(), &*cluster.status().progress), (Phase::Idle, "5/5"));
}
