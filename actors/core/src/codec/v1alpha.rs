//! AWSNodeTemplate, Machine and Provisioner, as Karpenter v0.31.5 reads them.

use serde::Deserialize;
use serde_json::Value;

use super::{Dialect, defaults, parse_value, terms::trusted_owners, wire::ClassRef};
use crate::model::{
    ApiFeatures, ClassStatus, HashVersion, ImageSearch, ImageSource, Key, Kind, ProfileSource, Selectors, Tags, Term,
    labels,
};

pub const DIALECT: Dialect = Dialect {
    features: ApiFeatures {
        dated_status: false,
        finalizer: false,
        selects_reservations: false,
        rotating_profiles: false,
        cluster_tag: "karpenter.sh/managed-by",
        template_cluster_tag: "karpenter.k8s.aws/cluster",
        hash_versions: &[HashVersion::Template],
        default_hash_version: HashVersion::Template,
    },
    hash_annotation: "karpenter.k8s.aws/nodetemplate-hash",
    version_annotation: None,
    unlabelled_version: "template",
    hash_reason: "NodeTemplateDrift",
    pool_kind: Kind::Provisioner,
    pool_label: "karpenter.sh/provisioner-name",
    condition_prefix: "Machine",
    selectors,
    // A Machine from an inline provider has no `machineTemplateRef`, but is still an AWS node.
    class_of_claim: |spec| Some(template_key(spec.machine_template_ref.as_ref().unwrap_or(&ClassRef::default()))),
    class_of_pool: |spec| ClassRef::at(spec, "/providerRef").map(|reference| template_key(&reference)),
    fit_status,
    finish_mark: |condition, _| condition["severity"] = "Warning".into(),
};

/// An image tag with one of these keys is a requirement.
pub const WELL_KNOWN_LABELS: &[&str] = &[
    labels::ARCH,
    labels::OS,
    labels::WINDOWS_BUILD,
    labels::GPU_COUNT,
    labels::ACCELERATOR_COUNT,
    labels::INSTANCE_TYPE,
    labels::CAPACITY_TYPE,
    "karpenter.sh/provisioner-name",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
    "karpenter.k8s.aws/instance-accelerator-manufacturer",
    "karpenter.k8s.aws/instance-accelerator-name",
    "karpenter.k8s.aws/instance-category",
    "karpenter.k8s.aws/instance-cpu",
    "karpenter.k8s.aws/instance-encryption-in-transit-supported",
    "karpenter.k8s.aws/instance-family",
    "karpenter.k8s.aws/instance-generation",
    "karpenter.k8s.aws/instance-gpu-manufacturer",
    "karpenter.k8s.aws/instance-gpu-memory",
    "karpenter.k8s.aws/instance-gpu-name",
    "karpenter.k8s.aws/instance-hypervisor",
    "karpenter.k8s.aws/instance-local-nvme",
    "karpenter.k8s.aws/instance-memory",
    "karpenter.k8s.aws/instance-network-bandwidth",
    "karpenter.k8s.aws/instance-pods",
    "karpenter.k8s.aws/instance-size",
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct TemplateSpec {
    subnet_selector: Tags,
    security_group_selector: Tags,
    ami_selector: Tags,
    ami_family: Option<String>,
    instance_profile: Option<String>,
    launch_template: Option<String>,
}

fn selectors(spec: &Value) -> Result<Selectors, String> {
    let spec: TemplateSpec = parse_value(spec, "spec.")?;
    let images = if spec.ami_selector.is_empty() {
        defaults::images(spec.ami_family.as_deref().unwrap_or("AL2"))
    } else {
        let search = ImageSearch { available_or_deprecated: false, requirement_tags: WELL_KNOWN_LABELS };
        ImageSource::Selected { terms: vec![image_term(&spec.ami_selector)], search }
    };
    let groups = Some(&spec.security_group_selector).filter(|selector| !selector.is_empty());
    Ok(Selectors {
        subnets: vec![term(&spec.subnet_selector)],
        security_groups: groups.map(term).into_iter().collect(),
        images,
        reservations: Vec::new(),
        placement_group: None,
        profile: spec.instance_profile.map_or(ProfileSource::None, |name| ProfileSource::Named(name.into())),
        // Tags are read only for a managed profile and by the v1 validation, and this kind has neither.
        tags: Tags::new(),
        own_launch_template: spec.launch_template.is_some(),
    })
}

fn term(selector: &Tags) -> Term {
    let mut term = Term::default();
    for (key, list) in selector {
        let values = list.split(',').map(|value| value.trim().to_owned());
        match key.as_str() {
            "aws-ids" | "aws::ids" => term.ids.extend(values),
            _ => drop(term.tags.insert(key.clone(), values.collect())),
        }
    }
    term
}

fn image_term(selector: &Tags) -> Term {
    let mut term = term(selector);
    term.names = term.tags.remove("aws::name").unwrap_or_default();
    term.owners = term.tags.remove("aws::owners").unwrap_or_else(trusted_owners);
    term
}

fn template_key(reference: &ClassRef) -> Key {
    Key::new(Kind::AWSNodeTemplate, &reference.name)
}

fn fit_status(_stored: &ClassStatus, status: &mut ClassStatus) {
    status.conditions.clear();
    status.instance_profile = None;
    status.subnets.iter_mut().for_each(|subnet| subnet.zone_id.clear());
    status.amis.iter_mut().for_each(|image| image.deprecated = false);
}
