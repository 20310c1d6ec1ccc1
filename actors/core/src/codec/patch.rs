//! Decisions as patches. Each holds the `resourceVersion` that it was decided on, and each function
//! that returns an `Option` gives `None` for a write that would change nothing.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{BASIS_ANNOTATION, dialect, reason_name};
use crate::{
    model::{Claim, Class, ClassStatus, DriftReason, FINALIZER, HashAnnotation, HashBasis, Meta},
    ports::Patch,
};

/// Puts our finalizer on a class or takes it off, and keeps all others.
pub fn finalizer(class: &Class, present: bool) -> Option<Patch> {
    let others = class.finalizers.iter().map(String::as_str).filter(|finalizer| *finalizer != FINALIZER);
    let finalizers: Vec<&str> = others.chain(present.then_some(FINALIZER)).collect();
    (class.has_finalizer() != present).then(|| merge(&class.meta, json!({"metadata": {"finalizers": finalizers}})))
}

/// Writes the hash annotations of a class, with their basis, or of a claim.
pub fn hash(meta: &Meta, stamp: &HashAnnotation, basis: Option<&HashBasis>) -> Patch {
    let dialect = dialect(meta.api);
    let mut annotations = json!({dialect.hash_annotation: stamp.hash});
    if let Some(key) = dialect.version_annotation {
        annotations[key] = json!(stamp.version);
    }
    if let Some(basis) = basis {
        annotations[BASIS_ANNOTATION] = json!(basis).to_string().into();
    }
    merge(meta, json!({"metadata": {"annotations": annotations}}))
}

/// Writes the fields of a status that differ from the stored ones. Fields we don't know stay.
pub fn status(class: &Class, mut status: ClassStatus) -> Option<Patch> {
    (dialect(class.meta.api).fit_status)(&class.status, &mut status);
    status.keep_subnet_order_of(&class.status);
    if status == class.status {
        return None;
    }
    let (old, new) = (json!(class.status), json!(status));
    let fields = [&old, &new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let changed: Map<String, Value> =
        fields.filter(|field| old[field] != new[field]).map(|field| (field.clone(), new[field].clone())).collect();
    Some(Patch { status: true, ..merge(&class.meta, json!({"status": changed})) })
}

/// Sets or removes a claim's drift condition. It is a JSON patch, because others own the rest of the list.
pub fn mark(claim: &Claim, reason: Option<DriftReason>, now: Timestamp) -> Option<Patch> {
    let meta = &claim.meta;
    let path =
        |index: Option<usize>| index.map_or("/status/conditions/-".to_owned(), |at| format!("/status/conditions/{at}"));
    let operation = match (reason, claim.mark_index) {
        (None, None) => return None,
        (None, index) => json!({"op": "remove", "path": path(index)}),
        (Some(reason), index) => {
            let dialect = dialect(meta.api);
            let since = claim.mark.as_ref().and_then(|mark| mark.since).unwrap_or(now);
            let mut condition = json!({
                "type": format!("{}Drifted", dialect.condition_prefix),
                "status": "True",
                "reason": reason_name(meta.api, reason),
                "lastTransitionTime": crate::time::whole_seconds(since),
            });
            (dialect.finish_mark)(&mut condition, meta);
            json!({"op": if index.is_some() { "replace" } else { "add" }, "path": path(index), "value": condition})
        }
    };
    Some(guarded(meta, &operation))
}

/// A JSON patch of one operation on a status, which fails if the object's `resourceVersion` has changed.
pub(crate) fn guarded(meta: &Meta, operation: &Value) -> Patch {
    let precondition = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": meta.resource_version});
    Patch {
        resource: meta.resource(),
        name: meta.name().to_owned(),
        status: true,
        body: json!([precondition, operation]),
    }
}

pub(crate) fn merge(meta: &Meta, mut body: Value) -> Patch {
    body["metadata"]["resourceVersion"] = json!(meta.resource_version);
    Patch { resource: meta.resource(), name: meta.name().to_owned(), status: false, body }
}
