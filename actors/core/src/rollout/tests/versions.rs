//! Releases of Karpenter that behave otherwise than the one that we run.

use super::prelude::*;
use crate::samples;

#[test]
fn under_a_karpenter_before_v1_2_nothing_is_released_and_ready_says_why() {
    for (version, validates, is_too_old) in [("v3", false, true), ("v4", false, true), ("v4", true, false)] {
        let mut cluster = Cluster::of(&[("web", 2)], &json!({}));
        let mut conditions = cluster.class["status"]["conditions"].as_array().unwrap().clone();
        conditions.extend(validates.then(|| json!({"type": "ValidationSucceeded", "status": "True"})));
        let annotations = json!({"karpenter.k8s.aws/ec2nodeclass-hash-version": version});
        cluster.edit_class(&json!({"metadata": {"annotations": annotations}, "status": {"conditions": conditions}}));
        cluster.push("ami-2");
        assert_eq!(cluster.status().conditions[0].reason == "KarpenterTooOld", is_too_old, "{version}");
        assert_eq!(cluster.released().is_empty(), is_too_old, "{version}");
    }
}

#[test]
fn a_new_node_that_repair_reboots_is_not_bad_and_its_soak_waits() {
    let mut cluster = Cluster::rolling(&json!({}));
    let new = cluster.replace();
    cluster.run("20s");
    cluster.change(&new, |claim| claim.is_rebooting = true);
    cluster.set_ready(&new, false);
    cluster.run("15m");
    assert_eq!((cluster.bad(), cluster.status().step), (vec![], 1));
    cluster.change(&new, |claim| claim.is_rebooting = false);
    cluster.set_ready(&new, true);
    cluster.run("15m");
    assert!(cluster.bad().is_empty() && cluster.status().step > 1);
}

#[test]
fn a_claim_stays_initialized_through_a_reboot() {
    let read = |rebooting: &str, initialized: &str| {
        let conditions =
            json!([{"type": "Rebooting", "status": rebooting}, {"type": "Initialized", "status": initialized}]);
        let claim = samples::claim(&json!({"status": {"conditions": conditions}}));
        (claim.initialized, claim.is_rebooting)
    };
    assert_eq!(
        [read("True", "Unknown"), read("False", "Unknown"), read("False", "True")],
        [(true, true), (true, true), (true, false)]
    );
}
