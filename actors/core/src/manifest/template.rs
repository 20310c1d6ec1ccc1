//! Tells from its text whether something that we cannot read, such as a Helm template, holds an object that we plan.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::node::Node;

/// An `apiVersion` of Karpenter's or ours anywhere, or one of their kinds at the top of an object. Terraform and Jsonnet
/// have their own punctuation.
static OURS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let version = r#"api_?Version\\?"?\s*[:=]\s*\\?["']?(karpenter\.(sh|k8s\.aws)|nodeward\.io)"#;
    let kind = r#"^(- )?kind\s*:\s*["']?(EC2NodeClass|AWSNodeTemplate|NodePool|Provisioner|NodeRollout)\b"#;
    Regex::new(&format!("(?mi){version}|{kind}")).ok()
});
const KINDS: [&str; 5] = ["EC2NodeClass", "AWSNodeTemplate", "NodePool", "Provisioner", "NodeRollout"];

pub fn has_actions(text: &str) -> bool {
    text.contains("{{")
}

pub fn may_hold_our_kinds(text: &str) -> bool {
    OURS.as_ref().is_none_or(|ours| ours.is_match(text))
}

/// Whether the text defines a class, pool or NodeRollout. One that only refers to such an object has no spec.
pub fn shows_our_object(text: &str) -> bool {
    text.contains("spec") && KINDS.iter().any(|kind| text.contains(kind)) && may_hold_our_kinds(text)
}

/// The line of a class, pool or NodeRollout inside another object, as a map or as text.
pub fn embedded_object(document: &Node) -> Option<usize> {
    let is_ours = |node: &Node| {
        let header = node.text_at("apiVersion").zip(node.text_at("kind")).filter(|_| node.get("spec").is_some());
        header.is_some_and(|(version, kind)| shows_our_object(&format!("apiVersion: {version}, {kind}, spec")))
    };
    let found = document.descendants().filter(|node| is_ours(node) || node.text().is_some_and(shows_our_object));
    found.map(|node| node.line).min()
}

/// Whether the text has something that `envsubst`, Helm or the like fills in, and how to do that.
pub fn how_to_fill(text: &str) -> Option<&'static str> {
    let is_variable = |rest: &str| rest.starts_with(|c: char| c == '{' || c == '(' || c.is_ascii_uppercase());
    if has_actions(text) {
        Some("render it first, as `helm template` does")
    } else {
        text.split('$').skip(1).any(is_variable).then_some("fill it in first, as envsubst does")
    }
}
