//! The v1 API: Karpenter v1.0 and later.

use serde_json::Value;

use super::{Dialect, terms::ClassSpec, wire::ClassRef};
use crate::{
    codec::alias,
    model::{
        ApiFeatures,
        HashVersion::{V3, V4, V5, V6},
        ImageSource, Key, Kind, Meta, Selectors,
    },
};

pub const DIALECT: Dialect = Dialect {
    features: ApiFeatures {
        dated_status: true,
        finalizer: true,
        selects_reservations: true,
        rotating_profiles: true,
        cluster_tag: "eks:eks-cluster-name",
        template_cluster_tag: "eks:eks-cluster-name",
        hash_versions: &[V3, V4, V5, V6],
        default_hash_version: V5,
    },
    hash_annotation: "karpenter.k8s.aws/ec2nodeclass-hash",
    version_annotation: Some("karpenter.k8s.aws/ec2nodeclass-hash-version"),
    unlabelled_version: "",
    hash_reason: "NodeClassDrift",
    pool_kind: Kind::NodePool,
    pool_label: "karpenter.sh/nodepool",
    condition_prefix: "",
    selectors,
    class_of_claim: |spec| class_key(spec.node_class_ref.as_ref()?),
    class_of_pool: |spec| class_key(&ClassRef::at(spec, "/template/spec/nodeClassRef")?),
    fit_status: |_, _| {},
    finish_mark,
};

fn selectors(spec: &Value) -> Result<Selectors, String> {
    let spec = ClassSpec::parse(spec)?;
    let images = match spec.ami_selector_terms.iter().find(|term| !term.alias.is_empty()) {
        Some(term) => alias::catalog(&term.alias).map_or_else(ImageSource::Invalid, ImageSource::Published),
        None => spec.selected_images(),
    };
    Ok(spec.into_intent(images))
}

fn class_key(reference: &ClassRef) -> Option<Key> {
    let kind = Kind::EC2NodeClass;
    (reference.group == kind.group() && reference.kind == kind.name()).then(|| Key::new(kind, &reference.name))
}

fn finish_mark(condition: &mut Value, claim: &Meta) {
    condition["message"] = condition["reason"].clone();
    condition["observedGeneration"] = claim.generation.into();
}
