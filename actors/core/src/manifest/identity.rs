//! Tells Karpenter's objects from others, including those whose `kind` or `apiVersion` is damaged.

use super::node::{Content, Entry, Node};
use crate::model::{Kind, Resource, Role};

/// A flaw that could make a class pass for something else, and its line.
pub fn flaw_that_hides_kind(document: &Node) -> Option<(usize, &'static str)> {
    let entries = document.entries();
    let is_ours =
        |entry: &Entry| entry.value.text().is_some_and(|text| Kind::ALL.iter().any(|kind| kind.name() == text));
    let kinds: Vec<&Entry> = entries.iter().filter(|entry| entry.key.eq_ignore_ascii_case("kind")).collect();
    let has_items = document.get("items").is_some_and(|items| items.is_null() || items.items().is_some());
    match kinds[..] {
        _ if matches!(*document.content, Content::Unusable(_)) => {
            Some((document.line, "the document cannot be read; if it is a template, render it first"))
        }
        [_, second, ..] if kinds.iter().any(|entry| is_ours(entry)) => {
            Some((second.line, "duplicate key kind; is a --- missing between two objects?"))
        }
        [only] if only.key != "kind" && is_ours(only) => Some((only.line, "the key must be spelt kind, in lower case")),
        [only] if only.value.text() == Some("List") && !has_items => {
            Some((only.line, "a List must have a list of items"))
        }
        _ => None,
    }
}

/// `None` for a kind that is not ours to read. A near miss is an error at the key named: passing
/// over a misspelt class would report that nothing drifts.
pub fn resource_of(object: &Node) -> Result<Option<Resource>, (&'static str, String)> {
    let api_version = object.text_at("apiVersion").unwrap_or_default();
    let kind = object.text_at("kind").unwrap_or_default();
    if let Some(resource) = Resource::find(api_version, kind) {
        return Ok(Some(resource).filter(|resource| resource.kind.role() != Role::Claim));
    }

    let group = group_of(api_version);
    let ours = || Kind::ALL.into_iter().filter(|known| known.role() != Role::Claim);
    let could_be_ours = !is_foreign_group(group);
    let meant = ours().find(|known| {
        (could_be_ours && is_near(kind, known.name()))
            || (known.role() == Role::Class && kind.eq_ignore_ascii_case(known.name()))
    });
    match meant {
        Some(meant) if meant.name() != kind => Err(("kind", format!("unknown kind {kind}; did you mean {meant}?"))),
        Some(meant) => {
            let served = Resource::ALL.into_iter().filter(|resource| resource.kind == meant);
            let versions: Vec<String> = served.map(Resource::api_version).collect();
            Err(("apiVersion", format!("the apiVersion of {meant} must be {}", versions.join(" or "))))
        }
        None if group == Kind::EC2NodeClass.group() => {
            Err(("kind", format!("the kind of a {group} object must be EC2NodeClass or AWSNodeTemplate")))
        }
        None if kind.is_empty() && group == Kind::NodePool.group() => {
            Err(("kind", "the object has no kind".to_owned()))
        }
        None => Ok(None),
    }
}

/// Other projects have a `NodePool`, a `Provisioner` or an `ECSNodeClass`, under a group of their own.
pub fn is_foreign_group(group: &str) -> bool {
    group.contains('.') && !Kind::ALL.into_iter().any(|known| is_near(group, known.group()))
}

/// The kind of an object in Karpenter's own group, if that has no such kind. A later release might.
pub fn unknown_kind(object: &Node) -> Option<&str> {
    let is_known = |kind: &&str| *kind == "NodeOverlay" || Kind::ALL.iter().any(|known| known.name() == *kind);
    object.text_at("kind").filter(|kind| is_karpenters(object) && !is_known(kind))
}

pub fn is_karpenters(object: &Node) -> bool {
    object.text_at("apiVersion").is_some_and(|version| group_of(version) == Kind::NodePool.group())
}

/// Who launches a pool's nodes, if its class is of another kind and another group than ours.
pub fn other_provider(pool: &Node) -> Option<String> {
    let reference = pool.get("spec")?.get("template")?.get("spec")?.get("nodeClassRef")?;
    let group = reference.text_at("group").or(reference.text_at("apiVersion").map(group_of))?;
    let (kind, ours) = (reference.text_at("kind")?, Kind::EC2NodeClass);
    if !group.contains('.') || is_near(group, ours.group()) || kind.eq_ignore_ascii_case(ours.name()) {
        return None;
    }
    Some(match group {
        "eks.amazonaws.com" => "EKS Auto Mode".to_owned(),
        "karpenter.azure.com" => "Karpenter on Azure".to_owned(),
        _ => format!("another cloud's Karpenter ({group})"),
    })
}

fn group_of(api_version: &str) -> &str {
    api_version.split('/').next().unwrap_or_default()
}

fn is_near(written: &str, known: &str) -> bool {
    written.len() < 64 && strsim::osa_distance(&written.to_lowercase(), &known.to_lowercase()) <= 2
}
