//! Karpenter's static-drift hashes of a class and of a pool, bit for bit.
//!
//! A [`Spec`] is walked along the tables in `schema`, which give each field's type and the
//! versions that hash it. Later versions XOR further terms in:
//!
//! ```text
//! record(spec) ^ image family (v3) ^ CA bundle (v5) ^ kubelet as JSON text (v6)
//! ```

pub mod diff;
pub(crate) mod duration;
mod kubelet;
mod record;
#[cfg(test)]
pub(crate) mod samples;
pub(crate) mod schema;
pub(crate) mod size;
mod time;

use serde_json::Value;

pub use crate::model::{HashVersion, Spec, fnv};

/// Why a spec has no hash that can be trusted. No variant quotes userData.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HashError {
    /// A later Karpenter may hash this field, so skipping it could give a wrong answer.
    #[error("{path} is not a field that this version of nodeward knows")]
    UnknownField { path: String },
    #[error("{path} must be {expected}")]
    WrongType { path: String, expected: &'static str },
    /// A size, duration or alias that Karpenter could not read either.
    #[error("{path} is {value:?}, which is not {expected}")]
    BadValue { path: String, value: String, expected: &'static str },
}

/// The number that Karpenter writes to a class's hash annotation.
///
/// `ca_bundle` is the base64 text itself, and counts only if the version
/// [uses it](HashVersion::uses_ca_bundle).
pub fn hash(spec: &Spec, version: HashVersion, ca_bundle: &str) -> Result<u64, HashError> {
    let spec = spec.as_value();
    let mut hash = record::hash_spec(spec, version)?;
    if version >= HashVersion::V3 {
        hash ^= fnv(family(spec)?.as_bytes());
    }
    if version.uses_ca_bundle() {
        hash ^= fnv(ca_bundle.as_bytes());
    }
    if version >= HashVersion::V6 {
        hash ^= fnv(kubelet::text(&spec["kubelet"]).as_bytes());
    }
    Ok(hash)
}

pub use crate::model::POOL_HASH_VERSION;

/// The number that Karpenter writes to the hash annotation of a v1 NodePool with this stored spec.
pub fn pool_hash(spec: &Value) -> Result<u64, HashError> {
    record::hash_pool_template(&spec["template"])
}

/// The name that Karpenter gave a class's instance profile before v1.7.
pub fn legacy_profile_name(cluster: &str, region: &str, class: &str) -> String {
    format!("{cluster}_{}", fnv(format!("{region}{class}").as_bytes()))
}

/// `amiFamily` wins over the alias, whose version never counts.
pub(crate) fn family(spec: &Value) -> Result<&str, HashError> {
    if let Some(family) = spec["amiFamily"].as_str() {
        return Ok(family);
    }
    let terms = spec["amiSelectorTerms"].as_array().into_iter().flatten();
    let first_alias = terms
        .enumerate()
        .filter_map(|(index, term)| Some((index, term["alias"].as_str()?)))
        .find(|(_, alias)| !alias.is_empty());
    let Some((index, alias)) = first_alias else {
        return Ok("Custom");
    };
    schema::alias_family(alias).ok_or_else(|| HashError::BadValue {
        path: format!("spec.amiSelectorTerms[{index}].alias"),
        value: alias.to_owned(),
        expected: "an alias of a known family, such as al2023@latest",
    })
}
