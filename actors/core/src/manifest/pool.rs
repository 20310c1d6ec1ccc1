//! A pool's spec, checked against its CRD and given that CRD's defaults.

use serde_json::{Value, json};

use super::{
    admission,
    admission::pool as rules,
    convert::{Converter, set_default},
    node::Entry,
    typed,
};
use crate::{
    hash::schema::{
        Field, KUBELET, Record, Type,
        Type::{I64, List, Map, Size, Str},
        unhashed as field,
    },
    model::{Api, HashVersion, Resource},
};

pub fn stored_spec(resource: Resource, spec: &Entry, converter: &mut Converter) -> Value {
    let shape = match resource.api {
        Api::V1 => V1,
        Api::V1Beta1 => V1BETA1,
        Api::V1Alpha => return provisioner_spec(spec, converter),
    };
    let mut stored = typed::convert(spec, shape, "spec", HashVersion::V6, converter);
    if !converter.problems.is_empty() {
        return stored;
    }
    fill_defaults(resource.api, &mut stored);
    admission::check(rules::SINCE_V1BETA1, &stored, "spec", converter);
    if resource.api == Api::V1 {
        admission::check(rules::V1, &stored, "spec", converter);
    }
    stored
}

fn fill_defaults(api: Api, spec: &mut Value) {
    let disruption = &mut spec["disruption"];
    if api == Api::V1 {
        set_default(disruption, json!({"consolidateAfter": "0s"}));
        set_default(&mut disruption["consolidationPolicy"], json!("WhenEmptyOrUnderutilized"));
    } else {
        set_default(&mut disruption["consolidationPolicy"], json!("WhenUnderutilized"));
        set_default(&mut disruption["expireAfter"], json!("720h"));
    }
    set_default(&mut disruption["budgets"], json!([{}]));
    for budget in disruption["budgets"].as_array_mut().into_iter().flatten() {
        set_default(&mut budget["nodes"], json!("10%"));
    }
    if let Some(claim) = spec.pointer_mut("/template/spec").filter(|_| api == Api::V1) {
        set_default(&mut claim["expireAfter"], json!("720h"));
    }
}

/// It is only compared with the live one, where a misspelt field shows as a change.
fn provisioner_spec(spec: &Entry, converter: &mut Converter) -> Value {
    if !spec.value.is_map() {
        converter.refuse_type(&spec.value, "spec", spec.line, "a map");
    }
    let mut stored = converter.free_form(&spec.value, "spec");
    drop_nulls(&mut stored);
    stored
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, value| !value.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A record of this table is never hashed, so it needs no name.
macro_rules! record {
    ($($field:expr),* $(,)?) => { Type::Record(&Record { name: "", fields: &[$($field),*] }) };
}

const LIMITS: Field = field("limits", Map(&Size));
const METADATA: Field = field("metadata", record![field("labels", Map(&Str)), field("annotations", Map(&Str))]);
const TAINTS: Type =
    List(&record![field("key", Str), field("value", Str), field("effect", Str), field("timeAdded", Str)]);
const REQUIREMENTS: Type =
    List(&record![field("key", Str), field("operator", Str), field("values", List(&Str)), field("minValues", I64)]);

#[rustfmt::skip]
const V1: Type = record![
    field("template", record![METADATA, field("spec", record![
        field("nodeClassRef", record![field("group", Str), field("kind", Str), field("name", Str)]),
        field("requirements", REQUIREMENTS),
        field("taints", TAINTS),
        field("startupTaints", TAINTS),
        field("expireAfter", Str),
        field("terminationGracePeriod", Str),
    ])]),
    field("disruption", record![
        field("consolidationPolicy", Str),
        field("consolidateAfter", Str),
        field("budgets", List(&record![field("nodes", Str), field("schedule", Str), field("duration", Str), field("reasons", List(&Str))])),
    ]),
    LIMITS,
    field("weight", I64),
    field("replicas", I64),
];

#[rustfmt::skip]
const V1BETA1: Type = record![
    field("template", record![METADATA, field("spec", record![
        field("nodeClassRef", record![field("apiVersion", Str), field("kind", Str), field("name", Str)]),
        field("requirements", REQUIREMENTS),
        field("taints", TAINTS),
        field("startupTaints", TAINTS),
        field("kubelet", Type::Record(&KUBELET)),
        field("resources", record![]),
    ])]),
    field("disruption", record![
        field("consolidationPolicy", Str),
        field("consolidateAfter", Str),
        field("expireAfter", Str),
        field("budgets", List(&record![field("nodes", Str), field("schedule", Str), field("duration", Str)])),
    ]),
    LIMITS,
    field("weight", I64),
];
