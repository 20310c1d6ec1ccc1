//! What halts a rollout, and what lifts a halt.

use super::prelude::*;

#[test]
fn a_halt_takes_releases_back_and_outlasts_a_restart_and_the_bad_node() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 3, "soak": "2m"}]}));
    let canary = cluster.fail_canary();
    assert_eq!((cluster.phase(), cluster.released().len()), (Phase::Halted, 0));
    cluster.assert_waits(Reason::Halted, "a fix, a revert, or `nodeward rollout resume prod`");
    assert_eq!(
        (cluster.status().counts.new, cluster.said("BadNode: web: web-5 is bad"), cluster.said("Halted")),
        (0, 1, 1)
    );
    assert_eq!(cluster.reads_in("1m", "node"), 2);
    cluster.remove(&canary);
    cluster.restart();
    cluster.skip("3h");
    cluster.run("1m");
    assert_eq!(
        (cluster.phase(), cluster.bad(), cluster.status().stalled()),
        (Phase::Halted, vec![("web-5", Signal::PodCrashLooping)], None)
    );
}

#[test]
fn subnets_and_groups_outside_the_bad_set_lift_no_halt() {
    let (mut cluster, _) = halted(&json!({}));
    let stop = cluster.status().stop.clone();
    cluster.resolve_subnets(&[("subnet-2", "a")]);
    cluster.run("30s");
    cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
    cluster.run("30s");
    assert_eq!((cluster.phase(), &cluster.status().stop, cluster.said("HaltLifted")), (Phase::Halted, &stop, 0));
}

#[test]
fn a_failing_canary_still_counts_after_its_groups_have_drifted() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.set_pod("web", &canary, &json!({"status": {"conditions": ready(false, cluster.now)}}));
    cluster.run("1m");
    cluster.edit_class(&json!({"status": {"securityGroups": [{"id": "sg-2"}]}}));
    cluster.drifted_in_ec2.insert(canary);
    cluster.run("2m");
    cluster.assert_at(1, &NONE);
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn another_image_lifts_a_halt_and_the_bad_node_goes_first() {
    let (mut cluster, canary) = halted(&json!({}));
    cluster.push("ami-3");
    cluster.assert_at(1, &[&canary]);
    assert_eq!((cluster.said("HaltLifted"), cluster.bad()), (1, vec![("web-5", Signal::PodCrashLooping)]));
    cluster.push("ami-2");
    assert_eq!((cluster.phase(), cluster.said("it is back at a target that was halted")), (Phase::Halted, 1));
}

#[test]
fn a_persons_edit_lifts_a_halt_although_the_bad_image_stays() {
    let (mut cluster, canary) = halted(&json!({}));
    cluster.edit_pool("web", &json!({"template": {"metadata": {"labels": {"fix": "1"}}}}));
    cluster.run("1m");
    cluster.assert_at(1, &[&canary]);

    let (mut cluster, canary) = halted(&json!({}));
    cluster.edit_class(&json!({"spec": {"subnetSelectorTerms": [{"id": "subnet-1"}]}}));
    cluster.drifted_in_ec2.insert(canary.clone());
    cluster.run("1m");
    cluster.assert_at(1, &[&canary]);
}

#[test]
fn an_edit_that_leaves_the_bad_node_current_halts_again_unless_it_has_recovered() {
    for (has_recovered, phase) in [(false, Phase::Halted), (true, Phase::Progressing)] {
        let (mut cluster, canary) = halted(&json!({}));
        if has_recovered {
            cluster.set_pod("web", &canary, &json!({}));
            cluster.run("30s");
        }
        cluster.edit_class(&json!({"spec": {"subnetSelectorTerms": [{"id": "subnet-1"}]}}));
        cluster.run("1m");
        assert_eq!((cluster.phase(), cluster.said("HaltLifted"), cluster.bad().is_empty()), (phase, 1, has_recovered));
    }
}

#[test]
fn a_node_of_an_earlier_target_gets_its_verdict_and_halts_nothing() {
    let mut cluster = Cluster::rolling(&json!({"steps": [{"nodes": 2, "soak": "1h"}]}));
    let [healthy, failing] = [(); 2].map(|()| cluster.replace());
    cluster.set_pod("web", &failing, &json!({"status": {"conditions": ready(false, before(cluster.now, span("2m")))}}));
    cluster.edit_rollout(&long_soak());
    cluster.push("ami-3");
    cluster.assert_at(1, &[&failing]);
    cluster.begin(&failing);
    cluster.run("2m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![(&*failing, Signal::PodNotReady)]));
    assert_eq!(cluster.said("it is of an earlier target"), 1);
    cluster.edit_rollout(&json!({"steps": [{"nodes": 2, "soak": "1h"}]}));
    cluster.run("10s");
    cluster.assert_at(1, &[&healthy, &failing]);
}

#[test]
fn a_resume_forgives_the_bad_node_and_not_the_next() {
    let (mut cluster, _) = halted(&json!({}));
    cluster.resume();
    cluster.run("140s");
    cluster.assert_at(2, &["web-2"]);
    assert_eq!((cluster.bad(), cluster.said("Resumed: resumed, forgiving web-5")), (vec![], 1));
    cluster.fail_canary();
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Halted, vec![("web-6", Signal::PodCrashLooping)]));
}

#[test]
fn bad_nodes_that_are_tolerated_make_room_and_no_longer_count_after_the_end() {
    let mut cluster = Cluster::rolling(&json!({"halt": {"badNodes": 2}}));
    cluster.fail_canary();
    cluster.assert_at(1, &["web-2"]);
    cluster.finish();
    assert_eq!(cluster.bad(), [("web-5", Signal::PodCrashLooping)]);
    cluster.edit_rollout(&json!({"halt": {"badNodes": 1}}));
    cluster.run("1m");
    assert_eq!(cluster.phase(), Phase::Idle);

    let mut cluster = Cluster::rolling(&json!({"halt": {"badNodes": 2}}));
    (0..2).for_each(|_| drop(cluster.fail_canary()));
    assert_eq!((cluster.phase(), cluster.bad().len()), (Phase::Halted, 2));
}

#[test]
fn fewer_bad_nodes_halt_when_none_is_healthy_and_no_other_can_go() {
    let stuck: [fn(&mut Cluster); 3] = [
        |cluster| cluster.use_up_pdb("web"),
        |cluster| cluster.set_budget("web", "0"),
        |cluster| ["web-2", "web-3", "web-4"].iter().for_each(|node| cluster.remove(node)),
    ];
    for (index, block) in stuck.iter().enumerate() {
        for (has_healthy_node, phase) in [(false, Phase::Halted), (true, Phase::Progressing)] {
            let (mut cluster, canary) =
                soaking(&json!({"halt": {"badNodes": 3}, "steps": [{"nodes": 1, "soak": "1h"}]}));
            cluster.crash("web", &canary);
            block(&mut cluster);
            (0..usize::from(has_healthy_node)).for_each(|_| drop(cluster.scale_up("web")));
            cluster.run("3m");
            assert_eq!(cluster.phase(), phase, "{index}");
        }
    }
}

#[test]
fn the_bad_set_is_what_the_bad_nodes_have_in_common() {
    let mut cluster = Cluster::of(&[("web", 3)], &json!({"halt": {"badNodes": 2}}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "b")]);
    cluster.push("ami-2");
    for zone in ["b", "a"] {
        let node = cluster.scale_up_as("web", "amd64", zone);
        cluster.crash("web", &node);
    }
    cluster.run("10s");
    assert_eq!(
        cluster.record("web").halt().unwrap().parts.iter().map(|part| part.image().is_some()).collect::<Vec<_>>(),
        [true]
    );
}

#[test]
fn nodes_are_judged_during_a_pause_and_a_wait_for_approval() {
    for is_paused in [true, false] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({"approval": {"above": 0}}));
        cluster.rollouts[0].metadata.annotations.pause = is_paused.then(String::new);
        cluster.push("ami-2");
        let scale_up = cluster.scale_up("web");
        cluster.run("10s");
        cluster.crash("web", &scale_up);
        cluster.run("30s");
        assert_eq!(cluster.phase(), Phase::Halted);
    }
}

#[test]
fn only_the_last_twenty_halts_are_kept() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    for number in 2..24 {
        cluster.push(&format!("ami-{number}"));
        let node = cluster.scale_up("web");
        cluster.crash("web", &node);
        cluster.run("10s");
        cluster.remove(&node);
    }
    assert_eq!((cluster.phase(), cluster.record("web").halts.len()), (Phase::Halted, 20));
}

#[test]
fn a_resume_takes_only_its_own_bad_nodes_off_the_list_and_remembers_earlier_forgiven_ones() {
    let (mut cluster, first) = halted(&json!({}));
    cluster.protect(&first, true);
    cluster.push("ami-3");
    for _ in 0..2 {
        let node = cluster.scale_up("web");
        cluster.crash("web", &node);
        cluster.run("10s");
        cluster.resume();
        cluster.run("1m");
    }
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![(&*first, Signal::PodCrashLooping)]));
    assert_eq!(cluster.reads_in("1m", "node web-6"), 0);
}

#[test]
fn a_halt_on_good_parts_outlasts_other_subnets() {
    let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
    cluster.drifted_in_ec2.insert("web-1".to_owned());
    cluster.run("30s");
    cluster.fail_canary();
    assert_eq!(cluster.record("web").halt().unwrap().parts.iter().filter(|part| !part.is_network()).count(), 2);
}

#[test]
fn a_node_with_the_bad_image_and_an_earlier_template_halts_nothing() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.marks_lag = true;
    let label = |value: Value| json!({"template": {"metadata": value}});
    cluster.edit_pool("web", &label(json!({"labels": {"unseen": "1"}})));
    let stray = cluster.scale_up("web");
    cluster.edit_pool("web", &label(Value::Null));
    cluster.crash("web", &stray);
    cluster.run("30s");
    assert_eq!(cluster.phase(), Phase::Progressing, "{canary}");
}

#[test]
fn a_node_stops_counting_as_new_in_the_pass_that_finds_it_bad() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.crash("web", &canary);
    cluster.pass_at(after(cluster.now, span("10s")));
    assert_eq!((cluster.phase(), cluster.status().counts.new), (Phase::Halted, 0));
}

#[test]
fn a_failing_canary_gets_its_verdict_only_once_the_target_is_known_again() {
    let (mut cluster, canary) = soaking(&json!({}));
    cluster.edit_class(&json!({"metadata": {"generation": 2}}));
    cluster.crash("web", &canary);
    cluster.run("1m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![]));
    cluster.resolve_class();
    cluster.run("10s");
    assert_eq!(cluster.phase(), Phase::Halted);
}

#[test]
fn bad_nodes_that_are_removed_while_they_fail_are_not_counted_twice() {
    let mut cluster = Cluster::rolling(&json!({"halt": {"badNodes": 4}}));
    let nodes = [(); 3].map(|()| cluster.scale_up("web"));
    let events: [fn(&mut Cluster, &str); 3] =
        [|cluster, node| cluster.crash("web", node), |cluster, node| cluster.set_ready(node, false), Cluster::remove];
    for event in events {
        for node in &nodes {
            event(&mut cluster, node);
        }
        cluster.run("30s");
    }
    assert_eq!((cluster.phase(), cluster.said("BadNode")), (Phase::Progressing, 3));
}

#[test]
fn a_resume_does_not_forgive_a_node_that_was_bad_under_an_earlier_target() {
    let (mut cluster, first) = halted(&json!({}));
    cluster.push("ami-3");
    cluster.set_pod("web", &first, &json!({}));
    let second = cluster.scale_up("web");
    cluster.crash("web", &second);
    cluster.run("30s");
    cluster.resume();
    cluster.run("10s");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![(&*first, Signal::PodCrashLooping)]));
}

#[test]
fn a_node_in_an_untried_subnet_that_the_class_has_lost_halts_nothing() {
    let mut cluster = Cluster::of(&[("web", 4)], &json!({}));
    cluster.resolve_subnets(&[("subnet-1", "a"), ("subnet-2", "a")]);
    cluster.push("ami-2");
    let canary = cluster.replace();
    cluster.resolve_subnets(&[("subnet-1", "a")]);
    cluster.drifted_in_ec2.insert(canary.clone());
    cluster.run("30s");
    cluster.crash("web", &canary);
    cluster.run("1m");
    assert_eq!((cluster.phase(), cluster.bad()), (Phase::Progressing, vec![(&*canary, Signal::PodCrashLooping)]));
}
