//! Finds the classes and pools in files, and collects what is wrong with them.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::json;

use super::{
    ClassManifest, Location, MAX_BYTES, Manifests, PoolManifest, Problem, ReadOptions, Source, class, class::BeforeV6,
    convert::Converter, identity, metadata, node::Node, pool, rollout, secrecy::misplaced_user_data, template,
    user_data, variables, yaml,
};
use crate::{
    codec,
    model::{Api, Key, Kind, Object, Resource, Role},
    text,
};

#[derive(Default)]
pub struct Reader {
    pub found: Manifests,
    pub problems: Vec<Problem>,
    seen: BTreeMap<Key, Location>,
    options: ReadOptions,
}

impl Reader {
    pub fn new(options: ReadOptions) -> Self {
        Self { options, ..Self::default() }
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
            } else if text.lines().nth(line.saturating_sub(1)).is_some_and(|text| text.contains("${")) {
                message.push_str("; if this line has an unfilled variable, fill it in first, as envsubst does");
            }
            self.problems.push(Location { file: file.clone(), line }.problem(message));
        }

        // Naming /dev/null is how one says that no file is left.
        if is_empty && &**file != "/dev/null" {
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
        let mut converter = Converter::new(at.clone(), self.options.validation);
        match identity::resource_of(document) {
            // A caller that can do without classes or pools has no use for a NodeRollout.
            _ if self.options.optional.is_none() && rollout::is_meant(document) => {
                self.read_rollout(document, &mut converter);
            }
            Ok(Some(resource)) => {
                converter.misplaced_user_data = misplaced_user_data(document, resource.kind.role() == Role::Class);
                self.read_object(resource, document, at, &mut converter);
                if self.options.optional == Some(resource.kind.role()) {
                    let first = std::mem::take(&mut converter.problems).into_iter().next();
                    let kind = resource.kind.name();
                    self.found.notes.extend(first.map(|problem| format!("{problem}; this {kind} is passed over")));
                }
            }
            Ok(None) => self.pass_over(document, &at),
            Err((key, message)) => converter.refuse(document.get(key).unwrap_or(document).line, message),
        }
        self.problems.append(&mut converter.problems);
        self.found.notes.extend(self.options.validation.notes_on_dropped(&converter.dropped));
    }

    fn pass_over(&mut self, document: &Node, at: &Location) {
        let unknown = identity::unknown_kind(document);
        self.found.notes.extend(unknown.map(|kind| format!("{at}: the unknown kind {kind} is passed over")));
        // A claim's annotations can hold a copy of it, which names its class and its pool.
        let is_searched = !identity::is_karpenters(document) && !rollout::is_meant(document);
        if let Some(line) = template::embedded_object(document).filter(|_| is_searched) {
            let (at, kind) = (Location { line, ..at.clone() }, document.text_at("kind").unwrap_or("document"));
            let message = format!("this {kind} holds a class, pool or NodeRollout, which is not read from there");
            self.found.unread.push(at.problem(message + "; pass the manifest that the cluster gets").to_string());
        }
    }

    fn read_rollout(&mut self, object: &Node, converter: &mut Converter) {
        let Some(rollout) = rollout::read(object, converter) else { return };
        if self.found.rollouts.iter().any(|other| other.name() == rollout.name()) {
            return converter.refuse(object.line, format!("NodeRollout/{} is given twice", rollout.name()));
        }
        self.found.rollouts.push(rollout);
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

        let variables = variables::find(&spec.value, converter);
        let (spec, before_v6) = match kind.role() {
            Role::Class => class::stored_spec(resource, spec, converter),
            Role::Pool | Role::Claim => (pool::stored_spec(resource, spec, converter), BeforeV6::default()),
        };
        if !converter.problems.is_empty() {
            return variables::name_as_cause(&variables, &mut converter.problems);
        }
        let Manifests { classes, pools, notes, .. } = &mut self.found;
        match codec::decode(resource, &json!({"metadata": metadata, "spec": spec}).to_string()) {
            Object::Class(class) => classes.push(ClassManifest {
                at,
                class,
                user_data_problem: user_data::problem_in(&spec),
                user_data_has_variable: spec["userData"].as_str().and_then(template::how_to_fill).is_some(),
                before_v6,
                variables,
            }),
            Object::Pool(pool) => {
                if pool.class.is_none() && resource.api == Api::V1 {
                    notes.push(format!(
                        "{at}: {key} names no EC2NodeClass; check the group and kind of its nodeClassRef"
                    ));
                }
                pools.push(PoolManifest { at, pool, variables });
            }
            Object::Unreadable(unreadable) => converter.refuse(at.line, unreadable.error.clone()),
            Object::Claim(_) => {}
        }
    }
}
