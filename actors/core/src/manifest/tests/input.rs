//! What is passed over, and what is said about it.

use super::{CLASS, POOL, refusal};
use crate::manifest::{Manifests, Source, Wanted};

fn sources(texts: &[&str]) -> Vec<Source> {
    let source =
        |(index, text): (usize, &&str)| Source { name: format!("{index}.yaml"), bytes: text.as_bytes().into() };
    texts.iter().enumerate().map(source).collect()
}

fn notes_beside_a_class(text: &str) -> Vec<String> {
    let input = Manifests::read(&sources(&[CLASS, text]), crate::manifest::ReadOptions::default()).unwrap();
    assert_eq!((input.classes.len(), input.pools.len()), (1, 0));
    input.notes
}

#[test]
fn an_empty_file_gets_a_note() {
    for text in ["", " \n", "\u{FEFF}", "# nothing\n---\n"] {
        assert_eq!(notes_beside_a_class(text), ["1.yaml is empty; did the command that writes it fail?"]);
    }
    assert!(notes_beside_a_class("kind: Namespace\n---\n").is_empty());
}

#[test]
fn a_template_of_another_kind_is_passed_over() {
    for text in [
        "{{- if .Values.enabled }}\napiVersion: v1\nkind: Service\n{{- end }}\n",
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: {{ .Release.Name }}\n",
        "{{ include \"common.service\" . }}\n",
        "kind: ClusterRole\nmetadata:\n  labels:\n    {{- include \"labels\" . }}\n  a: b\nrules:\n- apiGroups: [karpenter.sh]\n",
    ] {
        let notes = notes_beside_a_class(text);
        assert!(notes.len() == 1 && notes[0].starts_with("1.yaml is passed over: it is a template"), "{notes:?}");
    }
}

#[test]
fn a_template_of_our_kinds_must_be_rendered() {
    for text in [
        format!("{{{{- range .Values.pools }}}}\n---\n{POOL}{{{{- end }}}}\n"),
        format!("{{{{- if .a }}}}\n{}", POOL.replace("karpenter.sh/v1", "{{ .Values.api }}")),
        format!("{{{{- if .a }}}}\n{}", POOL.replace("NodePool", "{{ .Values.kind }}")),
        POOL.replace("[]", "{{ toYaml .Values.requirements }}"),
        CLASS.replace("KarpenterNodeRole-demo", "\"{{ .Values.role }}\""),
        format!("{CLASS}---\n{{{{- if .a }}}}\nkind: Service\n"),
    ] {
        let refusal = refusal(&text);
        assert!(refusal.contains("render it first"), "{refusal}");
    }
}

#[test]
fn pools_of_other_providers_are_named_and_passed_over() {
    for (group, kind, provider) in [
        ("eks.amazonaws.com", "NodeClass", "EKS Auto Mode"),
        ("karpenter.azure.com", "AKSNodeClass", "Karpenter on Azure"),
        ("karpenter.k8s.gcp", "GCENodeClass", "another cloud's Karpenter (karpenter.k8s.gcp)"),
    ] {
        let pool = POOL.replace("karpenter.k8s.aws", group).replace("EC2NodeClass", kind);
        let text = format!("{pool}---\napiVersion: {group}/v1\nkind: {kind}\n");
        assert_eq!(
            notes_beside_a_class(&text),
            [format!("1.yaml:1: NodePool/general is passed over: it is a pool of {provider}")]
        );
        assert!(super::read(&sources(&[&text]), Wanted::ClassOrPool).is_ok());
    }
}

#[test]
fn a_misspelt_class_reference_is_not_another_cloud() {
    for pool in [POOL.replace("k8s.aws", "k8s.aw"), POOL.replace("k8s.aws", "sh"), POOL.replace("EC2", "")] {
        let input = Manifests::read(&sources(&[&pool]), crate::manifest::ReadOptions::default()).unwrap();
        assert!(input.pools.len() == 1 && input.notes[0].contains("check the group and kind"), "{input:?}");
    }
}

#[test]
fn an_unknown_kind_in_karpenters_group_gets_a_note() {
    let notes = notes_beside_a_class(&POOL.replace("NodePool", "NodeGroup"));
    assert_eq!(notes, ["1.yaml:1: the unknown kind NodeGroup is passed over"]);
    assert!(notes_beside_a_class(&POOL.replace("NodePool", "NodeOverlay")).is_empty());
}

#[test]
fn labels_are_kept_for_a_selector() {
    let input = Manifests::read(
        &sources(&[&POOL.replace("general}", "general, labels: {team: a}}"), CLASS]),
        crate::manifest::ReadOptions::default(),
    )
    .unwrap();
    assert_eq!(input.pools[0].pool.labels.get("team"), Some("a"));
    assert!(input.classes[0].class.labels.is_empty());
}
