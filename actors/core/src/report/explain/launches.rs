//! What `launches: LastGood` has done with a node.

use std::ops::Not;

use serde::Serialize;

use crate::model::{Claim, Key, View};

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchFacts {
    /// The last good copy of a class that it was launched from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_copy: Option<Key>,
    /// It is cordoned for a boot check.
    #[serde(skip_serializing_if = "Not::not")]
    pub canary: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub rolling_back: bool,
}

impl LaunchFacts {
    pub(super) fn of(claim: &Claim, view: &View) -> Self {
        let own_class = claim.class.as_ref().and_then(|class| view.classes.get(class));
        Self {
            from_copy: own_class.filter(|class| class.copy_of().is_some()).map(|copy| copy.meta.key.clone()),
            canary: claim.is_canary,
            rolling_back: claim.is_rolled_back(),
        }
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let notes = [
            self.from_copy.as_ref().map(|copy| format!("launched from the last good copy {}", copy.name)),
            self.canary.then(|| "a canary, which is cordoned for a boot check and runs only DaemonSets".to_owned()),
            self.rolling_back.then(|| "being rolled back, since it has a change that halted its rollout".to_owned()),
        ];
        notes.into_iter().flatten()
    }
}
