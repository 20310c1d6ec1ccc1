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

/// What a Karpenter from before hash v6 makes of a spec. Its `kubelet` has fixed fields, and it has no `enclaveOptions`.
#[derive(Debug, Default)]
pub struct BeforeV6 {
    pub problems: Vec<Problem>,
    pub dropped: Vec<Problem>,
    /// The spec without the `dropped` fields, if there are any.
    pub spec: Option<Spec>,
}

pub fn stored_spec(resource: Resource, spec: &Entry, converter: &mut Converter) -> (Value, BeforeV6) {
    // The newest version of each API knows every field that the API has.
    let version = match resource.api {
        Api::V1 => HashVersion::V6,
        Api::V1Beta1 => HashVersion::V2,
        Api::V1Alpha => HashVersion::Template,
    };
    let mut stored = typed::convert(spec, Type::Record(Record::of_spec(version)), "spec", version, converter);
    if !converter.problems.is_empty() {
        return (stored, BeforeV6::default());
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

    let before_v6 = before_v6(spec, stored.clone(), converter.fork());
    (stored, before_v6)
}

fn before_v6(spec: &Entry, mut stored: Value, mut converter: Converter) -> BeforeV6 {
    let given = |key: &str| spec.value.entry(key).filter(|entry| !entry.value.is_null());
    if let Some(entry) = given("enclaveOptions") {
        converter.refuse_unknown(entry.line, "spec.enclaveOptions needs Karpenter v1.15".to_owned());
        stored.as_object_mut().and_then(|fields| fields.remove("enclaveOptions"));
    }
    if let Some(kubelet) = given("kubelet") {
        let (path, version) = ("spec.kubelet", HashVersion::V5);
        stored["kubelet"] = typed::convert(kubelet, Type::Record(&KUBELET), path, version, &mut converter);
        refuse_unhashable(&stored, version, &mut converter);
        if converter.problems.is_empty() {
            admission::check(rules::KUBELET, &stored["kubelet"], path, &mut converter);
        }
    }
    let Converter { problems, dropped, .. } = converter;
    BeforeV6 { problems, spec: (!dropped.is_empty()).then(|| Spec::new(stored)), dropped }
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
