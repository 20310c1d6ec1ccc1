//! What an image hold needs to know from AWS, and the answer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::admit::{selectors_of, variant_of};
use crate::{
    api::KnownImage,
    model::{Class, Failure, FailureReason, Image, ImageId, KubernetesVersion},
    nodeclass::{images::Candidate, resolution::Found},
};

#[derive(Clone, Debug)]
pub struct ImageRequest {
    pub class: Arc<Class>,
    /// The images that the hold remembers, which the selectors may no longer find.
    pub ids: BTreeSet<ImageId>,
}

#[derive(Debug)]
pub struct PollResult {
    pub(super) selectors: String,
    pub(super) at: Timestamp,
    pub(super) offer: Found<AvailableImages>,
}

impl PollResult {
    pub fn new(image_request: &ImageRequest, offer: Found<AvailableImages>, at: Timestamp) -> Self {
        Self { selectors: selectors_of(image_request.class.spec.as_value()), at, offer }
    }

    pub fn is_about(&self, class: &Class) -> bool {
        self.selectors == selectors_of(class.spec.as_value())
    }

    /// The remembered images that EC2's answer lacks. `None` if there was no answer.
    pub fn missing(&self) -> Option<BTreeSet<ImageId>> {
        let missing = self.offer.as_ref().ok()?.remembered.iter().filter(|(_, image)| image.is_none());
        Some(missing.map(|(id, _)| id.clone()).collect())
    }

    /// The same read, with an answer that nothing may be decided on yet.
    #[must_use]
    pub fn unconfirmed(&self) -> Self {
        let failure = Failure::new(FailureReason::Retrying, "EC2 did not list a known image, and is asked again");
        Self { selectors: self.selectors.clone(), at: self.at, offer: Err(failure) }
    }
}

#[derive(Debug)]
pub struct AvailableImages {
    pub(super) kubernetes: KubernetesVersion,
    /// What the selectors find for each variant, the best first.
    pub(super) selected: Found<BTreeMap<String, Vec<KnownImage>>>,
    /// Each image that was asked for by id. `None` if EC2 answered that it has no such image.
    pub(super) remembered: BTreeMap<ImageId, Option<KnownImage>>,
}

impl AvailableImages {
    pub fn new<'a>(
        kubernetes: KubernetesVersion,
        candidates: Found<Vec<Candidate>>,
        remembered: impl IntoIterator<Item = (&'a ImageId, Option<&'a Image>)>,
        now: Timestamp,
    ) -> Self {
        let known = |image: &Image| KnownImage {
            id: image.id.clone(),
            name: image.name.clone(),
            created: Some(image.created).filter(|created| *created != Timestamp::UNIX_EPOCH),
            deprecated: image.is_deprecated(now),
            ..KnownImage::default()
        };
        let remembered: BTreeMap<_, _> = remembered.into_iter().map(|(id, it)| (id.clone(), it.map(known))).collect();
        let selected = candidates.map(|candidates| {
            let mut by_variant = BTreeMap::<String, Vec<KnownImage>>::new();
            // The answer to a slow search is kept for long, so the one by id knows better.
            for found in candidates.iter().filter(|found| remembered.get(&found.image.id) != Some(&None)) {
                let image = KnownImage { selected: true, ..known(&found.image) };
                by_variant.entry(variant_of(&found.requirements)).or_default().push(image);
            }
            for images in by_variant.values_mut() {
                images.sort_by(|a, b| preference(b).cmp(&preference(a)));
            }
            by_variant
        });
        Self { kubernetes, selected, remembered }
    }

    /// `None` if the selectors could not be resolved.
    pub(super) fn selected(&self, variant: &str) -> Option<&[KnownImage]> {
        Some(self.selected.as_ref().ok()?.get(variant).map_or(&[][..], Vec::as_slice))
    }

    /// `None` unless the image was seen to exist.
    pub(super) fn describe(&self, id: &ImageId) -> Option<&KnownImage> {
        match self.remembered.get(id) {
            Some(found) => found.as_ref(),
            None => self.selected.iter().flat_map(BTreeMap::values).flatten().find(|image| image.id == *id),
        }
    }

    pub(super) fn is_gone(&self, id: &ImageId) -> bool {
        self.remembered.get(id) == Some(&None)
    }
}

/// Karpenter's order of preference.
pub(super) fn preference(image: &KnownImage) -> (bool, Option<i64>, &str) {
    (!image.deprecated, image.created.map(Timestamp::as_second), &image.name)
}
