//! In a duration `M` is months, where most people who write it mean minutes.

use serde_json::Value;

/// A duration in a file that may not be what its writer meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// Dotted, with the position in a list in brackets.
    pub key: String,
    pub readings: String,
}

/// Whether some number in this text has the unit `M`.
pub fn are_in(text: &str) -> bool {
    units(text).next().is_some()
}

/// Both readings of a duration that has the unit `M`.
pub fn readings(text: &str) -> Option<String> {
    let spelt = |unit: &str| {
        let mut spelt = text.to_owned();
        units(text).rev().for_each(|at| spelt.replace_range(at..=at, unit));
        spelt
    };
    (are_in(text) && humantime::parse_duration(text).is_ok()).then(|| {
        format!("{text:?} is read as {:?}, not as minutes; for minutes write {:?}", spelt("months"), spelt("m"))
    })
}

/// The error for a duration that is too long or too short.
pub fn out_of_range(text: &str, problem: &str) -> String {
    let hint = readings(text).map(|readings| format!(": {readings}")).unwrap_or_default();
    format!("{text:?} {problem}{hint}")
}

/// Compares a file as it is written with what it was parsed into. Only a duration comes back in other
/// words, so a name or a quantity such as `500M` raises no doubt.
pub fn doubts(written: &Value, parsed: &Value) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    collect(written, parsed, "", &mut doubts);
    doubts
}

fn collect(written: &Value, parsed: &Value, key: &str, doubts: &mut Vec<Doubt>) {
    match written {
        Value::String(text) if parsed.is_string() && parsed != written => {
            doubts.extend(readings(text).map(|readings| Doubt { key: key.to_owned(), readings }));
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                collect(item, &parsed[index], &format!("{key}[{index}]"), doubts);
            }
        }
        Value::Object(table) => {
            let dot = if key.is_empty() { "" } else { "." };
            for (name, value) in table {
                collect(value, &parsed[name], &format!("{key}{dot}{name}"), doubts);
            }
        }
        _ => {}
    }
}

fn units(text: &str) -> impl DoubleEndedIterator<Item = usize> {
    text.match_indices('M').map(|(at, _)| at).filter(|at| {
        text[..*at].trim_end().ends_with(|c: char| c.is_ascii_digit())
            && !text[at + 1..].starts_with(char::is_alphabetic)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_capital_m_has_two_readings() {
        let both = r#""1h 5M" is read as "1h 5months", not as minutes; for minutes write "1h 5m""#;
        assert_eq!(readings("1h 5M").as_deref(), Some(both));
        for (text, is_doubtful) in [("5 M", true), ("5M30s", true), ("5m", false), ("5months", false), ("5Mi", false)] {
            assert_eq!(readings(text).is_some(), is_doubtful, "{text}");
        }
    }
}
