//! What a class asks for, in terms that every API converts to.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{Failure, PlacementSelector, ProfileName, Tags};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selectors {
    pub subnets: Vec<Term>,
    /// Empty only where the API lets a class go without groups.
    pub security_groups: Vec<Term>,
    pub images: ImageSource,
    pub reservations: Vec<Term>,
    pub placement_group: Option<PlacementSelector>,
    pub profile: ProfileSource,
    pub tags: Tags,
    /// The user's own launch template decides a node's image and groups, so those cannot drift.
    pub own_launch_template: bool,
}

/// One selector term. A resource must fit every field of some term, by any of the field's values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Term {
    pub ids: Vec<String>,
    pub names: Vec<String>,
    pub owners: Vec<String>,
    pub tags: BTreeMap<String, Vec<String>>,
    /// An SSM parameter that holds an image id.
    pub parameter: Option<String>,
    pub match_criteria: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImageSource {
    Selected {
        terms: Vec<Term>,
        search: ImageSearch,
    },
    /// An alias, or a family's defaults.
    Published(Catalog),
    /// The spec names images in a way that nothing can resolve.
    Invalid(Failure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageSearch {
    /// Ask for available images only, deprecated ones included. Otherwise take EC2's default view.
    pub available_or_deprecated: bool,
    /// Image tags with these keys become requirements.
    pub requirement_tags: &'static [&'static str],
}

impl ImageSearch {
    pub const BY_ARCHITECTURE: Self = Self { available_or_deprecated: true, requirement_tags: &[] };
}

/// The public SSM parameters that name a family's images.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Catalog {
    /// As the user wrote it, such as `al2023@latest`.
    pub name: String,
    pub entries: Vec<CatalogEntry>,
    /// The Kubernetes minor releases that the family exists for.
    pub minors: RangeInclusive<u32>,
    pub refresh: Refresh,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CatalogEntry {
    /// With [`CatalogEntry::VERSION`] in place of the Kubernetes version.
    pub path: String,
    pub variants: &'static [Variant],
    /// Set when the path decides it. The image then counts even if EC2 does not describe it.
    pub architecture: Option<&'static str>,
}

impl CatalogEntry {
    pub const VERSION: &str = "{kubernetes}";
}

/// The machines that a published image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Any,
    Standard,
    Nvidia,
    Neuron,
    Windows { build: &'static str },
}

/// How long an answer from AWS may be reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refresh {
    /// Until the job's next interval.
    EachInterval,
    /// For `resolver.alias_interval`: facts that AWS publishes and seldom changes.
    Seldom,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProfileSource {
    /// We keep a profile for this role, which may be written with a path.
    Role(String),
    Named(ProfileName),
    None,
}
