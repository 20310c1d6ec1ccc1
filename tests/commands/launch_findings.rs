//! Edits that the API server accepts, and after which no replacement could launch or join.

use crate::cluster::{CLASS, Cluster, POOL, edited};

const NODE_CONFIG: &str = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {flags: [hunter2]}}\n";
const BOOTSTRAP: &str = "#!/bin/bash\n/etc/eks/bootstrap.sh stores --token hunter2\n";

/// `--max-nodes` allows all the drift, so only a finding can fail the plan.
#[track_caller]
fn assert_finds(cluster: &Cluster, manifests: &str, arguments: &str, wanted: Option<&str>) {
    let ran = cluster.plan(manifests, &format!("--max-nodes 3 -o json {arguments}"));
    let report = ran.json();
    let found: Vec<&str> = report["findings"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
    let code = if wanted.is_some() { 2 } else { 0 };
    assert_eq!((ran.code, found), (code, Vec::from_iter(wanted)), "{manifests}\n{}", ran.stdout);
}

fn class_with(family: &str, image: &str) -> String {
    edited(&edited(CLASS, "AL2023", family), "ami-0a134", image)
}

fn with_user_data(class: &str, text: &str) -> String {
    format!("{class}  userData: {}\n", serde_json::json!(text))
}

#[test]
fn an_image_must_fit_the_pool() {
    let (cluster, found) = (Cluster::new(), Some("no-fitting-image"));
    let (arm_class, arm_pool) = (class_with("AL2023", "ami-0c134"), edited(POOL, "amd64", "arm64"));
    assert_finds(&cluster, &arm_class, "", found);
    assert_finds(&cluster, &arm_pool, "", found);
    assert_finds(&cluster, &class_with("AL2023", "ami-0b134"), "", None);
    assert_finds(&cluster, &class_with("AL2023", "ami-0c134\n    - id: ami-0b134"), "", None);
    assert_finds(&cluster, &format!("{arm_class}---\n{arm_pool}"), "", None);
}

#[test]
fn an_image_must_fit_some_node_of_a_pool_that_allows_any_architecture() {
    let mut cluster = Cluster::new();
    cluster.pool()["spec"]["template"]["spec"]["requirements"] = serde_json::json!([]);
    let arm_class = class_with("AL2023", "ami-0c134");
    assert_finds(&cluster, &arm_class, "", Some("no-fitting-image"));
    cluster.claims()[0]["metadata"]["labels"]["kubernetes.io/arch"] = "arm64".into();
    assert_finds(&cluster, &arm_class, "", None);
}

#[test]
fn an_image_of_aws_must_be_of_the_classs_family() {
    let (cluster, found) = (Cluster::new(), Some("image-of-other-family"));
    for (family, image, wanted) in [
        ("AL2023", "ami-0d134", found),
        ("AL2023", "ami-0a132", found),
        ("Bottlerocket", "ami-0a134", found),
        ("Bottlerocket", "ami-0d134", None),
        ("Custom", "ami-0d134", None),
        ("Bottlerocket", "ami-0e135", None),
    ] {
        assert_finds(&cluster, &class_with(family, image), "", wanted);
    }
}

#[test]
fn a_kubelet_may_be_three_versions_older_than_the_cluster_and_never_newer() {
    let (cluster, found) = (Cluster::new(), Some("image-of-other-version"));
    for (image, arguments, wanted) in [
        ("ami-0a135", "", found),
        ("ami-0a130", "", found),
        ("ami-0a131", "--kubernetes-version 1.35", found),
        ("ami-0a131", "", None),
        ("ami-0a135", "--kubernetes-version 1.35", None),
        ("ami-0e135", "", None),
    ] {
        assert_finds(&cluster, &class_with("AL2023", image), arguments, wanted);
    }
    cluster
        .plan(&class_with("AL2023", "ami-0a131"), "")
        .assert_says(2, "for Kubernetes 1.31, and the cluster has 1.34");
}

#[test]
fn user_data_that_the_family_cannot_use_is_found_and_never_quoted() {
    let (cluster, found) = (Cluster::new(), Some("unusable-user-data"));
    let (al2, bottlerocket) = (class_with("AL2", "ami-0a132"), class_with("Bottlerocket", "ami-0d134"));
    for (class, text, wanted) in [
        (CLASS, &*edited(NODE_CONFIG, "]", ""), found),
        (CLASS, BOOTSTRAP, found),
        (&al2, NODE_CONFIG, found),
        (&bottlerocket, "[settings\nmotd = 'hunter2'\n", found),
        (CLASS, NODE_CONFIG, None),
        (CLASS, &edited(BOOTSTRAP, "\n/etc", "\n# /etc"), None),
        (&al2, BOOTSTRAP, None),
        (&bottlerocket, "[settings]\nmotd = 'hunter2'\n", None),
    ] {
        let manifest = with_user_data(class, text);
        assert_finds(&cluster, &manifest, "", wanted);
        for format in ["table", "json", "markdown"] {
            cluster.plan(&manifest, &format!("--all -o {format}")).assert_never_says("hunter2");
        }
    }
}

#[test]
fn user_data_that_the_class_has_already_is_found_only_when_the_family_changes() {
    let on_al2 = with_user_data(&edited(CLASS, "AL2023", "AL2"), BOOTSTRAP);
    let on_al2023 = with_user_data(CLASS, BOOTSTRAP);
    assert_finds(&Cluster::with(&on_al2, "v5"), &on_al2023, "", Some("unusable-user-data"));
    assert_finds(&Cluster::with(&on_al2023, "v5"), &format!("{on_al2023}  tags: {{till: two}}\n"), "", None);
}

#[test]
fn a_volume_with_provisioned_iops_must_say_how_many() {
    let (cluster, found) = (Cluster::new(), Some("missing-iops"));
    for (volume, wanted) in [("io1", found), ("io2", found), ("io2, iops: 3000", None), ("gp3", None)] {
        let disks = format!("[{{deviceName: /dev/xvda, ebs: {{volumeSize: 50Gi, volumeType: {volume}}}}}]");
        assert_finds(&cluster, &format!("{CLASS}  blockDeviceMappings: {disks}\n"), "", wanted);
    }
}
