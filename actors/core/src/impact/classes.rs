//! The edit of one class, and the hash that the class would have afterwards.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    drift::class::{Expected, HashTarget},
    hash::diff::{self, FieldChange},
    model::{Class, ClusterIdentity, HashVersion, Key},
    nodeclass::stamp,
    rollout::images::selectors_of,
};

pub struct ClassEdit {
    /// `None` for a class that the cluster does not have yet.
    pub live: Option<Arc<Class>>,
    /// The live class with the new spec.
    pub new: Arc<Class>,
    pub state: ClassState,
    pub(super) changes: Vec<FieldChange>,
    /// `false` if only the Kubernetes version or a NodeRollout affects it.
    is_applied: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ClassState {
    New,
    Changed,
    Unchanged,
    NotEvaluated,
}

/// Why the hash that a class would have after an edit cannot be foreseen.
#[derive(Clone, Debug, thiserror::Error)]
pub enum UnknownHash {
    #[error("{class} is not evaluated: the cluster has it as {served}, and the manifest does not")]
    OtherApi { class: Key, served: String },
    #[error("the hash of {0} cannot be reproduced: it has no hash annotation yet")]
    NotAnnotated(Key),
    #[error("the hash of {class} cannot be reproduced: {why}")]
    LiveSpec { class: Key, why: String },
    #[error("the hash of {class} cannot be reproduced: it has {stored}, and its spec gives {ours}")]
    Differs { class: Key, stored: Arc<str>, ours: Arc<str>, covers_ca_bundle: bool },
    #[error("{0} is not evaluated: Karpenter v1.0 tracks kubelet settings in a hash of their own")]
    Kubelet(Key),
    #[error("{0}")]
    NewSpec(String),
}

impl ClassEdit {
    pub(super) fn applied(written: &Class, live: Option<&Arc<Class>>) -> Self {
        let live_in_same_api = live.filter(|live| live.meta.api == written.meta.api);
        let changes = live_in_same_api
            .and_then(|live| diff::specs(&live.spec, &written.spec, stamp::version_of(live).ok()?).ok());
        let state = match (live, &changes) {
            (None, _) => ClassState::New,
            (Some(_), None) => ClassState::NotEvaluated,
            (Some(_), Some(changes)) if changes.is_empty() => ClassState::Unchanged,
            (Some(_), Some(_)) => ClassState::Changed,
        };
        let new = match live_in_same_api {
            Some(live) => {
                Class { spec: written.spec.clone(), selectors: written.selectors.clone(), ..Class::clone(live) }
            }
            None => Class { stamp: None, ..written.clone() },
        };
        Self { live: live.cloned(), new: Arc::new(new), state, changes: changes.unwrap_or_default(), is_applied: true }
    }

    pub(super) fn unapplied(live: &Arc<Class>) -> Self {
        let (state, changes) = (ClassState::Unchanged, Vec::new());
        Self { live: Some(live.clone()), new: live.clone(), state, changes, is_applied: false }
    }

    pub fn key(&self) -> &Key {
        &self.new.meta.key
    }

    pub fn changes_image_selectors(&self) -> bool {
        self.live
            .as_ref()
            .is_some_and(|live| selectors_of(self.new.spec.as_value()) != selectors_of(live.spec.as_value()))
    }

    /// `None` if the class is not applied, and so keeps its hash.
    pub(super) fn next_hash(&self, identity: &ClusterIdentity) -> Result<Option<HashTarget>, UnknownHash> {
        if !self.is_applied {
            return Ok(None);
        }
        if let Some(live) = &self.live {
            let class = self.key().clone();
            if live.meta.api != self.new.meta.api {
                return Err(UnknownHash::OtherApi { class, served: live.meta.resource().api_version() });
            }
            reproduce_hash(live, identity)?;
            let changes_kubelet = self.changes.iter().any(|change| change.top_key() == "kubelet");
            if changes_kubelet && stamp::version_of(live) == Ok(HashVersion::V3) {
                return Err(UnknownHash::Kubelet(class));
            }
        }
        let stamp = stamp::computed(&self.new, identity).map_err(UnknownHash::NewSpec)?;
        Ok(Some(HashTarget { stamp, our_hash: None, since: None }))
    }

    /// What AWS has changed since Karpenter last refreshed the class is not the edit's doing. So the selectors that
    /// stay the same expect what they did `before`.
    pub(super) fn keep_what_is_not_edited(&self, after: &mut Expected, before: &Expected, gets_new_images: bool) {
        let Some(live) = &self.live else { return };
        if after.hash.is_ok() && after.hash.iter().flatten().all(|target| Some(&target.stamp) == live.stamp.as_ref()) {
            after.hash.clone_from(&before.hash);
        }
        let (new, live) = (&self.new.selectors, &live.selectors);
        let same_launch = new.own_launch_template == live.own_launch_template;
        if same_launch && new.images == live.images && !gets_new_images {
            after.images.clone_from(&before.images);
        }
        if same_launch && new.security_groups == live.security_groups {
            after.security_groups.clone_from(&before.security_groups);
        }
        if new.subnets == live.subnets {
            after.subnets.clone_from(&before.subnets);
        }
        if new.reservations == live.reservations {
            after.reservations.clone_from(&before.reservations);
        }
    }
}

/// Checks that we get the hash that the class carries. If not, we cannot foresee its next one.
fn reproduce_hash(live: &Class, identity: &ClusterIdentity) -> Result<(), UnknownHash> {
    let class = live.meta.key.clone();
    let Some(stored) = &live.stamp else { return Err(UnknownHash::NotAnnotated(class)) };
    match stamp::computed(live, identity) {
        Ok(ours) if ours == *stored => Ok(()),
        Ok(ours) => {
            let covers_ca_bundle = stamp::version_of(live).is_ok_and(HashVersion::uses_ca_bundle);
            Err(UnknownHash::Differs { class, stored: stored.hash.clone(), ours: ours.hash, covers_ca_bundle })
        }
        Err(why) => Err(UnknownHash::LiveSpec { class, why }),
    }
}
