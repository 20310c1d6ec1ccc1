//! Turns the nodes of one object into JSON, and collects what is wrong with them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Location, Problem,
    node::{Content, Entry, Node},
    secrecy::is_user_data,
    template::how_to_fill,
};
use crate::text::nearest;

/// What to do about an unknown field, as in kubectl, and about a variable in a tag, label or requirement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Validation {
    #[default]
    Strict,
    Warn,
    Ignore,
}

impl Validation {
    pub(super) fn notes_on_dropped(self, dropped: &[Problem]) -> impl Iterator<Item = String> {
        dropped.iter().filter(move |_| self == Self::Warn).map(|problem| format!("{problem} (left out)"))
    }
}

pub struct Converter {
    object: Location,
    /// Where each path was written, for problems that are found later in the JSON.
    lines: BTreeMap<String, usize>,
    /// The line of a userData key that is out of place. Any key or value from there on could be a piece of its text.
    pub misplaced_user_data: Option<usize>,
    pub validation: Validation,
    pub problems: Vec<Problem>,
    /// The unknown fields that were left out, unless the validation is strict.
    pub dropped: Vec<Problem>,
}

impl Converter {
    pub fn new(object: Location, validation: Validation) -> Self {
        let (lines, problems, dropped) = Default::default();
        Self { object, lines, misplaced_user_data: None, validation, problems, dropped }
    }

    /// Another converter for the same object, whose problems are kept apart.
    pub fn fork(&self) -> Self {
        Self { misplaced_user_data: self.misplaced_user_data, ..Self::new(self.object.clone(), self.validation) }
    }

    pub fn refuse(&mut self, line: usize, message: String) {
        let message = match self.misplaced_user_data.filter(|start| *start <= line) {
            Some(start) if start == line => {
                "userData must be spelt so, and stand once, directly under a class's spec".to_owned()
            }
            Some(start) => format!("this line is not valid, and may be part of the misplaced userData on line {start}"),
            None => message,
        };
        self.problems.push(Location { line, ..self.object.clone() }.problem(message));
    }

    pub fn refuse_unknown(&mut self, line: usize, message: String) {
        self.refuse(line, message);
        if self.validation != Validation::Strict {
            self.dropped.extend(self.problems.pop());
        }
    }

    pub fn note_line(&mut self, path: &str, line: usize) {
        self.lines.insert(path.to_owned(), line);
    }

    pub fn refuse_at(&mut self, path: &str, message: String) {
        self.refuse(self.lines.get(path).copied().unwrap_or(self.object.line), message);
    }

    pub fn refuse_type(&mut self, node: &Node, path: &str, line: usize, expected: &str) {
        let needs_quotes = expected == "a string" && matches!(node.scalar(), Some(Value::Bool(_) | Value::Number(_)));
        let advice = if needs_quotes { "; put it in quotes" } else { "" };
        self.refuse(line, format!("{path} must be {expected}, but is {}{advice}", node.description()));
    }

    pub fn string<'a>(&mut self, node: &'a Node, path: &str, line: usize) -> Option<&'a str> {
        if node.text().is_none() {
            self.refuse_type(node, path, line, "a string");
        }
        node.text()
    }

    /// Refuses what `envsubst`, Helm or the like should have filled in.
    pub fn refuse_placeholder(&mut self, text: &str, path: &str, line: usize) {
        if let Some(advice) = how_to_fill(text).filter(|_| !path.split('.').any(is_user_data)) {
            self.refuse(line, format!("{path} has an unfilled variable, in {text:?}; {advice}"));
        }
    }

    pub fn unique_entries<'a>(&mut self, map: &'a Node, path: &str) -> Vec<&'a Entry> {
        self.without_duplicates(map.entries().iter().collect(), path)
    }

    /// The entries whose keys are `known`. The others are refused, or dropped.
    pub fn known_entries<'a>(&mut self, map: &'a Node, path: &str, known: &[&str]) -> Vec<&'a Entry> {
        let (mut entries, mut follows_user_data) = (Vec::new(), false);
        for entry in map.entries() {
            if known.contains(&entry.key.as_str()) {
                entries.push(entry);
            } else {
                self.refuse_unknown(entry.line, unknown_field(path, &entry.key, known, follows_user_data));
            }
            follows_user_data |= entry.key == "userData" || entry.value.entry("userData").is_some();
        }
        self.without_duplicates(entries, path)
    }

    fn without_duplicates<'a>(&mut self, mut entries: Vec<&'a Entry>, path: &str) -> Vec<&'a Entry> {
        let mut lines = BTreeMap::new();
        entries.retain(|entry| {
            let Some(other) = lines.insert(&entry.key, entry.line) else { return true };
            self.refuse(entry.line, format!("duplicate key {}; the other is on line {other}", child(path, &entry.key)));
            false
        });
        entries
    }

    /// Converts a node that has no schema. Nulls are kept.
    pub fn free_form(&mut self, node: &Node, path: &str) -> Value {
        match &*node.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| self.free_form(item, &format!("{path}[{index}]")))
                .collect(),
            Content::Map(_) => {
                let entries = self.unique_entries(node, path).into_iter();
                entries
                    .map(|entry| (entry.key.clone(), self.free_form(&entry.value, &child(path, &entry.key))))
                    .collect()
            }
            Content::Unusable(what) => {
                self.refuse(node.line, format!("{path} is {what}"));
                Value::Null
            }
        }
    }
}

/// A line of userData that lost its indentation reads as a key, and must not be quoted.
fn unknown_field(path: &str, key: &str, known: &[&str], could_be_user_data: bool) -> String {
    // At the top, a lost indentation is likelier than a bad misspelling.
    let is_close = |meant: &&str| match strsim::osa_distance(key, meant) {
        distance if path.is_empty() => distance <= 2,
        distance => !could_be_user_data || distance <= 3,
    };
    let field = child(path, key);
    match nearest(key, known.iter().copied()).filter(is_close) {
        Some(meant) if could_be_user_data => format!("unknown field; did you mean {}?", child(path, meant)),
        None if could_be_user_data => "unknown field; if this line is part of userData, indent it".to_owned(),
        Some(meant) => format!("unknown field {field}; did you mean {meant}?"),
        None if path.is_empty() => format!("unknown field {field}; if it belongs in spec, indent it"),
        None => format!("unknown field {field}"),
    }
}

/// Gives a field that is absent its default.
pub fn set_default(field: &mut Value, default: Value) {
    if field.is_null() {
        *field = default;
    }
}

/// The path of a key, spelt as in the hash's errors.
pub fn child(path: &str, key: &str) -> String {
    format!("{path}{}{}", if path.is_empty() { "" } else { "." }, key.escape_debug())
}
