//! Walks a spec along the schema, combining hashes as Go's `hashstructure` does.

use serde_json::{Map, Value};

use super::{
    HashError, HashVersion, duration, fnv,
    schema::{Field, KUBELET, POOL_TEMPLATE, Record, Type},
    size::Size,
    time,
};
use crate::model::user_data_term;

pub(super) fn hash_spec(spec: &Value, version: HashVersion) -> Result<u64, HashError> {
    hash_value(spec, Type::Record(Record::of_spec(version)), "spec", version)
}

pub(super) fn hash_pool_template(template: &Value) -> Result<u64, HashError> {
    // No field of a pool depends on the version, so any will do.
    hash_value(template, Type::Record(&POOL_TEMPLATE), "spec.template", HashVersion::V3)
}

fn hash_value(value: &Value, kind: Type, path: &str, version: HashVersion) -> Result<u64, HashError> {
    let wrong_type = || HashError::WrongType { path: path.to_owned(), expected: kind.expected() };
    let bad_value =
        |text: &str| HashError::BadValue { path: path.to_owned(), value: text.to_owned(), expected: kind.expected() };
    match (kind, value) {
        (Type::Str, Value::String(text)) => Ok(string(text)),
        (Type::Bool, Value::Bool(flag)) => Ok(fnv(&[u8::from(*flag)])),
        (Type::I32, _) => {
            let number = value.as_i64().and_then(|number| i32::try_from(number).ok());
            Ok(fnv(&number.ok_or_else(wrong_type)?.to_le_bytes()))
        }
        (Type::I64, _) => Ok(fnv(&value.as_i64().ok_or_else(wrong_type)?.to_le_bytes())),
        (Type::UserData, _) => user_data_term(value).ok_or_else(wrong_type),
        (Type::Size, Value::String(text)) => hash_size(text, version).ok_or_else(|| bad_value(text)),
        (Type::Size, Value::Number(number)) if number.is_i64() => {
            hash_size(&number.to_string(), version).ok_or_else(wrong_type)
        }
        (Type::Duration, Value::String(text)) => hash_duration(text).ok_or_else(|| bad_value(text)),
        (Type::Expiry, Value::String(text)) => {
            let nanoseconds = duration::nanoseconds(text).ok_or_else(|| bad_value(text))?;
            Ok(with_field(string("NillableDuration"), "Duration", fnv(&nanoseconds.to_le_bytes())))
        }
        (Type::Time, Value::String(text)) => {
            Ok(with_field(string("Time"), "Time", fnv(&time::binary(text).ok_or_else(|| bad_value(text))?)))
        }
        (Type::Opaque, Value::Array(_)) => Ok(0),
        (Type::List(item_kind), Value::Array(items)) => {
            let mut hash = 0;
            for (index, item) in items.iter().enumerate() {
                hash ^= hash_value(item, *item_kind, &format!("{path}[{index}]"), version)?;
            }
            Ok(hash)
        }
        (Type::Map(entry_kind), Value::Object(entries)) => {
            let mut hash = 0;
            for (key, entry) in entries.iter().filter(|(_, entry)| !entry.is_null()) {
                let entry = hash_value(entry, *entry_kind, &child(path, key), version)?;
                hash ^= pair(string(key), entry);
            }
            Ok(seal(hash))
        }
        (Type::Record(record), Value::Object(object)) => {
            refuse_unknown_keys(object, record, path)?;
            hash_record(object, record, path, version)
        }
        // From v6 `kubelet` is free-form and counts as text, outside the record.
        (Type::Kubelet, Value::Object(_)) if version >= HashVersion::V6 => Ok(0),
        (Type::Kubelet, _) => hash_value(value, Type::Record(&KUBELET), path, version),
        _ => Err(wrong_type()),
    }
}

fn hash_record(
    object: &Map<String, Value>,
    record: &Record,
    path: &str,
    version: HashVersion,
) -> Result<u64, HashError> {
    let mut hash = string(record.name);
    for field in record.fields.iter().filter(|field| is_present(object, field)) {
        // Unhashed fields are walked too: if Karpenter cannot decode one, it computes no hash.
        let value = match field.kind {
            Type::Inline(inner) => hash_record(object, inner, path, version)?,
            kind => hash_value(&object[field.key], kind, &child(path, field.key), version)?,
        };
        if let Some(name) = field.hashed_name(version) {
            hash = with_field(hash, name, value);
        }
    }
    Ok(hash)
}

fn is_present(object: &Map<String, Value>, field: &Field) -> bool {
    match (field.kind, object.get(field.key)) {
        (Type::Inline(record), _) => record.fields.iter().any(|inner| is_present(object, inner)),
        (_, None | Some(Value::Null)) => false,
        (Type::Str, Some(value)) if field.skips_zero => value != "",
        (Type::Bool, Some(value)) if field.skips_zero => value != false,
        (Type::I32, Some(value)) if field.skips_zero => value != 0,
        (Type::Record(_), Some(Value::Object(inner))) if field.skips_zero => !inner.values().all(Value::is_null),
        (Type::Expiry, Some(value)) => value != "Never",
        _ => true,
    }
}

fn refuse_unknown_keys(object: &Map<String, Value>, record: &Record, path: &str) -> Result<(), HashError> {
    let known = record.flat_fields();
    match object.keys().find(|key| known.iter().all(|field| field.key != *key)) {
        Some(key) => Err(HashError::UnknownField { path: child(path, key) }),
        None => Ok(()),
    }
}

fn hash_size(text: &str, version: HashVersion) -> Option<u64> {
    let size = Size::parse(text)?;
    // v1 saw only the exported field of Go's `Quantity`, which is not the amount.
    Some(if version == HashVersion::V1 {
        with_field(string("Quantity"), "Format", string(size.format_name()))
    } else {
        string(&size.canonical())
    })
}

fn hash_duration(text: &str) -> Option<u64> {
    let empty = string("Duration");
    Some(match duration::nanoseconds(text)? {
        0 => empty,
        nanoseconds => with_field(empty, "Duration", fnv(&nanoseconds.to_le_bytes())),
    })
}

fn child(path: &str, key: &str) -> String {
    // Every field of every hash comes through here, and escaping is slow.
    if key.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        [path, ".", key].concat()
    } else {
        format!("{path}.{}", key.escape_debug())
    }
}

fn string(text: &str) -> u64 {
    fnv(text.as_bytes())
}

fn pair(a: u64, b: u64) -> u64 {
    fnv([a.to_le_bytes(), b.to_le_bytes()].as_flattened())
}

fn seal(hash: u64) -> u64 {
    fnv(&hash.to_le_bytes())
}

fn with_field(record: u64, name: &str, value: u64) -> u64 {
    seal(record ^ pair(string(name), value))
}
