//! What a node was launched from and what its pool launches now, as digests of the checker's own.

use nodeward_core::{
    api::Ignore,
    hash::fnv,
    model::{Class, Pool, labels},
    nodeclass::wildcard,
};
use serde_json::{Value, json};

use super::ignored_fields::{is_hashed, leaves};
use crate::{fleet::Origin, world::WorldState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The class's hashed spec together with the image.
    pub image: u64,
    /// The pool's hashed template, and the same with its requirements.
    pub template: u64,
    pub whole_template: u64,
    pub subnet: u64,
    pub groups: u64,
    /// All that people had written in the class and the template.
    pub written: u64,
}

/// What a pool launches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    /// As in [`Parts`], by architecture.
    images: Vec<(String, u64)>,
    pub template: u64,
    pub whole_template: u64,
    pub subnets: Vec<u64>,
    pub groups: u64,
    pub written: u64,
}

fn digest(value: &Value) -> u64 {
    fnv(value.to_string().as_bytes())
}

/// The digests of the hashed fields, and of all fields.
fn digests(path: &str, spec: &Value, ignore: &Ignore) -> (u64, u64) {
    let mut fields = leaves(path, spec, &ignore.fields);
    let whole = digest(&json!(fields));
    fields.retain(|path, _| is_hashed(path));
    // An alias sets the image family, which the hash covers.
    (
        digest(&json!([path, fields, spec["amiSelectorTerms"][0]["alias"].as_str().map(|it| it.split('@').next())])),
        whole,
    )
}

fn groups<'a>(state: &WorldState, ids: impl Iterator<Item = &'a str>, ignore: &Ignore) -> u64 {
    let is_ignored = |id: &str| {
        let name = state.cloud.security_groups.get(id).map_or("", |group| &group.name);
        ignore.security_groups.iter().any(|pattern| pattern == id || wildcard::matches(pattern, name))
    };
    let mut ids: Vec<&str> = ids.filter(|id| !is_ignored(id)).collect();
    ids.sort_unstable();
    digest(&json!(ids))
}

impl Parts {
    pub fn of(state: &WorldState, origin: &Origin, ignore: &Ignore) -> Self {
        let (class, whole_class) = digests("spec", &origin.class_spec, ignore);
        let (template, whole_template) = digests("spec.template", &origin.template, ignore);
        Self {
            image: digest(&json!([class, origin.image])),
            template,
            whole_template,
            subnet: fnv(origin.subnet.as_bytes()),
            groups: groups(state, origin.groups.iter().map(String::as_str), ignore),
            written: digest(&json!([whole_class, whole_template])),
        }
    }

    /// Those that can be good or untried.
    pub fn each(&self) -> [u64; 4] {
        [self.image, self.whole_template, self.subnet, self.groups]
    }
}

impl Wanted {
    pub fn of(state: &WorldState, pool: &Pool, class: &Class, ignore: &Ignore) -> Self {
        let (hashed, whole_class) = digests("spec", class.spec.as_value(), ignore);
        let (template, whole_template) = digests("spec.template", &pool.spec["template"], ignore);
        let images = class.status.amis.iter().map(|image| {
            let arch = image.requirements.iter().find(|it| it.key == labels::ARCH).and_then(|it| it.values.first());
            (arch.cloned().unwrap_or_default(), digest(&json!([hashed, image.id])))
        });
        let mut images: Vec<_> = images.collect();
        let mut subnets: Vec<_> = class.status.subnets.iter().map(|it| fnv(it.id.as_str().as_bytes())).collect();
        images.sort();
        subnets.sort_unstable();
        let groups = groups(state, class.status.security_groups.iter().map(|group| group.id.as_str()), ignore);
        let written = digest(&json!([whole_class, whole_template]));
        Self { images, template, whole_template, subnets, groups, written }
    }

    pub fn images(&self) -> impl Iterator<Item = u64> {
        self.images.iter().map(|(_, image)| *image)
    }

    pub fn image_for(&self, arch: &str) -> Option<u64> {
        self.images.iter().find(|(own, _)| own == arch).map(|(_, image)| *image)
    }

    /// Those that can be good or untried.
    pub fn each(&self) -> impl Iterator<Item = u64> {
        self.images().chain([self.whole_template, self.groups]).chain(self.subnets.iter().copied())
    }

    /// Whether a node with these parts has not drifted, its requirements aside. A selector that finds nothing drifts none.
    pub fn gives(&self, parts: &Parts) -> bool {
        (self.images.is_empty() || self.images().any(|image| image == parts.image))
            && (self.subnets.is_empty() || self.subnets.contains(&parts.subnet))
            && (self.template, self.groups) == (parts.template, parts.groups)
    }

    /// Whether all that has changed since `earlier` is that AWS gives more subnets.
    pub fn only_adds_subnets_to(&self, earlier: &Self) -> bool {
        earlier.subnets.iter().all(|subnet| self.subnets.contains(subnet))
            && *earlier == Self { subnets: earlier.subnets.clone(), ..self.clone() }
    }
}
