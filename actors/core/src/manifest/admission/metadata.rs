//! The rules for names, labels and annotations, which Kubernetes has for every kind.

use super::{
    Rule,
    Rule::{AtMost, EachKey, Holds},
    Rules, text,
};

const MAX_NAME_LENGTH: usize = 63;
const MAX_DOMAIN_LENGTH: usize = 253;
pub(super) const KEY_WORDS: &str = "be a name of letters, digits, -, _ and ., after an optional domain and /";

pub(super) const LABEL_VALUE: Rule = Holds(
    |value| text(value).is_empty() || (is_name(text(value)) && text(value).len() <= MAX_NAME_LENGTH),
    "be at most 63 letters, digits, -, _ and ., with a letter or digit at each end",
);

#[rustfmt::skip]
pub const METADATA: Rules = &[
    ("name", Holds(|name| is_domain(text(name)), "have only a-z, 0-9, - and ., with a letter or digit at each end")),
    ("name", AtMost(MAX_DOMAIN_LENGTH)),
    ("labels", EachKey(is_key, KEY_WORDS)),
    ("labels.*", LABEL_VALUE),
    ("annotations", EachKey(|key| is_key(&key.to_lowercase()), KEY_WORDS)),
];

/// The form of a label's key, at any length.
pub(super) fn is_qualified_name(key: &str) -> bool {
    key.split_once('/').map_or_else(|| is_name(key), |(domain, name)| is_domain(domain) && is_name(name))
}

fn is_key(key: &str) -> bool {
    let (domain, name) = key.split_once('/').unwrap_or(("", key));
    is_qualified_name(key) && domain.len() <= MAX_DOMAIN_LENGTH && name.len() <= MAX_NAME_LENGTH
}

fn is_name(name: &str) -> bool {
    is_word(name, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_domain(domain: &str) -> bool {
    domain.split('.').all(|part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-"))
}

fn is_word(word: &str, is_letter: fn(char) -> bool, joiners: &str) -> bool {
    word.starts_with(is_letter)
        && word.ends_with(is_letter)
        && word.chars().all(|c| is_letter(c) || joiners.contains(c))
}
