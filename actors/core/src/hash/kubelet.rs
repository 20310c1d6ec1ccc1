//! The kubelet settings as the API server's JSON encoder writes them, which is what v6 hashes.

use std::collections::BTreeMap;

use serde_json::{Number, Value};

pub(super) fn text(kubelet: &Value) -> String {
    // Storage drops the nulls directly under `kubelet`, and no deeper ones.
    let entries = kubelet.as_object().into_iter().flatten();
    let mut stored = entries.filter(|(_, value)| !value.is_null()).peekable();
    if stored.peek().is_none() { "null".to_owned() } else { object(stored) }
}

fn encode(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) => value.to_string(),
        Value::Number(value) => number(value),
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(encode).collect::<Vec<_>>().join(",")),
        Value::Object(entries) => object(entries.iter()),
    }
}

fn object<'a>(entries: impl Iterator<Item = (&'a String, &'a Value)>) -> String {
    let sorted: BTreeMap<_, _> = entries.collect();
    let members: Vec<_> = sorted.into_iter().map(|(key, value)| format!("{}:{}", string(key), encode(value))).collect();
    format!("{{{}}}", members.join(","))
}

/// Go escapes what JSON requires, and also whatever is unsafe inside HTML.
fn string(text: &str) -> String {
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(Value::from(text).to_string(), |json, unsafe_in_html| {
        json.replace(unsafe_in_html, &format!("\\u{:04x}", u32::from(unsafe_in_html)))
    })
}

fn number(number: &Number) -> String {
    let Some(double) = number.as_f64().filter(|_| !number.is_i64()) else {
        return number.to_string();
    };
    match double.abs() {
        0.0 => "0".to_owned(),
        ..1e-6 => format!("{double:e}"),
        1e21.. => format!("{double:e}").replace('e', "e+"),
        _ => double.to_string(),
    }
}
