//! A class's spec, checked against the hash's field table and given the CRD's defaults.

use serde_json::{Value, json};

use super::{
    Problem, admission,
    admission::class as rules,
    convert::{Converter, set_default},
    node::Entry,
    typed,
};
use crate::{
    hash::{
        HashError, hash,
        schema::{KUBELET, Record, Type},
    },
    model::{Api, HashVersion, Resource, Spec},
};

/// Also returns what would be wrong with `kubelet` if it were not free-form.
pub fn stored_spec(resource: Resource, spec: &Entry, converter: &mut Converter) -> (Value, Vec<Problem>) {
    // The newest version of each API knows every field that the API has.
    let version = match resource.api {
        Api::V1 => HashVersion::V6,
        Api::V1Beta1 => HashVersion::V2,
        Api::V1Alpha => HashVersion::Template,
    };
    let mut stored = typed::convert(spec, Type::Record(Record::of_spec(version)), "spec", version, converter);
    if !converter.problems.is_empty() {
        return (stored, Vec::new());
    }
    match resource.api {
        Api::V1 => {
            admit(&mut stored, 1, rules::V1, converter);
            rules::check_family(&stored, converter);
        }
        Api::V1Beta1 => admit(&mut stored, 2, rules::V1BETA1, converter),
        // Its CRD has no defaults and no rules.
        Api::V1Alpha => {}
    }
    refuse_unhashable(&stored, version, converter);

    let mut strict = converter.fork();
    if let Some(kubelet) = spec.value.entry("kubelet").filter(|kubelet| !kubelet.value.is_null()) {
        let (path, version) = ("spec.kubelet", HashVersion::V5);
        let fixed = typed::convert(kubelet, Type::Record(&KUBELET), path, version, &mut strict);
        refuse_unhashable(&stored, version, &mut strict);
        if strict.problems.is_empty() {
            admission::check(rules::KUBELET, &fixed, path, &mut strict);
        }
    }
    (stored, strict.problems)
}

fn admit(spec: &mut Value, hop_limit: i64, of_api: admission::Rules, converter: &mut Converter) {
    let options = &mut spec["metadataOptions"];
    set_default(&mut options["httpEndpoint"], json!("enabled"));
    set_default(&mut options["httpProtocolIPv6"], json!("disabled"));
    set_default(&mut options["httpPutResponseHopLimit"], json!(hop_limit));
    set_default(&mut options["httpTokens"], json!("required"));
    admission::check(rules::SINCE_V1BETA1, spec, "spec", converter);
    admission::check(of_api, spec, "spec", converter);
}

/// Hashing the spec checks its sizes, durations, aliases and number ranges.
fn refuse_unhashable(spec: &Value, version: HashVersion, converter: &mut Converter) {
    if converter.problems.is_empty()
        && let Err(error) = hash(&Spec::new(spec.clone()), version, "")
    {
        let (HashError::UnknownField { path } | HashError::WrongType { path, .. } | HashError::BadValue { path, .. }) =
            &error;
        converter.refuse_at(path, error.to_string());
    }
}
