//! Tells from its text whether something that we cannot read, such as a Helm template, holds an object that we plan.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{identity::is_foreign_group, node::Node};

/// An `apiVersion` of Karpenter's or ours, anywhere. Terraform and Jsonnet have their own punctuation.
static OUR_VERSION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?i)api_?Version\\?"?\s*[:=]\s*\\?["']?(karpenter\.(sh|k8s\.aws)|nodeward\.io)"#).ok()
});
/// `spec` as a key in any of those languages, or a line that a template fills with the spec.
static SPEC: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let key = r#"(\b|\\n)spec\\?["']?\]?\s*\+?(:|\{|=[^=])|[{,]\s*spec\s*[,}]"#;
    let filled = r"^\s*(\{\{|\$\{|\{%)[^}\n]*spec";
    Regex::new(&format!("(?m){key}|{filled}")).ok()
});
/// No other project has a kind of these names.
const UNIQUE_KINDS: [&str; 3] = ["EC2NodeClass", "AWSNodeTemplate", "NodeRollout"];
const SHARED_KINDS: [&str; 2] = ["NodePool", "Provisioner"];

pub fn has_actions(text: &str) -> bool {
    text.contains("{{")
}

pub fn may_hold_our_kinds(text: &str) -> bool {
    is_found(OUR_VERSION.as_ref(), text) || text.split("\n---").any(has_our_kind_at_the_top)
}

fn is_found(pattern: Option<&Regex>, text: &str) -> bool {
    pattern.is_none_or(|pattern| pattern.is_match(text))
}

/// A kind that other projects have too counts unless the document plainly has another project's `apiVersion`.
fn has_our_kind_at_the_top(document: &str) -> bool {
    let has_kind = |kinds: &[&str]| {
        let mut names =
            top_values(document, "kind").filter_map(|value| value.split(|c: char| !c.is_alphanumeric()).next());
        names.any(|name| kinds.iter().any(|kind| kind.eq_ignore_ascii_case(name)))
    };
    let is_foreign = |version: &str| {
        version
            .split_once('/')
            .is_some_and(|(group, _)| !group.contains(['{', '$', '<', '%']) && is_foreign_group(group))
    };
    let mut versions = top_values(document, "apiVersion").peekable();
    let is_of_another_project = versions.peek().is_some() && versions.all(is_foreign);
    has_kind(&UNIQUE_KINDS) || (has_kind(&SHARED_KINDS) && !is_of_another_project)
}

/// What follows the key, and any opening quote, on each line that starts with it.
fn top_values<'a>(document: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    document.lines().filter_map(move |line| {
        let (written, value) = line.strip_prefix("- ").unwrap_or(line).split_once(':')?;
        written.trim_end().eq_ignore_ascii_case(key).then(|| value.trim_start().trim_start_matches(['"', '\'']))
    })
}

/// Whether the text defines a class, pool or NodeRollout. One that only refers to such an object has no spec.
pub fn shows_our_object(text: &str) -> bool {
    UNIQUE_KINDS.iter().chain(&SHARED_KINDS).any(|kind| text.contains(kind))
        && is_found(SPEC.as_ref(), text)
        && may_hold_our_kinds(text)
}

/// The line of a class, pool or NodeRollout inside another object, as a map or as text.
pub fn embedded_object(document: &Node) -> Option<usize> {
    let found = document.descendants().filter(|node| is_our_object(node) || node.text().is_some_and(shows_our_object));
    found.map(|node| node.line).min()
}

/// A chart may add the `apiVersion` itself. Then a pool is told from another project's by its `nodeClassRef`.
fn is_our_object(node: &Node) -> bool {
    let Some((kind, spec)) = node.text_at("kind").zip(node.get("spec")) else { return false };
    let is_karpenters = || match node.text_at("apiVersion") {
        Some(version) => is_found(OUR_VERSION.as_ref(), &format!("apiVersion: {version}")),
        None => spec.get("template").and_then(|template| template.get("spec")?.get("nodeClassRef")).is_some(),
    };
    UNIQUE_KINDS.contains(&kind) || (SHARED_KINDS.contains(&kind) && is_karpenters())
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
