//! Reads a class of any API.

use super::{BASIS_ANNOTATION, dialect, parse, wire::WireClass};
use crate::model::{Class, HashBasis, Resource};

pub fn decode(resource: Resource, json: &str) -> Result<Class, String> {
    let dialect = dialect(resource.api);
    let WireClass { metadata, spec, mut status } = parse(json)?;
    status.instance_profile.take_if(|name| name.as_str().is_empty());

    let meta = metadata.to_meta(resource);
    let stamp = metadata.stamp(dialect);
    let basis = metadata
        .annotation(BASIS_ANNOTATION)
        .and_then(|text| serde_json::from_str::<HashBasis>(text).ok())
        .filter(|basis| basis.uid == meta.uid && stamp.as_ref().is_some_and(|stamp| *stamp.hash == basis.hash));

    Ok(Class {
        meta,
        labels: metadata.labels(),
        deleting_since: metadata.deletion_timestamp,
        groups_written: metadata.groups_written(),
        selectors: (dialect.selectors)(spec.as_value())?,
        finalizers: metadata.finalizers,
        spec,
        stamp,
        basis,
        status,
        features: dialect.features,
    })
}
