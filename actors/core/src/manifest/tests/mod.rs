use std::fmt::Write as _;

use proptest::prelude::*;
use serde_json::{Value, json};

mod input;
mod pools;
mod rollouts;

use super::{MAX_BYTES, Manifests, Problems, Source, Wanted};
use crate::{
    hash::{hash, samples},
    model::{HashVersion, Spec},
};

const CLASS: &str = "\
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  role: KarpenterNodeRole-demo
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
  securityGroupSelectorTerms:
    - tags: {karpenter.sh/discovery: demo}
";

const POOL: &str = "\
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  template:
    spec:
      requirements: []
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
";

fn read(sources: &[Source], wanted: Wanted) -> Result<Manifests, Problems> {
    let manifests = Manifests::read(sources, crate::manifest::ReadOptions::default())?;
    manifests.require(wanted, sources).map(|()| manifests)
}

fn read_bytes(bytes: &[u8]) -> Result<Manifests, String> {
    let source = Source { name: "in.yaml".to_owned(), bytes: bytes.to_vec() };
    read(&[source], Wanted::Class).map_err(|problems| problems.to_string())
}

fn only_spec(bytes: impl AsRef<[u8]>) -> Spec {
    let classes = read_bytes(bytes.as_ref()).unwrap().classes;
    assert_eq!(classes.len(), 1);
    classes[0].class.spec.clone()
}

fn refusal(text: &str) -> String {
    read_bytes(text.as_bytes()).unwrap_err()
}

fn object(spec: &Value) -> Value {
    json!({"apiVersion": "karpenter.k8s.aws/v1", "kind": "EC2NodeClass", "metadata": {"name": "default"}, "spec": spec})
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn defaults_are_those_of_each_api() {
    assert_eq!(hash(&only_spec(CLASS), HashVersion::V4, ""), Ok(8_347_043_255_783_957_667));

    let beta =
        CLASS.replace("/v1\n", "/v1beta1\n").replace("amiSelectorTerms:\n    - alias: al2023@latest", "amiFamily: AL2");
    assert_eq!(only_spec(beta).as_value()["metadataOptions"]["httpPutResponseHopLimit"], 2);

    let template = "apiVersion: karpenter.k8s.aws/v1alpha1\nkind: AWSNodeTemplate\nmetadata: {name: a}\nspec: {subnetSelector: {a: b}}";
    assert_eq!(*only_spec(template).as_value(), json!({"subnetSelector": {"a": "b"}}));

    let pool = &read_bytes(format!("{CLASS}---\n{POOL}").as_bytes()).unwrap().pools[0].pool;
    assert_eq!(pool.spec["template"]["spec"]["expireAfter"], "720h");
    assert_eq!(pool.spec["disruption"]["budgets"], json!([{"nodes": "10%"}]));
}

#[test]
fn input_as_people_bring_it_gives_the_same_spec() {
    let clean = only_spec(CLASS);
    let json = object(clean.as_value());
    let indented = CLASS.replace('\n', "\n  ");
    let other = "kind: ConfigMap\napiVersion: v1\ndata: {a: 1, a: !Ref b, c: .inf}\n";
    let foreign_pool = "kind: NodePool\napiVersion: hypershift.openshift.io/v1beta1\n";
    for text in [
        format!("---\n# Source: chart/templates/a.yaml\n---\n{other}---\n{CLASS}...\n---\n{foreign_pool}---\n"),
        format!("apiVersion: v1\nitems:\n- {indented}\nkind: List\n"),
        format!("{other}---\n\u{FEFF}{CLASS}"),
        format!("{CLASS}  tags:\n  kubelet: ~\n  metadataOptions: {{httpTokens: required}}\nstatus: {{amis: []}}\n"),
        CLASS
            .replacen("- tags: {", "- &term\n      tags: {", 1)
            .replace("- tags: {karpenter.sh/discovery: demo}", "- <<: *term"),
        format!("{json:#}").replace("  ", "\t"),
        format!("{{\"kind\": \"Namespace\"}}\n{json}\n"),
        json!([json]).to_string(),
    ] {
        assert_eq!(only_spec(&text), clean, "{text}");
    }
}

#[test]
fn user_data_is_the_same_whatever_the_line_ends() {
    let text = format!("{CLASS}  userData: |\n    a ${{HOME}}\n    b\n");
    let expected = Spec::new(json!({"userData": "a ${HOME}\nb\n"}));
    for bytes in [text.trim_end().into(), text.replace('\n', "\r\n").into_bytes(), utf16(&text.replace('\n', "\r\n"))] {
        assert_eq!(only_spec(bytes).as_value()["userData"], expected.as_value()["userData"]);
    }
}

#[test]
fn json_may_escape_a_character_as_a_surrogate_pair() {
    let text = object(only_spec(format!("{CLASS}  context: ROCKET")).as_value()).to_string();
    assert_eq!(only_spec(text.replace("ROCKET", "\\ud83d\\ude80\\/")).as_value()["context"], "\u{1F680}/");
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let added = |lines: &str| format!("{CLASS}{lines}");
    for (text, message) in [
        (added("tags: {}"), "13: unknown field tags; if it belongs in spec, indent it"),
        (added("  tgas: {}"), "13: unknown field spec.tgas; did you mean tags?"),
        (added("  tags:\n    team: no"), "14: spec.tags.team must be a string, but is a boolean; put it in quotes"),
        (added("  tags: [a]"), "13: spec.tags must be a map, but is a list"),
        (added("  role: other"), "13: duplicate key spec.role; the other is on line 6"),
        (added("  instanceProfile: p"), "5: spec must have exactly one of role and instanceProfile"),
        (added("  amiFamily: AL2"), "7: spec.amiSelectorTerms has the alias al2023@latest, so"),
        (added("  ipPrefixCount: 1.5"), "13: spec.ipPrefixCount is 1.5, but must be a whole number"),
        (
            added("  metadataOptions: {httpTokens: Required}"),
            "13: spec.metadataOptions.httpTokens is \"Required\", but",
        ),
        (
            added("  blockDeviceMappings:\n  - ebs:\n      volumeSize: 20GB"),
            "15: spec.blockDeviceMappings[0].ebs.volumeSize is",
        ),
        (added("  context: {{ .Values.context }}"), "13: spec.context must be a string, but is a {{ template }}"),
        (added("  context: *nowhere"), "13: not valid YAML"),
        (added(&format!("---\n{CLASS}")), "14: EC2NodeClass/default is given twice; the other is at in.yaml:1"),
        (
            added(&format!("---\n{POOL}  disruption: {{budget: []}}")),
            "22: unknown field spec.disruption.budget; did you mean budgets?",
        ),
        (added("apiVersion: v1\nkind: ServiceAccount"), "14: duplicate key kind"),
        (added("{{ toYaml .x }}: 1"), "1: the document cannot be read"),
        (CLASS.replace("kind:", "Kind:"), "2: the key must be spelt kind"),
        ("kind: List\nitem: []".to_owned(), "1: a List must have a list of items"),
        (CLASS.replace("name: default", "name: Default"), "4: metadata.name is \"Default\""),
        (CLASS.replace("Role-demo", "Role-${CLUSTER_NAME}"), "6: spec.role has an unfilled variable"),
        (
            CLASS.replace(": demo}", ": $CLUSTER}"),
            "10: spec.subnetSelectorTerms[0].tags.karpenter.sh/discovery has an unfilled",
        ),
        (CLASS.replace("@latest", "@a@b"), "8: spec.amiSelectorTerms[0].alias is \"al2023@a@b\""),
        (CLASS.replace("EC2NodeClass", "Ec2NodeClass"), "2: unknown kind Ec2NodeClass; did you mean EC2NodeClass?"),
        (CLASS.replace("/v1\n", "/v2\n"), "1: the apiVersion of EC2NodeClass must be karpenter.k8s.aws/v1 or"),
        (CLASS.replace("/v1\n", "/v1beta1\n"), "8: unknown field spec.amiSelectorTerms[0].alias"),
        (CLASS.replace("name: default", "labels: {}"), "4: this EC2NodeClass has no metadata.name"),
        (POOL.to_owned(), "1: there is no EC2NodeClass or AWSNodeTemplate in this file"),
        (String::new(), "1: there is no EC2NodeClass"),
    ] {
        let refusal = refusal(&text);
        assert!(refusal.starts_with(&format!("in.yaml:{message}")), "{refusal}\nwanted {message}");
    }
}

#[test]
fn what_pasting_does_to_a_file_is_named() {
    assert!(refusal(&CLASS.replacen(": ", ":\u{A0}", 1)).contains("no-break space"));
    assert!(refusal(&format!("```yaml\n{CLASS}```")).contains("Markdown fence"));
}

#[test]
fn kubelet_is_free_form_only_from_v6() {
    let found = read_bytes(format!("{CLASS}  kubelet:\n    maxPod: 5\n").as_bytes()).unwrap();
    assert_eq!(found.classes[0].check(HashVersion::V6), Ok(()));
    let problems = found.classes[0].check(HashVersion::V5).unwrap_err();
    assert_eq!(problems.to_string(), "in.yaml:14: unknown field spec.kubelet.maxPod; did you mean maxPods?");
}

#[test]
fn no_message_quotes_broken_user_data() {
    for user_data in [
        "[hunter2]",
        "{hunter2: a, hunter2: b}",
        "\"hunter2",
        "*hunter2",
        "!hunter2 a",
        "a: hunter2: b",
        "|\n    a\n  hunter2: b\n  hunter2: c",
        "|\n    a\nhunter2: b",
        "|\n    a\n  hunter2",
    ] {
        let refusal = refusal(&format!("{CLASS}  userData: {user_data}\n"));
        assert!(!refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn no_message_quotes_misplaced_user_data() {
    for text in [
        format!("{CLASS}userData: |\n  a\nhunter2: b"),
        format!("{CLASS}  userdata: |\n    a\n  hunter2: b"),
        format!("{CLASS}  userData=hunter2: b"),
        format!("{CLASS}  metadataOptions:\n    userData: |\n      a\n  hunter2: b"),
        format!("{CLASS}  tags:\n    userData: |\n      a\n    hunter2: [b]"),
        format!("{CLASS}  kubelet:\n    userData: {{hunter2: a, hunter2: b}}"),
        format!("{CLASS}  userData: |\n    a\n  contexter2: b"),
        format!("{CLASS}---\n{POOL}      userData: |\n        a\n  hunter2: b"),
        CLASS.replace("    - alias", "    - userData: a\n      alias: hunter2\n    - alias"),
        CLASS.replace("\n  name: default", " {name: default, userData: a, hunter2}"),
    ] {
        let refusal = refusal(&text);
        assert!(!refusal.contains("ter2"), "{refusal}");
    }
}

#[test]
fn json_may_hold_raw_what_yaml_may_not() {
    let text = object(only_spec(format!("{CLASS}  context: RAW")).as_value()).to_string();
    for raw in ["a\u{7f}", "a \u{85} b", "\u{9b}", "\u{ffff}"] {
        assert_eq!(only_spec(text.replace("RAW", raw)).as_value()["context"], raw);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n".to_owned();
    let mut tower = "a0: &a0 x\n".to_owned();
    for level in 1..200 {
        writeln!(laughs, "a{level}: &a{level} [{}]", format!("*a{}, ", level - 1).repeat(8)).unwrap();
        writeln!(tower, "a{level}: &a{level} [*a{}]", level - 1).unwrap();
    }
    for (text, message) in [
        (laughs, "aliases expand to more than the limit"),
        (tower, "nested deeper than the limit"),
        ("- ".repeat(200), "nested deeper than the limit"),
        ("[".repeat(100_000), "limit"),
        ("&a [*a]".to_owned(), "an alias refers to a value that contains it"),
        (" ".repeat(MAX_BYTES + 1), "larger than the limit of 16 MiB"),
    ] {
        let refusal = refusal(&text);
        assert!(refusal.contains(message), "{refusal}");
    }
}

proptest! {
    #![proptest_config(samples::config())]

    #[test]
    fn a_stored_spec_is_read_back_from_any_form(mut spec in samples::spec()) {
        // The API server admits no empty tag key, and one root volume.
        spec.get_mut("tags").and_then(Value::as_object_mut).map(|tags| tags.remove(""));
        if let Some(volumes) = spec.get_mut("blockDeviceMappings").and_then(Value::as_array_mut) {
            volumes.dedup_by_key(|volume| volume["rootVolume"] == true);
        }
        let yaml = serde_saphyr::to_string(&object(&spec)).unwrap();
        let list = json!({"kind": "List", "items": [object(&spec)]});
        for bytes in [format!("{list:#}").into_bytes(), utf16(&yaml.replace('\n', "\r\n")), yaml.into_bytes()] {
            prop_assert_eq!(only_spec(bytes), Spec::new(spec.clone()));
        }
    }

    #[test]
    fn a_damaged_file_is_hashable_or_refused_at_one_of_its_lines(
        damage in prop::collection::vec((0..CLASS.len(), prop::sample::select(&b"\n\t :-&*![]{}\"'|#<0a\xFF"[..])), 1..4),
    ) {
        let mut bytes = CLASS.as_bytes().to_vec();
        for (index, byte) in damage {
            bytes[index] = byte;
        }
        let last_line = bytes.split(|byte| *byte == b'\n').count();
        match read(&[Source { name: "in.yaml".to_owned(), bytes }], Wanted::Class) {
            Ok(found) => prop_assert!(hash(&found.classes[0].class.spec, HashVersion::V5, "").is_ok()),
            Err(problems) => prop_assert!(problems.0.iter().all(|problem| (1..=last_line).contains(&problem.at.line))),
        }
    }
}
