//! Finds the classes and pools in files, and collects what is wrong with them.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize as _;
use serde_json::json;

use super::{
    ClassManifest, Location, MAX_BYTES, Manifests, PoolManifest, Problem, Source, class, convert::Converter, identity,
    metadata, node::Node, pool, rollout, secrecy::misplaced_user_data, template, yaml,
};
use crate::{
    codec,
    model::{Api, Key, Kind, Labels, Object, Resource, Role},
    text,
};

#[derive(Default)]
pub struct Reader {
    pub found: Manifests,
    pub problems: Vec<Problem>,
    seen: BTreeMap<Key, Location>,
    optional: Option<Role>,
}

impl Reader {
    pub fn new(optional: Option<Role>) -> Self {
        Self { optional, ..Self::default() }
    }

    pub fn read_source(&mut self, Source { name, bytes }: &Source) {
        let file: Arc<str> = name.as_str().into();
        let at = |line| Location { file: file.clone(), line };
        if bytes.len() > MAX_BYTES {
            let message = format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20);
            return self.problems.push(at(1).problem(message));
        }
        match text::decode(bytes) {
            Ok(text) => self.read_text(&file, &text),
            Err(error) => self.problems.push(at(error.line).problem(error.to_string())),
        }
    }

    fn read_text(&mut self, file: &Arc<str>, text: &str) {
        let (problems_before, seen_before) = (self.problems.len(), self.seen.len());
        let (mut is_empty, mut is_template) = (true, false);
        let parsed = yaml::for_each_document(text, |document| {
            is_empty &= document.is_null();
            is_template |= document.descendants().any(Node::is_template);
            self.read_document(file, document);
        });
        if let Err(yaml::SyntaxError { line, mut message }) = parsed {
            (is_empty, is_template) = (false, template::has_actions(text));
            if is_template {
                message.push_str("; if this is a template, render it first, as `helm template` does");
            }
            self.problems.push(Location { file: file.clone(), line }.problem(message));
        }

        if is_empty {
            self.found.notes.push(format!("{file} is empty; did the command that writes it fail?"));
        } else if is_template && self.seen.len() == seen_before && !template::may_hold_our_kinds(text) {
            self.problems.truncate(problems_before);
            self.found.notes.push(format!("{file} is passed over: it is a template, and shows no kind of Karpenter's"));
        }
    }

    fn read_document(&mut self, file: &Arc<str>, document: &Node) {
        if let Some((line, message)) = identity::flaw_that_hides_kind(document) {
            return self.problems.push(Location { file: file.clone(), line }.problem(message.to_owned()));
        }
        let is_list = document.text_at("kind").is_some_and(|kind| kind.ends_with("List"));
        let list = if is_list { document.get("items") } else { Some(document) };
        if let Some(items) = list.and_then(Node::items) {
            return items.iter().for_each(|item| self.read_document(file, item));
        }

        let at = Location { file: file.clone(), line: document.line };
        let mut converter = Converter::new(at.clone());
        match identity::resource_of(document) {
            // A caller that can do without classes or pools has no use for a NodeRollout.
            _ if self.optional.is_none() && rollout::is_meant(document) => self.read_rollout(document, &mut converter),
            Ok(Some(resource)) => {
                converter.misplaced_user_data = misplaced_user_data(document, resource.kind.role() == Role::Class);
                self.read_object(resource, document, at, &mut converter);
                if self.optional == Some(resource.kind.role()) {
                    let first = std::mem::take(&mut converter.problems).into_iter().next();
                    let kind = resource.kind.name();
                    self.found.notes.extend(first.map(|problem| format!("{problem}; this {kind} is passed over")));
                }
            }
            Ok(None) => self.found.notes.extend(
                identity::unknown_kind(document).map(|kind| format!("{at}: the unknown kind {kind} is passed over")),
            ),
            Err((key, message)) => converter.refuse(document.get(key).unwrap_or(document).line, message),
        }
        self.problems.append(&mut converter.problems);
    }

    fn read_rollout(&mut self, object: &Node, converter: &mut Converter) {
        let Some((rollout, labels)) = rollout::read(object, converter) else { return };
        if self.found.rollouts.iter().any(|(other, _)| other.name() == rollout.name()) {
            return converter.refuse(object.line, format!("NodeRollout/{} is given twice", rollout.name()));
        }
        self.found.rollouts.push((rollout, Labels::deserialize(labels).unwrap_or_default()));
    }

    fn read_object(&mut self, resource: Resource, object: &Node, at: Location, converter: &mut Converter) {
        let kind = resource.kind;
        converter.known_entries(object, "", &["apiVersion", "kind", "metadata", "spec", "status"]);
        let Some(metadata) = metadata::read(object, kind, converter) else { return };
        let key = Key::new(kind, metadata["name"].as_str().unwrap_or_default());
        if let Some(first) = self.seen.insert(key.clone(), at.clone()) {
            return converter.refuse(at.line, format!("{key} is given twice; the other is at {first}"));
        }
        // Its CRD is that provider's, with other rules.
        if let Some(provider) = identity::other_provider(object).filter(|_| kind == Kind::NodePool) {
            self.found.notes.push(format!("{at}: {key} is passed over: it is a pool of {provider}"));
            self.found.foreign_pools.insert(key);
            return;
        }
        let Some(spec) = object.entry("spec").filter(|spec| !spec.value.is_null()) else {
            return converter.refuse(at.line, format!("{key} has no spec"));
        };

        let (spec, kubelet_problems) = match kind.role() {
            Role::Class => class::stored_spec(resource, spec, converter),
            Role::Pool | Role::Claim => (pool::stored_spec(resource, spec, converter), Vec::new()),
        };
        if !converter.problems.is_empty() {
            return;
        }
        let Manifests { classes, pools, notes, .. } = &mut self.found;
        match codec::decode(resource, &json!({"metadata": metadata, "spec": spec}).to_string()) {
            Object::Class(class) => classes.push(ClassManifest { at, class, kubelet_problems }),
            Object::Pool(pool) => {
                if pool.class.is_none() && resource.api == Api::V1 {
                    notes.push(format!(
                        "{at}: {key} names no EC2NodeClass; check the group and kind of its nodeClassRef"
                    ));
                }
                pools.push(PoolManifest { at, pool });
            }
            Object::Unreadable(unreadable) => converter.refuse(at.line, unreadable.error.clone()),
            Object::Claim(_) => {}
        }
    }
}
