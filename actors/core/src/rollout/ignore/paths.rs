//! The fields that `ignore.fields` can name: those that a hash covers.

use std::sync::LazyLock;

use serde_json::Value;

use crate::{
    hash::schema::{KUBELET, POOL_TEMPLATE, Record, Type},
    model::HashVersion,
};

/// These hold a pool's requirements, which no hash covers.
const TOO_WIDE: [&str; 2] = ["spec.template", "spec.template.spec"];

/// The keys from `spec` down. A list on the way stands for each of its items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct FieldPath(Vec<String>);

struct Known {
    path: String,
    is_map: bool,
}

static KNOWN: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let mut known = Vec::new();
    list_fields("spec", Record::of_spec(HashVersion::V6), &mut known);
    list_fields("spec.template", &POOL_TEMPLATE, &mut known);
    known.retain(|field| !TOO_WIDE.contains(&field.path.as_str()));
    known
});

impl FieldPath {
    pub fn parse(text: &str) -> Result<Self, String> {
        for Known { path, is_map } in KNOWN.iter() {
            let steps = path.split('.').skip(1);
            // The key of a tag or a label may have dots of its own.
            let key = text.strip_prefix(path.as_str()).and_then(|rest| rest.strip_prefix('.'));
            let key = key.filter(|key| *is_map && !key.is_empty());
            if text == path || key.is_some() {
                return Ok(Self(steps.chain(key).map(str::to_owned).collect()));
            }
        }
        let shown: String = text.chars().take(200).collect();
        let nearest = KNOWN.iter().min_by_key(|field| strsim::osa_distance(&shown, &field.path));
        let nearest = nearest.map_or("", |field| &field.path);
        Err(format!("{shown} is not a field that is hashed into a class or a pool; the nearest is {nearest}"))
    }

    /// Also removes a map that this leaves empty, since an empty one hashes unlike none.
    pub fn remove_from(&self, spec: &mut Value) {
        remove(spec, &self.0);
    }
}

fn list_fields(prefix: &str, record: &Record, known: &mut Vec<Known>) {
    for field in record.flat_fields().into_iter().filter(|field| field.hashed_name(HashVersion::V5).is_some()) {
        let path = format!("{prefix}.{}", field.key);
        match field.kind {
            Type::Record(record) | Type::List(&Type::Record(record)) => list_fields(&path, record, known),
            Type::Kubelet => list_fields(&path, &KUBELET, known),
            _ => {}
        }
        known.push(Known { path, is_map: matches!(field.kind, Type::Map(_)) });
    }
}

fn remove(value: &mut Value, steps: &[String]) {
    match (value, steps) {
        (Value::Array(items), _) => items.iter_mut().for_each(|item| remove(item, steps)),
        (Value::Object(fields), [key, rest @ ..]) => {
            let Some(child) = fields.get_mut(key) else { return };
            remove(child, rest);
            if rest.is_empty() || child.as_object().is_some_and(serde_json::Map::is_empty) {
                fields.remove(key);
            }
        }
        _ => {}
    }
}
