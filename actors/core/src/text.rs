//! Text that people bring, and text that they are shown.

use std::{borrow::Cow, fmt::Write as _};

use regex_lite::Regex;
use serde::de::IgnoredAny;

/// The bytes are not text in an encoding that we read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not valid UTF-8 text, nor UTF-16 with a byte order mark; save the file as UTF-8")]
pub struct DecodeError {
    /// The line of the first bad byte, from 1.
    pub line: usize,
}

/// Reads UTF-8, or UTF-16 that starts with a byte order mark.
///
/// Other encodings are refused, not guessed: one wrong character changes a hash.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    // YAML, JSON and TOML all forbid NUL. UTF-32, and UTF-16 without its mark, decode to many.
    let bad = if is_malformed { text.find(['\0', char::REPLACEMENT_CHARACTER]) } else { text.find('\0') };
    match bad {
        Some(offset) => Err(DecodeError { line: text[..offset].matches('\n').count() + 1 }),
        None => Ok(text.into_owned()),
    }
}

/// Whether a character could move a terminal's cursor, break a line, or reorder or hide what is shown.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61C}'
                | '\u{180E}'
                | '\u{200B}'
                | '\u{200E}'
                | '\u{200F}'
                | '\u{2028}'..='\u{202E}'
                | '\u{2060}'..='\u{206F}'
                | '\u{FEFF}'
                | '\u{FFF9}'..='\u{FFFB}'
                | '\u{FFFE}'
                | '\u{FFFF}'
                | '\u{E0000}'..='\u{E007F}'
        )
}

/// The text with its [unprintable](is_unprintable) characters escaped.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            let _ = write!(shown, "{}", character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The same JSON, with the [unprintable](is_unprintable) characters that its strings may hold raw escaped.
pub fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        // Below a space there is only the layout: a string cannot hold those raw.
        if character > ' ' && is_unprintable(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// JSON is YAML but for a few characters, such as a raw DEL. Text that is not JSON is left as it is.
pub fn json_as_yaml(text: &str) -> Cow<'_, str> {
    if serde_json::from_str::<IgnoredAny>(text).is_ok() { printable_json(text).into() } else { text.into() }
}

/// A parser's message, with what a person would call the types and limits that it names.
pub fn in_plain_words(message: &str) -> String {
    const WORDS: &[(&str, &str)] = &[
        (r"\b(expected|invalid) u16\b", "expected a whole number from 0 to 65535"),
        (r"\b(expected|invalid) u(size|8|32|64)\b", "expected a whole number, 0 or more"),
        (r"\b(expected|invalid) i(size|32|64)\b", "expected a whole number"),
        (r"\b(expected|invalid) f(32|64)\b", "expected a number"),
        (r"invalid length \d+, expected struct \w+ with \d+ elements?", "expected a map, and not a list"),
        (r"\bexpected (struct \w+|mapping start)", "expected a map"),
        (r"\bexpected (a sequence|sequence start)", "expected a list"),
        (r"\binvalid type: sequence", "invalid type: list"),
        (r"\bexpected a tuple of size (\d+)", "expected a list of $1 values"),
        (r"\bexpected string scalar", "expected a string"),
        (r"\bunknown variant\b", "unknown value"),
        (r"\binvalid type: unit variant, expected \w+ variant", "expected a map, and not a string"),
        (r"\bexternally tagged enum expected.*|\bexpected string key for .*", "expected a word, or a map with one key"),
        (r"\bexpected end of mapping after enum.*", "expected a map with one key"),
        (r"\bunexpected value for unit.*", "expected no value here"),
        (r"\bcannot deserialize (null|tagged scalar) into string.*", "expected a string"),
        (r"\bduplicate mapping key(.*), set DuplicateKeyPolicy.*", "duplicate key$1"),
        (r"\bmultiple YAML documents detected.*", "expected one YAML document, and found several"),
        (r"\brecursion limit exceeded|budget breached: Depth \{.*\}", "values are nested too deeply"),
        (r"\balias (replay|expansion) .*", "its aliases expand to too many values"),
        (r"budget breached: \w+( \{.*\})?", "the file has too many values, or its aliases expand to too many"),
    ];
    let reword = |message: String, (pattern, words): &(&str, &str)| match Regex::new(pattern) {
        Ok(pattern) => pattern.replace(&message, *words).into_owned(),
        Err(_) => message,
    };
    WORDS.iter().fold(message.to_owned(), reword)
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LEAST_SIMILARITY: f64 = 0.75;
    const MAX_WORD_LENGTH: usize = 256;

    if word.len() > MAX_WORD_LENGTH {
        return None;
    }
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// As [`nearest`], for the names of claims, nodes and instances. A node's name is often typed without its domain.
pub(crate) fn nearest_node<'a>(word: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let names: Vec<&str> = names.collect();
    let with_domain = names.iter().copied().find(|name| name.split_once('.').is_some_and(|(host, _)| host == word));
    with_domain.or_else(|| nearest(word, names))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes].map(|order| text.encode_utf16().flat_map(order).collect())
    }

    #[test]
    fn utf16_without_a_byte_order_mark_is_refused() {
        for bytes in utf16("name: a\n") {
            assert_eq!(decode(&bytes), Err(DecodeError { line: 1 }));
        }
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "name: caf\u{e9} \u{1F680}\r\n";
        let marked = format!("\u{FEFF}{text}");
        for bytes in utf16(&marked).into_iter().chain([text.into(), marked.into()]) {
            assert_eq!(decode(&bytes).unwrap(), text);
        }
        assert_eq!(decode(b"").unwrap(), "");
    }

    #[test]
    fn other_encodings_are_refused_at_their_line() {
        assert_eq!(decode(b"a: 1\nb: caf\xE9\n").unwrap_err().line, 2);
        assert_eq!(decode(b"\xFF\xFE\0\0a\0\0\0").unwrap_err().line, 1);
        assert_eq!(decode(b"\xFF\xFEa\0\n\0b").unwrap_err().line, 2);
    }

    #[test]
    fn control_characters_are_escaped_and_letters_are_not() {
        assert_eq!(printable("\u{e9}\n\u{1b}[2J\u{202e}"), "\u{e9}\\n\\u{1b}[2J\\u{202e}");
    }

    #[test]
    fn escaped_json_has_the_same_value_and_layout() {
        let value = serde_json::json!({"a\u{7f}": "\\\u{202e}\u{61c}\u{e0041}\n\u{9b}"});
        let shown = printable_json(&format!("{value:#}"));
        assert!(shown.is_ascii() && !shown.contains('\u{7f}') && shown.lines().count() == 3, "{shown}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&shown).unwrap(), value);
    }

    #[test]
    fn only_a_close_word_is_suggested() {
        let fields = ["role", "userData", "subnetSelectorTerms", "tags"];
        assert_eq!(nearest("userdata", fields), Some("userData"));
        assert_eq!(nearest("subnetSelector", fields), Some("subnetSelectorTerms"));
        assert_eq!(nearest("rloe", fields), Some("role"));
        assert_eq!(nearest("zzz", fields), None);
    }
}
