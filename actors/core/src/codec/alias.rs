//! An AMI alias such as `al2023@v20250101`, as the public SSM parameters behind it.

use crate::model::{
    Catalog, CatalogEntry, Failure, FailureReason, Refresh, Variant,
    Variant::{Neuron, Nvidia, Standard, Windows},
};

const KUBERNETES: &str = CatalogEntry::VERSION;

pub fn catalog(alias: &str) -> Result<Catalog, Failure> {
    let invalid = |problem: &str| Failure::new(FailureReason::InvalidAlias, format!("alias {alias:?} {problem}"));
    let Some((family, version)) =
        alias.split_once('@').filter(|(_, version)| !version.is_empty() && !version.contains('@'))
    else {
        return Err(invalid("is not FAMILY@VERSION, such as al2023@latest"));
    };
    let pinned = Some(version).filter(|version| *version != "latest");

    let (entries, minors) = match (family, pinned) {
        ("al2", _) => (al2(pinned), 0..=32),
        ("al2023", _) => (al2023(pinned), 0..=u32::MAX),
        ("bottlerocket", _) => (bottlerocket(version.trim_start_matches('v')), 0..=u32::MAX),
        ("windows2019", None) => (windows(2019, &[Windows { build: "10.0.17763" }]), 0..=u32::MAX),
        ("windows2022", None) => (windows(2022, &[Windows { build: "10.0.20348" }]), 0..=u32::MAX),
        ("windows2025", None) => (windows(2025, &[Windows { build: "10.0.26100" }]), 35..=u32::MAX),
        ("windows2019" | "windows2022" | "windows2025", Some(_)) => return Err(invalid("can only be @latest")),
        _ => return Err(invalid("names no known family")),
    };
    Ok(Catalog { name: alias.to_owned(), entries, minors, refresh: Refresh::Seldom })
}

fn entry(folder: &str, variants: &'static [Variant]) -> CatalogEntry {
    CatalogEntry { path: format!("/aws/service/{folder}/image_id"), variants, architecture: None }
}

fn amazon_linux(folder: &str, image: &str, pinned: Option<&str>, variants: &'static [Variant]) -> CatalogEntry {
    let release = pinned.map_or("recommended".to_owned(), |version| format!("{image}-{KUBERNETES}-{version}"));
    entry(&format!("eks/optimized-ami/{KUBERNETES}/{folder}/{release}"), variants)
}

fn al2(pinned: Option<&str>) -> Vec<CatalogEntry> {
    vec![
        amazon_linux("amazon-linux-2", "amazon-eks-node", pinned, &[Standard]),
        amazon_linux("amazon-linux-2-arm64", "amazon-eks-arm64-node", pinned, &[Standard]),
        amazon_linux("amazon-linux-2-gpu", "amazon-eks-gpu-node", pinned, &[Neuron, Nvidia]),
    ]
}

fn al2023(pinned: Option<&str>) -> Vec<CatalogEntry> {
    let build = |architecture: &str, variant: &str, variants| {
        let image = format!("amazon-eks-node-al2023-{architecture}-{variant}");
        amazon_linux(&format!("amazon-linux-2023/{architecture}/{variant}"), &image, pinned, variants)
    };
    vec![
        build("x86_64", "standard", &[Standard]),
        build("x86_64", "nvidia", &[Nvidia]),
        build("x86_64", "neuron", &[Neuron]),
        build("arm64", "standard", &[Standard]),
        build("arm64", "nvidia", &[Nvidia]),
    ]
}

fn bottlerocket(version: &str) -> Vec<CatalogEntry> {
    let build = |flavour: &str, architecture: &str, variants| {
        entry(&format!("bottlerocket/aws-k8s-{KUBERNETES}{flavour}/{architecture}/{version}"), variants)
    };
    vec![
        build("", "x86_64", &[Standard, Neuron]),
        build("", "arm64", &[Standard]),
        build("-nvidia", "x86_64", &[Nvidia]),
        build("-nvidia", "arm64", &[Nvidia]),
    ]
}

fn windows(year: u32, variants: &'static [Variant]) -> Vec<CatalogEntry> {
    vec![entry(&format!("ami-windows-latest/Windows_Server-{year}-English-Core-EKS_Optimized-{KUBERNETES}"), variants)]
}
