//! The webhook configuration, as far as a rollout cares.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::Class;

/// What the webhooks are registered for. With the default, the configuration has no entries.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WebhookScope {
    /// The pools whose claims pass through the gate.
    pub pools: BTreeSet<String>,
    /// The pools that hold so many claims that their counters are kept still, and their classes.
    pub crowded_pools: BTreeSet<String>,
    pub crowded_classes: BTreeSet<String>,
    /// The classes whose images are held.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub image_classes: BTreeSet<String>,
    /// The pools whose new claims can be redirected to a copy. While there are any, the images of all copies are held.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub redirected_pools: BTreeSet<String>,
}

impl WebhookScope {
    pub fn holds_images_of(&self, class: &Class) -> bool {
        self.image_classes.contains(class.meta.name())
            || (class.copy_of().is_some() && !self.redirected_pools.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Gate {
    pub resource_version: String,
    pub entries: WebhookScope,
    /// The entries are not as we would write them for these names: someone edited them, or the CA has changed.
    pub outdated: bool,
    /// The entries are the chart's, and we only read them.
    pub fixed: bool,
    /// `release-all` has run, and nothing may be held until its annotation is taken off.
    #[serde(rename = "letGo")]
    pub released_all: bool,
}
