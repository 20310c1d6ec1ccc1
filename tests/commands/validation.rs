//! `--validate`, and the fields that only a newer Karpenter has.

use crate::cluster::{CLASS, Cluster, POOL, ROLLOUT, edited};

const ENCLAVE: &str = "  enclaveOptions: {enabled: true}\n";

#[test]
fn an_unknown_field_is_refused_noted_or_left_out_in_silence() {
    let class = format!("{CLASS}  kubelet:\n    maxPods: 40\n");
    let cluster = Cluster::with(&class, "v5");
    for (manifest, field) in [
        (format!("{class}  launchTemplate: old\n"), "spec.launchTemplate"),
        (format!("{class}    containerRuntime: containerd\n"), "spec.kubelet.containerRuntime"),
        (edited(&class, "metadata:\n", "metadata:\n  owner: me\n"), "metadata.owner"),
        (format!("{POOL}  ttlSecondsAfterEmpty: 30\n"), "spec.ttlSecondsAfterEmpty"),
        (format!("{POOL}          weight: 1\n"), "spec.template.spec.requirements[0].weight"),
        (format!("{ROLLOUT}  steps: [{{nodes: 1, soak: 5m, surge: 2}}]\n"), "spec.steps[0].surge"),
    ] {
        let unknown = format!("unknown field {field}");
        for strict in ["", "--validate=strict", "--validate=true"] {
            cluster.plan(&manifest, strict).assert_says(1, &unknown);
        }
        let warned = cluster.plan(&manifest, "--validate=warn");
        warned.assert_says(0, &unknown);
        warned.assert_says(0, "0 of 3 nodes would newly drift");
        for silent in ["--validate=ignore", "--validate=false"] {
            let ran = cluster.plan(&manifest, silent);
            ran.assert_says(0, "0 of 3 nodes would newly drift");
            ran.assert_never_says("unknown field");
        }
    }
}

#[test]
fn the_rest_of_the_edit_is_planned() {
    let manifest = format!("{CLASS}  launchTemplate: old\n  tags: {{till: two}}\n");
    Cluster::new().plan(&manifest, "--validate=warn").assert_says(2, "3 of 3 nodes would newly drift");
}

#[test]
fn a_misspelt_field_is_planned_as_the_removal_that_it_is() {
    let tagged = format!("{CLASS}  tags: {{till: one}}\n");
    let ran = Cluster::with(&tagged, "v5").plan(&edited(&tagged, "tags:", "tgas:"), "--validate=ignore");
    ran.assert_says(2, "spec.tags.till: one -> (unset)");
}

#[test]
fn what_the_api_server_refuses_is_refused_however_lax_the_flag() {
    let cluster = Cluster::new();
    for (manifest, cause) in [
        (format!("{CLASS}  detailedMonitoring: sometimes\n"), "spec.detailedMonitoring must be"),
        (edited(CLASS, "role:", "rolle:"), "role"),
        (edited(POOL, "operator: In", "operator: Among"), "operator"),
    ] {
        let ran = cluster.plan(&manifest, "--validate=ignore");
        ran.assert_says(1, cause);
        ran.assert_says(1, "edit.yaml:");
    }
}

#[test]
fn a_line_that_fell_out_of_user_data_is_not_quoted_in_the_note() {
    let ran = Cluster::new().plan(&format!("{CLASS}  userData: |\n    #!/bin/sh\n  hunter2: x\n"), "--validate=warn");
    ran.assert_says(2, "if this line is part of userData, indent it");
    ran.assert_never_says("hunter2");
}

#[test]
fn enclave_options_drift_nodes_under_hash_v6() {
    let with_enclave = format!("{CLASS}{ENCLAVE}");
    let ran = Cluster::with(CLASS, "v6").plan(&with_enclave, "");
    ran.assert_says(2, "3 of 3 nodes would newly drift");
    ran.assert_says(2, "spec.enclaveOptions.enabled: (unset) -> true");

    let cluster = Cluster::with(&with_enclave, "v6");
    cluster.plan(&with_enclave, "").assert_says(0, "0 of 3 nodes would newly drift");
    cluster.plan(CLASS, "").assert_says(2, "3 of 3 nodes would newly drift");
}

#[test]
fn an_older_karpenter_has_no_enclave_options() {
    let (cluster, with_enclave) = (Cluster::new(), format!("{CLASS}{ENCLAVE}"));
    cluster.plan(&with_enclave, "").assert_says(1, "edit.yaml:14: spec.enclaveOptions needs Karpenter v1.15");
    cluster.plan(&with_enclave, "--validate=warn").assert_says(0, "needs Karpenter v1.15 (left out)");
}
