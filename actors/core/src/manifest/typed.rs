//! Converts nodes by a table of fields, and refuses what does not fit it.

use serde_json::{Map, Value};

use super::{
    convert::{Converter, child},
    node::{Entry, Node},
};
use crate::{hash::schema::Type, model::HashVersion};

/// `version` decides which fields are known.
pub fn convert(entry: &Entry, kind: Type, path: &str, version: HashVersion, converter: &mut Converter) -> Value {
    Typed { converter, version }.convert(&entry.value, kind, path, entry.line)
}

struct Typed<'a> {
    converter: &'a mut Converter,
    version: HashVersion,
}

impl Typed<'_> {
    fn convert(&mut self, node: &Node, kind: Type, path: &str, line: usize) -> Value {
        self.converter.note_line(path, line);
        match (kind, node.scalar(), node.items()) {
            (Type::Str, Some(Value::String(text)), _) => {
                if names_aws_resource(path) {
                    self.converter.refuse_placeholder(text, path, line);
                }
                text.as_str().into()
            }
            (Type::UserData | Type::Size | Type::Duration, Some(value @ Value::String(_)), _)
            | (Type::I32 | Type::I64 | Type::Size, Some(value @ Value::Number(_)), _)
            | (Type::Bool, Some(value @ Value::Bool(_)), _) => value.clone(),
            (Type::List(kind), _, Some(items)) => (items.iter().enumerate())
                .map(|(index, item)| self.convert(item, *kind, &format!("{path}[{index}]"), item.line))
                .collect(),
            (Type::Map(kind), ..) if node.is_map() => {
                let entries = self.converter.unique_entries(node, path);
                if names_aws_resource(path) {
                    for entry in &entries {
                        self.converter.refuse_placeholder(&entry.key, path, entry.line);
                    }
                }
                self.convert_entries(&entries, path, |_| Some(*kind))
            }
            (Type::Record(record), ..) if node.is_map() => {
                let mut fields = record.flat_fields();
                fields.retain(|field| field.since <= self.version);
                let keys: Vec<&str> = fields.iter().map(|field| field.key).collect();
                let entries = self.converter.known_entries(node, path, &keys);
                self.convert_entries(&entries, path, |key| Some(fields.iter().find(|field| field.key == key)?.kind))
            }
            (Type::Kubelet, ..) if node.is_map() => {
                let mut kubelet = self.converter.free_form(node, path);
                kubelet.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
                kubelet
            }
            _ => {
                self.converter.refuse_type(node, path, line, kind.expected());
                Value::Null
            }
        }
    }

    /// Drops null values, as the API server does.
    fn convert_entries(&mut self, entries: &[&Entry], path: &str, kind_of: impl Fn(&str) -> Option<Type>) -> Value {
        let mut object = Map::new();
        for Entry { key, line, value } in entries {
            if let Some(kind) = kind_of(key).filter(|_| !value.is_null()) {
                object.insert(key.clone(), self.convert(value, kind, &child(path, key), *line));
            }
        }
        object.into()
    }
}

/// Elsewhere, `${...}` may be meant as it is written.
fn names_aws_resource(path: &str) -> bool {
    let key = path.split(['.', '[']).nth(1).unwrap_or_default();
    key.contains("Selector") || ["role", "instanceProfile", "launchTemplate"].contains(&key)
}
