//! What the name of one of AWS's images for EKS says about it.

#[derive(Debug, PartialEq, Eq)]
pub struct EksImage {
    /// As `amiFamily` spells it.
    pub family: &'static str,
    /// Of the Kubernetes version of its kubelet.
    pub minor: u32,
}

/// The first that a name starts with decides.
const FAMILIES: [(&str, &str); 8] = [
    ("amazon-eks-node-al2023-", "AL2023"),
    ("amazon-eks-node-1.", "AL2"),
    ("amazon-eks-arm64-node-1.", "AL2"),
    ("amazon-eks-gpu-node-1.", "AL2"),
    ("bottlerocket-aws-k8s-", "Bottlerocket"),
    ("Windows_Server-2019-", "Windows2019"),
    ("Windows_Server-2022-", "Windows2022"),
    ("Windows_Server-2025-", "Windows2025"),
];

impl EksImage {
    /// `None` for any other name.
    pub fn named(name: &str) -> Option<Self> {
        let (_, family) = FAMILIES.iter().find(|(start, _)| name.starts_with(start))?;
        Some(Self { family, minor: name.split('-').find_map(|word| word.strip_prefix("1.")?.parse().ok())? })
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
            ("corp-gpu-1.30", None),
        ] {
            assert_eq!(EksImage::named(name).map(|image| (image.family, image.minor)), read, "{name}");
        }
    }
}
