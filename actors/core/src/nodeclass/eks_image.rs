//! What the name of one of AWS's images for EKS says about it.

use std::sync::LazyLock;

use regex_lite::Regex;

#[derive(Debug, PartialEq, Eq)]
pub struct EksImage {
    /// As `amiFamily` spells it.
    pub family: &'static str,
    /// Of the Kubernetes version of its kubelet.
    pub minor: u32,
}

/// Whole names, because people's own images often start as AWS's do. The one group is the minor version.
static FAMILIES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let al2023 = r"amazon-eks-node-al2023-(?:x86_64|arm64)-(?:standard|neuron|nvidia(?:-\d+)?)-1\.(\d+)-v\d{8}";
    let al2 = r"amazon-eks-(?:arm64-|gpu-)?node-1\.(\d+)-v\d{8}";
    let bottlerocket = r"bottlerocket-aws-k8s-1\.(\d+)(?:-nvidia)?(?:-fips)?-(?:x86_64|aarch64)-v[\d.]+-[0-9a-f]{7,8}";
    let windows = |year| format!(r"Windows_Server-{year}-English-(?:Core|Full)-EKS_Optimized-1\.(\d+)-[\d.]{{10}}");
    let patterns = [
        (al2023.to_owned(), "AL2023"),
        (al2.to_owned(), "AL2"),
        (bottlerocket.to_owned(), "Bottlerocket"),
        (windows(2019), "Windows2019"),
        (windows(2022), "Windows2022"),
        (windows(2025), "Windows2025"),
    ];
    patterns.into_iter().filter_map(|(name, family)| Some((Regex::new(&format!("^{name}$")).ok()?, family))).collect()
});

impl EksImage {
    /// `None` for any other name.
    pub fn named(name: &str) -> Option<Self> {
        FAMILIES
            .iter()
            .find_map(|(pattern, family)| Some(Self { family, minor: pattern.captures(name)?[1].parse().ok()? }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_the_family_and_the_version() {
        for (name, read) in [
            ("amazon-eks-node-al2023-x86_64-standard-1.34-v20261120", Some(("AL2023", 34))),
            ("amazon-eks-gpu-node-1.29-v20240117", Some(("AL2", 29))),
            ("bottlerocket-aws-k8s-1.31-nvidia-x86_64-v1.26.1-943d9a41", Some(("Bottlerocket", 31))),
            ("Windows_Server-2022-English-Core-EKS_Optimized-1.30-2024.06.17", Some(("Windows2022", 30))),
            ("Windows_Server-2022-English-Full-Base-2024.06.13", None),
            ("amazon-eks-node-al2023-arm64-nvidia-1.33-v20260301", Some(("AL2023", 33))),
            ("amazon-eks-arm64-node-1.32-v20251101", Some(("AL2", 32))),
            ("bottlerocket-aws-k8s-1.33-fips-aarch64-v1.40.0-807acc8b", Some(("Bottlerocket", 33))),
            ("corp-gpu-1.30", None),
            ("amazon-eks-node-1.33-al2023-shop-20260301", None),
            ("amazon-eks-node-1.33-v20260301-shop", None),
            ("amazon-eks-node-al2023-stig-1.2-k8s-1.33-v20260301", None),
            ("bottlerocket-aws-k8s-shop-1.2-x86_64", None),
            ("Windows_Server-2022-shop-1.4-2026.03.01", None),
        ] {
            assert_eq!(EksImage::named(name).map(|image| (image.family, image.minor)), read, "{name}");
        }
    }
}
