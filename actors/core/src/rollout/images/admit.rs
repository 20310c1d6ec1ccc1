//! What a hold does to a write of a class's images, for the webhook and for our own resolver.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    api::{ImageHold, KnownImage, VariantPin},
    model::{AMIS_READY, Class, ImageEntry, Requirement, labels},
    rollout::target::digest,
};

/// By the name of the class.
pub type Holds = BTreeMap<String, ImageHold>;

/// What the webhook and our own resolver know of the holds.
#[derive(Clone, Debug, Default)]
pub struct KnownHolds {
    /// From the last ledger that could be parsed.
    pub holds: Holds,
    /// The ledger cannot be parsed now. A class that has a webhook entry then keeps the images that it has.
    pub is_frozen: bool,
}

/// The ledger stores it, so a change in how it is made would end the hold on every class.
pub fn selectors_of(spec: &Value) -> String {
    digest(json!([spec["amiSelectorTerms"], spec["amiFamily"]]))
}

/// Names the machines that an image is for, as `amd64 gpu` or `arm64 !accelerator !gpu`. The ledger stores it too.
pub fn variant_of(requirements: &[Requirement]) -> String {
    let word = |Requirement { key, operator, values }: &Requirement| {
        let short = key.rsplit('/').next().unwrap_or(key).trim_start_matches("instance-").trim_end_matches("-count");
        match operator.as_str() {
            "In" if key == labels::ARCH => values.join(","),
            "In" => format!("{short}={}", values.join(",")),
            "Exists" => short.to_owned(),
            "DoesNotExist" => format!("!{short}"),
            _ => format!("{short}:{operator}:{}", values.join(",")),
        }
    };
    let words: BTreeSet<_> = requirements.iter().map(|found| (found.key != labels::ARCH, word(found))).collect();
    words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(" ")
}

pub(super) fn entry_for(image: &KnownImage, like: &ImageEntry) -> ImageEntry {
    ImageEntry { id: image.id.clone(), name: image.name.clone(), deprecated: image.deprecated, ..like.clone() }
}

pub(super) fn as_known(entry: &ImageEntry) -> KnownImage {
    KnownImage { id: entry.id.clone(), name: entry.name.clone(), deprecated: entry.deprecated, ..KnownImage::default() }
}

/// A hold that keeps exactly these images, for a class with this digest of its selectors.
pub fn hold_of(selectors: String, images: &[ImageEntry]) -> ImageHold {
    let pin = |entry: &ImageEntry| VariantPin { in_force: as_known(entry), ..VariantPin::default() };
    let variants = images.iter().map(|entry| (variant_of(&entry.requirements), pin(entry))).collect();
    ImageHold { selectors, variants, ..ImageHold::default() }
}

impl ImageHold {
    /// The image that this entry's machines are held to, if they are.
    pub(super) fn in_force_for(&self, entry: &ImageEntry) -> Option<&KnownImage> {
        self.variants.get(&variant_of(&entry.requirements)).filter(|pinned| !pinned.open).map(|pinned| &pinned.in_force)
    }
}

impl KnownHolds {
    /// The images that the class is to have, if a resolver found these.
    pub fn admit(&self, class: &Class, found: &[ImageEntry]) -> Vec<ImageEntry> {
        let is_current = class.status.condition(AMIS_READY).is_some_and(|ready| ready.is_from(class.meta.generation));
        self.admitted(class.meta.name(), class.spec.as_value(), &class.status.amis, is_current, found)
    }

    /// One entry comes out for each that goes in, so a hold takes no variant away and adds none.
    ///
    /// A status that `is_current` for the spec keeps its image even if that is not the one in force: this replica may
    /// be the one that is behind, and two that each put back their own would flap.
    fn admitted(
        &self,
        class: &str,
        spec: &Value,
        stored: &[ImageEntry],
        is_current: bool,
        found: &[ImageEntry],
    ) -> Vec<ImageEntry> {
        let record = self.holds.get(class).filter(|hold| hold.selectors == selectors_of(spec));
        let admit = |entry: &ImageEntry| {
            let kept = stored.iter().find(|old| variant_of(&old.requirements) == variant_of(&entry.requirements));
            match (kept, record.and_then(|hold| hold.in_force_for(entry)).filter(|held| held.id != entry.id)) {
                (Some(old), _) if self.is_frozen && is_current && old.id != entry.id => old.clone(),
                (Some(old), Some(held)) if is_current || old.id == held.id => old.clone(),
                (_, Some(held)) => entry_for(held, entry),
                (_, None) => entry.clone(),
            }
        };
        let admitted: Vec<ImageEntry> = found.iter().map(admit).collect();
        // A resolver sorts by age, so a release reorders the list. That alone must not be a write.
        let is_as_stored = admitted.len() == stored.len() && stored.iter().all(|old| admitted.contains(old));
        if is_as_stored && admitted != found { stored.to_vec() } else { admitted }
    }
}

/// The webhook's rule. It takes the stored class and the one proposed, and changes the latter.
pub fn keep_images(known: &KnownHolds, old: &Value, new: &mut Value) {
    let Some(class) = old["metadata"]["name"].as_str() else { return };
    let Some(proposed) = new.pointer_mut("/status/amis") else { return };
    let Ok(found) = Vec::<ImageEntry>::deserialize(&*proposed) else { return };
    let stored = Vec::<ImageEntry>::deserialize(&old["status"]["amis"]).unwrap_or_default();
    let is_current = old["status"]["conditions"].as_array().into_iter().flatten().any(|condition| {
        condition["type"] == AMIS_READY && condition["observedGeneration"] == old["metadata"]["generation"]
    });
    // A write to status cannot change the spec, so read that from the stored class.
    match known.admitted(class, &old["spec"], &stored, is_current, &found) {
        admitted if admitted == found => {}
        admitted if admitted == stored => proposed.clone_from(&old["status"]["amis"]),
        admitted => *proposed = json!(admitted),
    }
}
