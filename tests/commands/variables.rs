//! A variable that nothing has filled in is not a value.

use crate::cluster::{CLASS, Cluster, POOL, ROLLOUT, edited};

#[test]
fn a_variable_anywhere_in_a_spec_is_refused_by_its_path() {
    let class = |more: &str| format!("{CLASS}  {more}\n");
    let disk = |ebs: &str| class(&format!("blockDeviceMappings: [{{deviceName: /dev/xvda, ebs: {{{ebs}}}}}]"));
    let cluster = Cluster::new();
    for (manifest, path) in [
        (class("tags: {till: '${TILL}'}"), "spec.tags.till"),
        (class("tags: {till: 'no-$TILL'}"), "spec.tags.till"),
        (class("tags: {till: '$(TILL)'}"), "spec.tags.till"),
        (class("tags: {till: '{{ till }}'}"), "spec.tags.till"),
        (class("tags: {'${KEY}': one}"), "spec.tags"),
        (class("tags: ${TAGS}"), "spec.tags"),
        (class("kubelet: {clusterDNS: ['${dns_ip}']}"), "spec.kubelet.clusterDNS[0]"),
        (class("detailedMonitoring: ${MONITOR}"), "spec.detailedMonitoring"),
        (disk("volumeSize: 20Gi, kmsKeyID: '${KEY_ARN}'"), "spec.blockDeviceMappings[0].ebs.kmsKeyID"),
        (disk("volumeSize: 20Gi, iops: '${IOPS}'"), "spec.blockDeviceMappings[0].ebs.iops"),
        (edited(POOL, "- amd64", "- ${ARCH:=amd64}"), "spec.template.spec.requirements[0].values[0]"),
        (
            format!("{POOL}      taints: [{{key: till, value: '${{TILL}}', effect: NoSchedule}}]\n"),
            "spec.template.spec.taints[0].value",
        ),
        (format!("{POOL}  limits:\n    cpu: ${{CPUS}}\n"), "spec.limits.cpu"),
        (edited(ROLLOUT, "- shop", "- ${POOL}"), "spec.pools[0]"),
    ] {
        cluster.plan(&manifest, "").assert_says(1, &format!("{path} has an unfilled variable"));
    }
}

#[test]
fn a_variable_that_breaks_the_yaml_is_named_as_the_likely_cause() {
    let cluster = Cluster::new();
    cluster.plan(&format!("{CLASS}  tags: {{till: ${{TILL}}}}\n"), "").assert_says(1, "unfilled variable");
    let ran = cluster.plan(&format!("{CLASS}  tags: {{till: [one}}\n"), "");
    ran.assert_says(1, "not valid YAML");
    ran.assert_never_says("variable");
}

#[test]
fn a_lax_flag_plans_a_variable_as_written_but_never_in_a_selector() {
    let (cluster, tagged) = (Cluster::new(), format!("{CLASS}  tags: {{till: '${{TILL}}'}}\n"));
    cluster.plan(&tagged, "--validate=warn").assert_says(2, "(planned as written)");
    let silent = cluster.plan(&tagged, "--validate=ignore");
    silent.assert_says(2, "3 of 3 nodes would newly drift");
    silent.assert_never_says("unfilled");
    cluster.plan(&edited(CLASS, "sg-01", "${GROUP}"), "--validate=ignore").assert_says(1, "unfilled variable");
}

#[test]
fn a_refusal_names_the_lax_flag_only_where_it_helps() {
    let (cluster, tagged) = (Cluster::new(), format!("{CLASS}  tags: {{team: P$L-desk}}\n"));
    cluster.plan(&tagged, "").assert_says(1, "give --validate=warn");
    cluster.plan(&tagged, "--validate=warn").assert_says(2, "3 of 3 nodes would newly drift");
    for manifest in [edited(CLASS, "sg-01", "${GROUP}"), format!("{CLASS}  detailedMonitoring: ${{MONITOR}}\n")] {
        let ran = cluster.plan(&manifest, "");
        ran.assert_says(1, "unfilled variable");
        ran.assert_never_says("--validate");
    }
}

#[test]
fn text_that_the_live_object_has_or_that_is_a_price_is_a_value() {
    let tagged = format!("{CLASS}  tags: {{owner: '${{aws:username}}'}}\n");
    Cluster::with(&tagged, "v5").plan(&tagged, "").assert_says(0, "0 of 3 nodes would newly drift");
    Cluster::new().plan(&format!("{CLASS}  tags: {{cost: $5}}\n"), "").assert_says(2, "3 of 3 nodes would newly drift");
}

#[test]
fn a_variable_in_user_data_may_be_the_shells_and_gets_a_note() {
    let ran = Cluster::new().plan(&format!("{CLASS}  userData: |\n    #!/bin/sh\n    echo ${{HUNTER2}}\n"), "");
    ran.assert_says(2, "its userData differs and has a variable");
    ran.assert_never_says("HUNTER2");
}
