//! Which images a class offers, and which of them a node should run.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::Timestamp;

use crate::model::{Image, ImageEntry, ImageSearch, Labels, Requirement, Variant, labels};

/// An image, and the machines that it is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub image: Image,
    pub requirements: Vec<Requirement>,
}

impl Candidate {
    /// An image that a selector found. `None` if Kubernetes does not run on its architecture.
    pub fn selected(image: &Image, search: ImageSearch) -> Option<Self> {
        let tagged = image
            .tags
            .iter()
            .filter(|(key, _)| *key != labels::ARCH && search.requirement_tags.contains(&key.as_str()));
        let requirements = tagged.map(|(key, value)| one_of(key, value)).collect();
        Some(Self::new(image, architecture(image)?, requirements))
    }

    pub fn published(image: &Image, architecture: &str, variant: Variant) -> Self {
        let requirements = match variant {
            Variant::Any => vec![],
            Variant::Standard => vec![absent(labels::GPU_COUNT), absent(labels::ACCELERATOR_COUNT)],
            Variant::Nvidia => vec![present(labels::GPU_COUNT)],
            Variant::Neuron => vec![present(labels::ACCELERATOR_COUNT)],
            Variant::Windows { build } => vec![one_of(labels::OS, "windows"), one_of(labels::WINDOWS_BUILD, build)],
        };
        Self::new(image, architecture, requirements)
    }

    fn new(image: &Image, architecture: &str, mut requirements: Vec<Requirement>) -> Self {
        requirements.push(one_of(labels::ARCH, architecture));
        requirements.sort_by(|a, b| (a.key.len(), &a.key).cmp(&(b.key.len(), &b.key)));
        Self { image: image.clone(), requirements }
    }
}

/// Kubernetes's word for the image's architecture.
pub fn architecture(image: &Image) -> Option<&'static str> {
    match image.architecture.as_str() {
        "x86_64" => Some("amd64"),
        "arm64" => Some("arm64"),
        _ => None,
    }
}

/// Whether the architecture is missing, or is not one that EC2 is known to have.
pub(crate) fn has_unknown_architecture(image: &Image) -> bool {
    architecture(image).is_none() && !["i386", "x86_64_mac", "arm64_mac"].contains(&image.architecture.as_str())
}

/// One image for each set of requirements, newest first.
pub fn choose(candidates: &[Candidate], now: Timestamp) -> Vec<ImageEntry> {
    fn preference(image: &Image, now: Timestamp) -> (bool, i64, &str) {
        (!image.is_deprecated(now), image.created.as_second(), &image.name)
    }
    let mut best: BTreeMap<&Vec<Requirement>, &Image> = BTreeMap::new();
    for Candidate { image, requirements } in candidates {
        let holder = best.entry(requirements).or_insert(image);
        if preference(image, now) > preference(holder, now) {
            *holder = image;
        }
    }

    let mut chosen = Vec::from_iter(best);
    chosen.sort_by_key(|(_, image)| (Reverse(image.created.as_second()), &image.id));
    let entry = |(requirements, image): (&Vec<Requirement>, &Image)| ImageEntry {
        id: image.id.clone(),
        name: image.name.clone(),
        deprecated: image.is_deprecated(now),
        requirements: requirements.clone(),
    };
    chosen.into_iter().map(entry).collect()
}

/// The first entry that fits a node is the one that it should run. An error says why we cannot tell.
pub fn expected_for<'a>(entries: &'a [ImageEntry], node: &Labels) -> Result<Option<&'a ImageEntry>, String> {
    if node.get(labels::ARCH).is_none() {
        return Err(format!("the claim has no {} label", labels::ARCH));
    }
    for entry in entries {
        let mut fits = true;
        for requirement in &entry.requirements {
            fits &= holds(requirement, node)?;
        }
        if fits {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

fn holds(requirement: &Requirement, node: &Labels) -> Result<bool, String> {
    let Requirement { key, operator, values } = requirement;
    let value = node.get(key);
    // Karpenter matches images against the instance type, so a label that we do not know need not be on the claim.
    let is_known = value.is_some() || crate::codec::WELL_KNOWN_LABELS.contains(&key.as_str());
    match operator.as_str() {
        "In" if is_known => Ok(values.iter().any(|wanted| value == Some(wanted))),
        "Exists" if is_known => Ok(value.is_some()),
        "DoesNotExist" if is_known => Ok(value.is_none()),
        _ => Err(format!("an image requires {key} {operator}, which nodeward cannot evaluate")),
    }
}

fn one_of(key: &str, value: &str) -> Requirement {
    Requirement { key: key.to_owned(), operator: "In".to_owned(), values: vec![value.to_owned()] }
}

fn present(key: &str) -> Requirement {
    Requirement { key: key.to_owned(), operator: "Exists".to_owned(), values: Vec::new() }
}

fn absent(key: &str) -> Requirement {
    Requirement { key: key.to_owned(), operator: "DoesNotExist".to_owned(), values: Vec::new() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_label_decides_a_requirement_only_if_we_know_the_label() {
        let node = Labels::from_iter([(labels::ARCH, "amd64"), ("example.com/set", "a")]);
        assert_eq!(holds(&absent(labels::GPU_COUNT), &node), Ok(true));
        assert_eq!(holds(&one_of("example.com/set", "b"), &node), Ok(false));
        for requirement in [one_of("example.com/new", "a"), present("example.com/new"), absent("example.com/new")] {
            assert!(holds(&requirement, &node).is_err(), "{requirement:?}");
        }
    }
}
