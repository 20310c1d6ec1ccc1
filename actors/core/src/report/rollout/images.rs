//! The images that NodeRollouts keep from classes, for `plan` and `explain`.

use serde::Serialize;

use crate::{
    api::ImageStatus,
    model::{Key, Kind},
    report::Facts,
};

#[derive(Debug, Serialize)]
pub struct ImagesAhead {
    pub rollout: String,
    #[serde(flatten)]
    pub status: ImageStatus,
}

impl ImagesAhead {
    /// Every variant of every class that a NodeRollout shows.
    pub(in crate::report) fn all(facts: &Facts) -> impl Iterator<Item = Self> {
        facts.known_rollouts().iter().flat_map(|rollout| {
            rollout
                .status
                .images
                .iter()
                .map(|status| Self { rollout: rollout.name().to_owned(), status: status.clone() })
        })
    }

    /// The variants of these classes for which an image waits or is kept out.
    pub(in crate::report) fn of(facts: &Facts, is_wanted: impl Fn(&Key) -> bool) -> Vec<Self> {
        let has_news = |ahead: &Self| ahead.status.waiting.is_some() || !ahead.status.kept_out.is_empty();
        Self::all(facts).filter(|ahead| has_news(ahead) && is_wanted(&ahead.class())).collect()
    }

    pub(in crate::report) fn class(&self) -> Key {
        Key::new(Kind::EC2NodeClass, &self.status.class)
    }
}
