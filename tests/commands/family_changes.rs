//! Classes that differ only in their image selectors share a hash, so history may hold one that the nodes never had.

use crate::cluster::{CLASS, Cluster, edited};

fn with_alias(alias: &str) -> String {
    edited(&edited(CLASS, "  amiFamily: AL2023\n", ""), "id: ami-0a134", &format!("alias: {alias}"))
}

#[test]
fn explain_names_the_family_and_not_the_selectors_of_a_spec_with_the_same_hash() {
    let (launched, stored) = (with_alias("bottlerocket@v1.52.0"), with_alias("bottlerocket@v1.40.0"));
    let mut cluster = Cluster::new();
    assert_eq!(cluster.hash_of(&launched), cluster.hash_of(&stored));
    cluster.launch_from(&launched, "True");
    cluster.keep_in_history(&stored);
    for arguments in ["explain", "explain shop-1", "explain -o json"] {
        cluster.run(arguments).assert_never_says("v1.40.0");
    }
    cluster.run("explain").assert_says(2, "spec.amiFamily: Bottlerocket -> AL2023");
}

#[test]
fn explain_names_no_family_when_only_its_spelling_changed() {
    let launched = format!("{}  tags: {{till: one}}\n", with_alias("al2023@v20270201"));
    let mut cluster = Cluster::new();
    cluster.launch_from(&launched, "True");
    cluster.keep_in_history(&launched);
    let ran = cluster.run("explain");
    ran.assert_says(2, "spec.tags.till: one -> (unset)");
    ran.assert_never_says("spec.ami");
}
