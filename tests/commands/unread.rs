//! Classes and pools in forms that `plan` does not read: templates, other objects, Terraform and Flux overlays.

use std::{env, fs, os::unix::fs::PermissionsExt as _, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    NODEWARD, Ran,
    cluster::{CLASS, Cluster, POOL, ROLLOUT, edited},
    output_of,
};

const TERRAFORM: &str = r#"
resource "kubernetes_manifest" "pool" {
  manifest = {
    apiVersion = "karpenter.sh/v1"
    kind       = "NodePool"
    metadata   = { name = "shop" }
    spec       = local.pool_spec
  }
}
"#;

const OTHER_POOL: &str = "apiVersion: hypershift.openshift.io/v1beta1\nkind: NodePool\nspec: {replicas: 2}\n";

fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| " ".repeat(spaces) + line + "\n").collect()
}

/// Plans a folder that holds the unchanged pool and one more file.
fn plan_beside_the_pool(name: &str, text: &str) -> Ran {
    let cluster = Cluster::new();
    cluster.file(&format!("nodes/{name}"), text);
    let pool = cluster.file("nodes/pool.yaml", POOL);
    cluster.run(&format!("plan -o json --max-nodes 99 -f {}", pool.parent().unwrap().display()))
}

#[track_caller]
fn assert_incomplete(ran: &Ran, words: &str) {
    let incomplete = ran.json()["incomplete"].to_string();
    assert!(ran.code == 3 && incomplete.contains(words), "{words}: {} {incomplete}", ran.code);
}

#[test]
fn a_file_that_holds_a_class_pool_or_rollout_and_is_not_read_makes_the_answer_incomplete() {
    let jsonnet = "{ apiVersion: 'karpenter.sh/v1', kind: 'NodePool', spec: {} }";
    for (name, text) in [
        ("class.yaml.tpl", &*edited(CLASS, "shop-nodes", "${role}")),
        ("deep/class.yaml.j2", CLASS),
        ("rollout.gotmpl", ROLLOUT),
        ("class", CLASS),
        ("pool.jsonnet", jsonnet),
        ("pool.tf", TERRAFORM),
        ("one-line.tf", r#"yaml_body = "apiVersion: karpenter.sh/v1\nkind: NodePool\nspec: {}""#),
        ("readme-pool.tpl", POOL),
        ("long.tpl", &*("# The rules of a firewall.\n".repeat(50_000) + POOL)),
        ("included.tpl", "apiVersion: karpenter.sh/v1\nkind: NodePool\n{{ include \"pool.spec\" . }}\n"),
        ("any-group.tpl", &*edited(POOL, "karpenter.sh/v1", "{{ .Values.group }}/v1")),
        ("misspelt.tpl", &*edited(POOL, "karpenter.sh/v1", "karpeter.sh/v1")),
        ("both.tpl", &*format!("{OTHER_POOL}---\n{}", edited(POOL, "apiVersion: karpenter.sh/v1\n", ""))),
    ] {
        assert_incomplete(&plan_beside_the_pool(name, text), name);
    }
}

#[test]
fn prose_backups_and_files_that_only_mention_a_class_leave_the_answer_complete() {
    for (name, text) in [
        ("README.md", CLASS),
        ("README", CLASS),
        ("Readme.txt", CLASS),
        ("guide.mdx", CLASS),
        ("class.yaml.bak", CLASS),
        ("class.yaml.disabled", CLASS),
        ("class.yaml.example", CLASS),
        ("class.yaml.old", CLASS),
        ("list.sh", "# To inspect the spec of a specific pool\nAPI_VERSION=karpenter.sh/v1\nkubectl get NodePool\n"),
        ("other.yaml.tpl", OTHER_POOL),
        ("other.yaml", &*format!("{{{{- if .Values.hosted }}}}\n{OTHER_POOL}{{{{- end }}}}\n")),
        ("service.yaml.tpl", "apiVersion: v1\nkind: Service\nspec: {type: ${type}}\n"),
        ("check.sh", "kubectl get EC2NodeClass shop -o jsonpath='{.spec}'\n"),
        ("vpc.tf", "resource \"aws_vpc\" \"stores\" {}\n"),
    ] {
        let ran = plan_beside_the_pool(name, text);
        assert_eq!((ran.code, &ran.json()["incomplete"]), (0, &json!([])), "{name}");
    }
}

#[test]
fn a_file_that_is_too_large_to_search_whole_is_named() {
    for (size, is_named) in [(16 << 20, false), ((16 << 20) + 1, true)] {
        let ran = plan_beside_the_pool("dump.sql", &"x".repeat(size));
        let notes = ran.json()["notes"].to_string();
        assert_eq!((ran.code, notes.contains("dump.sql") && notes.contains("over 16 MiB")), (0, is_named), "{notes}");
    }
}

#[test]
fn a_file_that_is_also_named_by_itself_is_read() {
    let cluster = Cluster::new();
    cluster.file("nodes/pool.yaml", POOL);
    let class = cluster.file("nodes/class.yaml.tpl", &format!("{CLASS}  tags: {{till: two}}\n"));
    let ran = cluster.run(&format!("plan -f {} {}", class.parent().unwrap().display(), class.display()));
    ran.assert_says(2, "3 of 3 nodes would newly drift");
}

#[test]
fn a_class_inside_another_object_makes_the_answer_incomplete() {
    let header = |kind: &str| format!("apiVersion: example.com/v1\nkind: {kind}\nmetadata: {{name: nodes}}\n");
    let with_secret = format!("{CLASS}  userData: hunter2\n");
    for (kind, body) in [
        ("ConfigMap", format!("data:\n  class.yaml: |\n{}", indented(&with_secret, 4))),
        ("HelmRelease", format!("spec:\n  values:\n    extraObjects:\n      -\n{}", indented(&with_secret, 8))),
        ("Object", format!("spec:\n  forProvider:\n    manifest:\n{}", indented(ROLLOUT, 6))),
    ] {
        let ran = plan_beside_the_pool("outer.yaml", &(header(kind) + &body));
        assert_incomplete(&ran, &format!("this {kind} holds a class, pool or NodeRollout"));
        assert_incomplete(&ran, "outer.yaml:");
        ran.assert_never_says("hunter2");
    }
    let reference = "spec:\n  target: {apiVersion: karpenter.sh/v1, kind: NodePool, name: shop}\n";
    assert_eq!(plan_beside_the_pool("outer.yaml", &(header("Policy") + reference)).code, 0);
}

#[test]
fn a_class_or_pool_in_a_charts_values_needs_no_api_version_to_be_noticed() {
    let release = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nspec:\n  values:\n    objects:\n      -\n";
    let plan = |object: &str| {
        let (_, without_version) = object.split_once('\n').unwrap();
        plan_beside_the_pool("release.yaml", &format!("{release}{}", indented(without_version, 8)))
    };
    for object in [CLASS, POOL, ROLLOUT] {
        assert_incomplete(&plan(object), "this HelmRelease holds a class, pool or NodeRollout");
    }
    assert_eq!(plan(OTHER_POOL).code, 0);
}

/// Runs a line of shell in which `nodeward` reads the cluster's snapshot, and `program` is this script.
fn shell(cluster: &Cluster, line: &str, program: &str, script: &str) -> Ran {
    let install = |name: &str, script: &str| {
        let path = cluster.file(&format!("bin/{name}"), &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    };
    install(program, script);
    let wrapper = install("nodeward", &format!("exec '{NODEWARD}' \"$@\" --snapshot '{}'", cluster.save().display()));
    let path = format!("{}:{}", wrapper.parent().unwrap().display(), env::var("PATH").unwrap());
    output_of(Command::new("/bin/sh").env_clear().env("PATH", path).args(["-c", line]))
}

fn change(kind: &str, name: &str, after: &Value, unknown: &Value) -> Value {
    let actions = if after.is_null() { "delete" } else { "update" };
    json!({
        "address": format!("module.nodes.{kind}.{name}"), "module_address": "module.nodes", "mode": "managed",
        "type": kind, "name": name,
        "change": {"actions": [actions], "before": {"yaml_body": CLASS}, "after": after, "after_unknown": unknown},
    })
}

/// Runs the command that the refusal of a Terraform file gives, on a plan with these changes. It needs jq.
fn follow_the_advice_on_terraform(changes: &[Value]) -> Ran {
    let cluster = Cluster::new();
    let refusal = cluster.run(&format!("plan -f {}", cluster.file("nodes.tf", TERRAFORM).display()));
    refusal.assert_says(1, "nodes.tf is Terraform");
    let (_, command) = refusal.stderr.split_once("the planned manifests: ").unwrap();

    let planned = changes.iter().filter(|it| !it["change"]["after"].is_null());
    let resources: Vec<Value> = planned
        .map(|it| json!({"address": it["address"], "type": it["type"], "values": it["change"]["after"]}))
        .collect();
    let plan = json!({
        "format_version": "1.2",
        "planned_values": {"root_module": {"child_modules": [{"address": "module.nodes", "resources": resources}]}},
        "resource_changes": changes,
        "prior_state": {"values": {"root_module": {"resources": [{"values": {"yaml_body": CLASS}}]}}},
    });
    let plan = cluster.file("plan.json", &plan.to_string());
    shell(&cluster, command, "terraform", &format!("[ \"$1\" = plan ] || cat '{}'", plan.display()))
}

#[test]
fn the_command_for_terraform_plans_the_manifests_of_both_providers() {
    let pool: Value = serde_saphyr::from_str(&format!("{POOL}  weight: 7\n")).unwrap();
    let class = json!({"yaml_body": format!("{CLASS}  tags: {{till: two}}\n"), "wait": null});
    let ran = follow_the_advice_on_terraform(&[
        change("aws_iam_role", "nodes", &json!({"name": "shop-nodes"}), &json!({"arn": true})),
        change("helm_release", "karpenter", &json!({"values": ["replicas: 2"]}), &json!({"manifest": true})),
        change("kubectl_manifest", "class", &class, &json!({"uid": true, "yaml_incluster": true})),
        change("kubectl_manifest", "gone", &Value::Null, &json!({})),
        change(
            "kubernetes_manifest",
            "pool",
            &json!({"manifest": pool}),
            &json!({"manifest": {"spec": {}}, "object": true}),
        ),
    ]);
    for words in ["3 of 3 nodes would newly drift", "spec.tags.till: (unset) -> two", "spec.weight: (unset) -> 7"] {
        ran.assert_says(2, words);
    }
}

#[test]
fn the_command_for_terraform_gives_no_answer_when_a_manifest_is_known_only_after_apply() {
    let pool = change("kubectl_manifest", "pool", &json!({"yaml_body": POOL}), &json!({}));
    let in_part = json!({"manifest": serde_saphyr::from_str::<Value>(CLASS).unwrap()});
    for class in [
        change("kubectl_manifest", "class", &json!({}), &json!({"yaml_body": true})),
        change("kubernetes_manifest", "class", &in_part, &json!({"manifest": {"spec": {"userData": true}}})),
    ] {
        follow_the_advice_on_terraform(&[pool.clone(), class])
            .assert_says(1, "_manifest.class is known only after apply");
    }
}

#[test]
fn the_command_for_an_overlay_that_names_a_file_outside_its_folder_plans_it() {
    let cluster = Cluster::new();
    let class = cluster.file("my clusters/class.yaml", &format!("{CLASS}  tags: {{till: two}}\n"));
    let overlay = cluster.file("my clusters/test/kustomization.yaml", "resources: [../class.yaml]\n");
    let overlay = overlay.parent().map(Path::display).unwrap();
    // As Kustomize v5 answers.
    let kustomize = format!(
        r#"[ $# = 4 ] && [ "$2 $3" = "--load-restrictor LoadRestrictionsNone" ] && exec cat "$4/../class.yaml"
echo "Error: accumulating resources: security; file '{}' is not in or below '{overlay}'" >&2; exit 1"#,
        class.display()
    );
    let refusal = shell(&cluster, &format!("nodeward plan -k '{overlay}'"), "kustomize", &kustomize);
    refusal.assert_says(1, "which Flux allows");
    let command = refusal.stderr.split('`').find(|part| part.contains("--load-restrictor")).unwrap();
    let ran = shell(&cluster, &format!("{command} | nodeward plan -f -"), "kustomize", &kustomize);
    ran.assert_says(2, "3 of 3 nodes would newly drift");

    let broken = "echo 'Error: no matches for Id NodePool' >&2; exit 1";
    let other = shell(&cluster, &format!("nodeward plan -k '{overlay}'"), "kustomize", broken);
    other.assert_says(1, "no matches for Id");
    other.assert_never_says("Flux");
}
