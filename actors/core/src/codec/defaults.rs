//! The images that the APIs before v1 give a class that selects none.

use crate::{
    codec::alias,
    model::{Catalog, CatalogEntry, Failure, FailureReason, ImageSource, Refresh, Variant},
};

pub fn images(family: &str) -> ImageSource {
    let entries = match family {
        "AL2" | "AL2023" | "Bottlerocket" | "Windows2019" | "Windows2022" => of_alias(family),
        "Ubuntu" => ["amd64", "arm64"].into_iter().map(ubuntu).collect(),
        _ => {
            let message = format!("amiFamily {family:?} has no default images: add an AMI selector");
            return ImageSource::Invalid(Failure::new(FailureReason::AmiNotFound, message));
        }
    };
    // These versions of Karpenter look the image up again each minute. Caching it for longer would
    // report their newest nodes as drifted.
    ImageSource::Published(Catalog {
        name: family.to_owned(),
        entries,
        minors: 0..=u32::MAX,
        refresh: Refresh::EachInterval,
    })
}

/// The family's `latest` paths, with the variants that they had before v1.
fn of_alias(family: &str) -> Vec<CatalogEntry> {
    let catalog = alias::catalog(&format!("{}@latest", family.to_lowercase()));
    let mut entries = catalog.map(|catalog| catalog.entries).unwrap_or_default();
    if family == "AL2023" {
        entries.retain(|entry| entry.variants == [Variant::Standard]);
    }
    for entry in &mut entries {
        entry.architecture = Some(if entry.path.contains("arm64") { "arm64" } else { "amd64" });
        entry.variants = match (family, entry.variants) {
            ("AL2023", _) => &[Variant::Any],
            ("Bottlerocket", [Variant::Nvidia]) => &[Variant::Nvidia, Variant::Neuron],
            ("Bottlerocket", _) => &[Variant::Standard],
            (_, variants) => variants,
        };
    }
    entries
}

fn ubuntu(architecture: &'static str) -> CatalogEntry {
    let version = CatalogEntry::VERSION;
    CatalogEntry {
        path: format!(
            "/aws/service/canonical/ubuntu/eks/20.04/{version}/stable/current/{architecture}/hvm/ebs-gp2/ami-id"
        ),
        variants: &[Variant::Any],
        architecture: Some(architecture),
    }
}
