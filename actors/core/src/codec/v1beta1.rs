//! The v1beta1 API: Karpenter v0.32 to v0.37.

use serde_json::Value;

use super::{Dialect, defaults, terms::ClassSpec, v1, v1alpha, wire::ClassRef};
use crate::model::{
    ApiFeatures, ClassStatus,
    HashVersion::{V1, V2},
    Key, Kind, READY, Selectors, Truth,
};

pub const DIALECT: Dialect = Dialect {
    features: ApiFeatures {
        dated_status: false,
        finalizer: true,
        selects_reservations: false,
        rotating_profiles: false,
        cluster_tag: "karpenter.sh/managed-by",
        template_cluster_tag: "karpenter.k8s.aws/cluster",
        hash_versions: &[V1, V2],
        default_hash_version: V2,
    },
    unlabelled_version: "v1",
    selectors,
    class_of_claim: |spec| class_key(spec.node_class_ref.as_ref()?),
    class_of_pool: |spec| class_key(&ClassRef::at(spec, "/template/spec/nodeClassRef")?),
    fit_status,
    finish_mark: v1alpha::DIALECT.finish_mark,
    ..v1::DIALECT
};

fn selectors(spec: &Value) -> Result<Selectors, String> {
    let spec = ClassSpec::parse(spec)?;
    let images = if spec.ami_selector_terms.is_empty() {
        defaults::images(spec.ami_family.as_deref().unwrap_or_default())
    } else {
        spec.selected_images()
    };
    Ok(spec.into_intent(images))
}

/// Only the name is required here.
fn class_key(reference: &ClassRef) -> Option<Key> {
    let kind = Kind::EC2NodeClass;
    (reference.kind.is_empty() || reference.kind == kind.name()).then(|| Key::new(kind, &reference.name))
}

/// v0.37 added `zoneID` and a lone `Ready`; the CRDs before it prune both. They are written with a class's
/// first status, and again only if they were kept, or every pass would find something to write.
fn fit_status(stored: &ClassStatus, status: &mut ClassStatus) {
    for image in &mut status.amis {
        image.deprecated = false;
    }
    let is_first = *stored == ClassStatus::default();
    if !is_first && stored.conditions.is_empty() {
        status.conditions.clear();
        status.subnets.iter_mut().for_each(|subnet| subnet.zone_id.clear());
        return;
    }

    let Some(mut ready) = status.condition(READY).cloned() else { return };
    status.conditions.clone_from(&stored.conditions);
    ready.observed_generation = None;
    match ready.status {
        Truth::False => "NodeClassNotReady".clone_into(&mut ready.reason),
        // A transient failure keeps the stored `Ready`, since this API has no other condition with the last result.
        Truth::Unknown if stored.condition(READY).is_some() => return,
        Truth::True | Truth::Unknown => {}
    }
    status.conditions.retain(|condition| condition.name != READY);
    status.conditions.push(ready);
}
