//! Reads the parts of a target, and of each node.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::{Value, json};

use super::{PoolRollout, digest, target::template_of};
use crate::{
    api::{Ignore, Part, Parts, PoolRecord},
    hash::pool_hash,
    model::{Claim, Class, GroupId, HashAnnotation, ImageId, POOL_HASH_VERSION, Pool, ROLLBACK_PREFIX, SubnetId},
    nodeclass::images::expected_for,
};

/// These choose the images, subnets, groups and reservations, and are no part of what a node is launched from.
pub(super) const SELECTORS: [&str; 4] =
    ["amiSelectorTerms", "subnetSelectorTerms", "securityGroupSelectorTerms", "capacityReservationSelectorTerms"];

const MAX_RENAMED: usize = 30;

/// The digests of a pool and its class, without what `ignore` lists. The ledger stores them.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Digests {
    /// All that people write in the template and the class.
    pub spec: String,
    pub requirements: String,
    pub template: String,
    pub class: String,
    pub groups: String,
}

impl Digests {
    pub fn of(pool: &Pool, class: &Class, ignore: &Ignore) -> Self {
        let mut template = template_of(pool, ignore);
        let spec = digest(json!([template, ignore.strip(class.spec.as_value())]));
        let requirements = template.pointer_mut("/spec/requirements").map(Value::take).unwrap_or_default();
        Self {
            spec,
            requirements: digest(requirements),
            template: digest(template),
            class: class_digest(class, ignore),
            groups: groups_of(class, ignore),
        }
    }
}

/// Of the class's spec without its selectors.
fn class_digest(class: &Class, ignore: &Ignore) -> String {
    let mut spec = ignore.strip(class.spec.as_value());
    // The alias's family picks the userData that Karpenter generates.
    let alias = spec["amiSelectorTerms"][0]["alias"].as_str().and_then(|alias| alias.split('@').next());
    let family = spec["amiFamily"].as_str().or(alias).map(str::to_lowercase);
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|field, _| !SELECTORS.contains(&field.as_str()) && field != "amiFamily");
    }
    digest(json!([family, spec]))
}

fn groups_of(class: &Class, ignore: &Ignore) -> String {
    groups_digest(class.status.security_groups.iter().map(|group| (&group.id, &*group.name)), ignore)
}

/// What a class launches now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassState {
    /// A digest of its whole spec, and of the images, subnets and groups that it has.
    pub exact: String,
    /// The same without its selectors and what `ignore` lists. A class and its copy have the same.
    pub launched: String,
}

impl ClassState {
    pub fn of(class: &Class, ignore: &Ignore) -> Self {
        let status = &class.status;
        let images: BTreeSet<&ImageId> = status.amis.iter().map(|image| &image.id).collect();
        let subnets: BTreeSet<&SubnetId> = status.subnets.iter().map(|subnet| &subnet.id).collect();
        Self {
            exact: digest(json!([class.spec.as_value(), images, subnets, groups_of(class, &Ignore::default())])),
            launched: digest(json!([class_digest(class, ignore), images, subnets, groups_of(class, ignore)])),
        }
    }
}

/// A target with all that is computed from it, and what it was computed from.
#[derive(Debug)]
pub(super) struct KnownTarget {
    pub pool: Arc<Pool>,
    pub class: Arc<Class>,
    pub ignore: Ignore,
    pub target: String,
    pub digests: Digests,
    pub state: ClassState,
    pub pool_hash: Option<String>,
}

impl KnownTarget {
    pub fn of(target: String, pool: &Arc<Pool>, class: &Arc<Class>, ignore: &Ignore) -> Self {
        let (digests, pool_hash) = (Digests::of(pool, class, ignore), hash_for_claims(pool));
        let state = ClassState::of(class, ignore);
        Self { pool: pool.clone(), class: class.clone(), ignore: ignore.clone(), target, digests, state, pool_hash }
    }
}

fn groups_digest<'a>(groups: impl Iterator<Item = (&'a GroupId, &'a str)>, ignore: &Ignore) -> String {
    let ids: BTreeSet<_> = groups.filter(|(id, name)| !ignore.lists_group(id, name)).map(|(id, _)| id).collect();
    digest(json!(ids))
}

/// The hash that Karpenter gives the pool's new claims. Its annotation can lag, so it counts only for a hash version
/// that we cannot compute.
fn hash_for_claims(pool: &Pool) -> Option<String> {
    let annotated = pool.stamp.as_ref();
    let is_computable = annotated.is_none_or(|stamp| &*stamp.version == POOL_HASH_VERSION);
    let computed = pool_hash(&pool.spec).ok().filter(|_| is_computable);
    computed.map(|hash| hash.to_string()).or(annotated.map(|stamp| stamp.hash.to_string()))
}

impl PoolRollout {
    /// Learns which specs the present hashes stand for, and returns the target's parts.
    ///
    /// A hash keeps its first meaning. So while Karpenter has yet to update a class's hash after an edit, the old nodes
    /// are not taken for nodes of the new spec.
    pub(super) fn read_target_parts(&mut self, KnownTarget { class, digests, pool_hash, .. }: &KnownTarget) -> Parts {
        let class_hash = class.stamp.as_ref().map(|stamp| stamp.hash.to_string());
        self.learn_from_adopted(&digests.class, class_hash.as_deref(), |claim| {
            (&claim.stamp, claim.launch.as_ref().and_then(|it| it.class_hash.as_ref()))
        });
        self.learn_from_adopted(&digests.template, pool_hash.as_deref(), |claim| {
            (&claim.pool_stamp, claim.launch.as_ref().and_then(|it| it.pool_hash.as_ref()))
        });
        let class_spec = self.learn_hash(class_hash, &digests.class);
        let template = self.learn_hash(pool_hash.clone(), &digests.template);
        let images = class.status.amis.iter().map(|image| Part::Image(class_spec.clone(), image.id.clone()));
        let subnets = class.status.subnets.iter().map(|subnet| Part::Subnet(subnet.id.clone()));
        images
            .chain(subnets)
            .chain([Part::Template(template), Part::Groups(self.first_name(&digests.groups))])
            .collect()
    }

    /// An adopted claim has the parts of its launch. Its adoption proves that the present spec differs from that one only
    /// in what is ignored. `hashes` gives a claim's present hash and that of its launch.
    fn learn_from_adopted(
        &mut self,
        digest: &str,
        hash: Option<&str>,
        hashes: fn(&Claim) -> (&Option<HashAnnotation>, Option<&String>),
    ) {
        let adopted =
            self.claims.iter().map(|claim| hashes(claim)).filter(|(own, _)| own.as_ref().map(|it| &*it.hash) == hash);
        let launched_with = adopted.filter_map(|(_, launch)| launch).find(|launch| self.has_good_spec(launch)).cloned();
        if let Some((hash, launch)) = hash.zip(launched_with) {
            let name = self.first_name(digest);
            // After an edit, the hash is that of the spec before until Karpenter has updated it.
            if self.record.verdicts.specs.get(hash).is_none_or(|known| *known == name) {
                self.rename(digest, &launch);
                self.rename_stored_parts(&name, &self.first_name(digest));
                self.record.verdicts.specs.insert(hash.to_owned(), launch);
            }
        }
    }

    /// Another name for the same spec is no new target, and must not lift a halt or lose a step.
    fn rename_stored_parts(&mut self, old: &str, new: &str) {
        let renamed = |part: &Part| match part {
            Part::Image(spec, image) if spec == old => Part::Image(new.to_owned(), image.clone()),
            Part::Template(spec) if spec == old => Part::Template(new.to_owned()),
            other => other.clone(),
        };
        let PoolRecord { parts, halts, run, .. } = &mut self.record;
        let of_attempt = run.iter_mut().flat_map(|run| [&mut run.attempt.soaked, &mut run.attempt.suspects]);
        for parts in halts.iter_mut().map(|halt| &mut halt.parts).chain(of_attempt).chain([parts]) {
            *parts = parts.iter().map(renamed).collect();
        }
    }

    fn has_good_spec(&self, name: &str) -> bool {
        self.record
            .verdicts
            .good
            .iter()
            .any(|part| matches!(part, Part::Image(it, _) | Part::Template(it) if it == name))
    }

    fn learn_hash(&mut self, hash: Option<String>, digest: &str) -> String {
        let Some(hash) = hash else { return self.first_name(digest) };
        if let Some(known) = self.record.verdicts.specs.get(&hash) {
            return known.clone();
        }
        // The nodes from before the pool opted in have a spec that we never saw, so their parts go by its hash.
        if self.has_good_spec(&hash) {
            self.rename(digest, &hash);
        }
        let name = self.first_name(digest);
        self.record.verdicts.specs.insert(hash, name.clone());
        name
    }

    /// From now on the parts call what has this digest by the name that `earlier` has.
    pub(super) fn rename(&mut self, digest: &str, earlier: &str) {
        let (name, renamed) = (self.first_name(earlier), &mut self.record.verdicts.renamed);
        if name == digest {
            return;
        }
        if renamed.len() >= MAX_RENAMED && !renamed.contains_key(digest) {
            renamed.pop_first();
        }
        renamed.insert(digest.to_owned(), name);
    }

    /// The name that the parts use for what has this digest.
    fn first_name(&self, digest: &str) -> String {
        self.record.verdicts.renamed.get(digest).map_or(digest, String::as_str).to_owned()
    }

    /// Forgets the hashes that neither the target nor any claim has.
    pub(super) fn forget_unused_hashes(&mut self, KnownTarget { class, pool_hash, .. }: &KnownTarget) {
        let specs = &mut self.record.verdicts.specs;
        let stamps =
            || [&class.stamp].into_iter().chain(self.claims.iter().flat_map(|claim| [&claim.stamp, &claim.pool_stamp]));
        specs.retain(|hash, _| {
            pool_hash.as_ref() == Some(hash)
                || stamps().flatten().any(|it| it.hash.trim_start_matches(ROLLBACK_PREFIX) == hash)
        });
    }

    /// The parts that the claim shows. One that has not launched has only its template.
    pub(super) fn claim_parts(&self, claim: &Claim) -> Parts {
        let specs = &self.record.verdicts.specs;
        let spec_of = |hash: &str| specs.get(hash).cloned().unwrap_or_else(|| hash.to_owned());
        // Karpenter compares hashes only where both sides have one.
        let is_hashed = self.class.as_ref().is_some_and(|class| class.stamp.is_some());
        let class_hash = claim.hash_before_rollback().or(claim.stamp.as_ref().map(|stamp| &*stamp.hash));
        let class_spec = class_hash.filter(|_| is_hashed).map(spec_of);
        let class_spec = class_spec.or_else(|| self.target_class_spec().map(str::to_owned));
        let image = class_spec.zip(claim.image.clone()).map(|(spec, image)| Part::Image(spec, image));
        image.into_iter().chain(claim.pool_stamp.as_ref().map(|stamp| Part::Template(spec_of(&stamp.hash)))).collect()
    }

    /// The subnet and groups of a node. They matter only after a change to them, and are read only then.
    pub(super) fn network_parts(&self, claim: &Claim) -> Parts {
        let Some(changed) = self.record.verdicts.network_changed else { return Parts::new() };
        if let Some(instance) = self.memory.instances.get(&claim.meta.uid) {
            let groups = instance.groups.iter().map(|group| (&group.id, &*group.name));
            let groups = self.first_name(&groups_digest(groups, &self.policy.ignore));
            return Parts::from([Part::Subnet(instance.subnet.clone()), Part::Groups(groups)]);
        }
        // Without EC2's answer, a node that Karpenter finds current has the class's groups, and one of its subnets.
        let is_later = self.attempt().and_then(|attempt| attempt.new_after).is_some_and(|it| claim.meta.created > it);
        if !is_later
            || claim.meta.created <= changed
            || claim.launched.is_none()
            || claim.mark.is_some()
            || self.is_redirected(claim)
        {
            return Parts::new();
        }
        let mut parts = self.subnets_in(claim.zone());
        if parts.len() > 1 {
            parts.clear();
        }
        parts.extend(self.record.parts.iter().filter(|part| matches!(part, Part::Groups(_))).cloned());
        parts
    }

    fn target_class_spec(&self) -> Option<&str> {
        self.record.parts.iter().find_map(|part| if let Part::Image(spec, _) = part { Some(&**spec) } else { None })
    }

    fn subnets_in(&self, zone: Option<&str>) -> Parts {
        let subnets = self.class.iter().flat_map(|class| &class.status.subnets);
        subnets.filter(|subnet| Some(&*subnet.zone) == zone).map(|subnet| Part::Subnet(subnet.id.clone())).collect()
    }

    /// The target's parts that a replacement for this node can be expected to have. Where the target has no image for
    /// its kind of machine, or no subnet in its zone, that is any of them.
    pub(super) fn parts_for(&self, claim: &Claim) -> impl Iterator<Item = &Part> {
        let entries = self.class.as_ref().map_or(&[][..], |class| &class.status.amis);
        let image = expected_for(entries, &claim.labels).ok().flatten().map(|entry| &entry.id);
        let subnets = self.subnets_in(claim.zone());
        self.record.parts.iter().filter(move |part| match part {
            Part::Image(_, id) => image.is_none_or(|image| image == id),
            Part::Subnet(_) => subnets.is_empty() || subnets.contains(part),
            Part::Template(_) | Part::Groups(_) => true,
        })
    }

    /// The untried parts that replacements for these nodes can be expected to have.
    pub(super) fn untried_parts_for<'a>(&self, claims: impl Iterator<Item = &'a Arc<Claim>>) -> Parts {
        let mut shapes = BTreeSet::new();
        // Nodes with one image in one zone get the same parts.
        let one_of_each = claims.filter(|claim| shapes.insert((&claim.image, claim.zone())));
        let parts = one_of_each.flat_map(|claim| self.parts_for(claim));
        parts.filter(|part| !self.record.verdicts.good.contains(part)).cloned().collect()
    }
}
