//! Decodes Kubernetes JSON into the model, and encodes decisions as patches.
//!
//! Each generation of Karpenter's API is a [`Dialect`] in a module of its own. Nothing beyond this
//! module knows how they differ.

pub mod alias;
mod claim;
mod class;
mod defaults;
pub mod patch;
mod terms;
#[cfg(test)]
mod tests;
mod v1;
mod v1alpha;
mod v1beta1;
mod wire;

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::wire::ClaimSpec;
pub(crate) use self::{
    v1alpha::WELL_KNOWN_LABELS,
    wire::{
        DEADLINE_ANNOTATION, DO_NOT_DISRUPT_ANNOTATION, POOL_HASH_ANNOTATION, POOL_VERSION_ANNOTATION,
        RESERVATION_LABEL,
    },
};
use crate::model::{
    Api, ApiFeatures, ClassStatus, DriftReason, Key, Kind, Meta, Object, Pool, Resource, Role, Selectors, Unreadable,
};

const BASIS_ANNOTATION: &str = "nodeward.io/hash-basis";

/// How one generation of the API spells things.
struct Dialect {
    features: ApiFeatures,
    hash_annotation: &'static str,
    version_annotation: Option<&'static str>,
    /// The version of a hash that has no version annotation.
    unlabelled_version: &'static str,
    hash_reason: &'static str,
    pool_kind: Kind,
    pool_label: &'static str,
    /// What the names of a claim's conditions start with.
    condition_prefix: &'static str,
    selectors: fn(&Value) -> Result<Selectors, String>,
    class_of_claim: fn(&ClaimSpec) -> Option<Key>,
    class_of_pool: fn(&Value) -> Option<Key>,
    /// Given the stored status and a new one, drops from the new one what this API cannot store.
    fit_status: fn(&ClassStatus, &mut ClassStatus),
    /// Completes a drift condition that has its type, status, reason and time.
    finish_mark: fn(&mut Value, &Meta),
}

fn dialect(api: Api) -> &'static Dialect {
    match api {
        Api::V1 => &v1::DIALECT,
        Api::V1Beta1 => &v1beta1::DIALECT,
        Api::V1Alpha => &v1alpha::DIALECT,
    }
}

/// Reads one object. One that cannot be read comes back as [`Object::Unreadable`], so it harms no other.
pub fn decode(resource: Resource, json: &str) -> Object {
    let decoded = match resource.kind.role() {
        Role::Class => class::decode(resource, json).map(|class| Object::Class(Arc::new(class))),
        Role::Claim => claim::decode(resource, json).map(|claim| Object::Claim(Arc::new(claim))),
        Role::Pool => decode_pool(resource, json).map(|pool| Object::Pool(Arc::new(pool))),
    };
    decoded.unwrap_or_else(|error| {
        let meta = wire::salvage_meta(json).to_meta(resource);
        Object::Unreadable(Arc::new(Unreadable { meta, error }))
    })
}

/// The object with only what [`decode`] reads, and so without userData or
/// `last-applied-configuration`. This is the form that snapshots and recordings store.
pub fn slim(resource: Resource, json: &str) -> Value {
    let dialect = dialect(resource.api);
    let slimmed = match resource.kind.role() {
        Role::Class => parse::<wire::WireClass>(json).map(|class| json!(class.slim(dialect))),
        Role::Claim => parse::<wire::WireClaim>(json).map(|claim| json!(claim.slim(dialect))),
        Role::Pool => parse::<wire::WirePool>(json).map(|pool| json!(pool.slim(dialect))),
    };
    // An unreadable object stays unreadable, and none of its content is kept.
    let mut object = slimmed.unwrap_or_else(|_| json!({"metadata": wire::salvage_meta(json), "spec": "unreadable"}));
    object["apiVersion"] = resource.api_version().into();
    object["kind"] = resource.kind.name().into();
    object
}

/// The resource that an object's `apiVersion` and `kind` name.
pub fn resource_of(object: &Value) -> Option<Resource> {
    Resource::find(object.get("apiVersion")?.as_str()?, object.get("kind")?.as_str()?)
}

/// The `reason` that this API's drift condition has for a drift reason.
pub fn reason_name(api: Api, reason: DriftReason) -> &'static str {
    match reason {
        DriftReason::Hash => dialect(api).hash_reason,
        DriftReason::Image => "AMIDrift",
        DriftReason::SecurityGroups => "SecurityGroupDrift",
        DriftReason::Subnet => "SubnetDrift",
        DriftReason::Reservation => "CapacityReservationDrift",
        DriftReason::PlacementGroup => "PlacementGroupDrift",
    }
}

fn decode_pool(resource: Resource, json: &str) -> Result<Pool, String> {
    let dialect = dialect(resource.api);
    let wire::WirePool { metadata, spec, mut status } = parse::<wire::WirePool>(json)?.slim(dialect);
    let spec = Value::Object(spec);
    Ok(Pool {
        meta: metadata.to_meta(resource),
        class: (dialect.class_of_pool)(&spec),
        spec,
        labels: metadata.labels(),
        stamp: metadata.pool_stamp(),
        not_ready: status.conditions.pop().map(|ready| ready.reason),
        usage: status.resources.iter().map(|(name, amount)| (name.clone(), quantity_text(amount))).collect(),
    })
}

/// A quantity can be stored as a number or as text.
pub(crate) fn quantity_text(quantity: &Value) -> String {
    quantity.as_str().map_or_else(|| quantity.to_string(), str::to_owned)
}

/// Tracking the JSON path is slow, so only an object that fails to parse is parsed again with it.
fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    serde_json::from_str(json).or_else(|_| {
        let value: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
        parse_value(&value, "")
    })
}

fn parse_value<'a, T: Deserialize<'a>>(value: &'a Value, prefix: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        // Serde quotes the value it did not expect, which could be userData.
        let problem = error.inner().to_string();
        let expected = problem.rsplit_once(", expected ").map(|(_, expected)| format!("expected {expected}"));
        format!("{prefix}{}: {}", error.path(), crate::text::in_plain_words(&expected.unwrap_or(problem)))
    })
}
