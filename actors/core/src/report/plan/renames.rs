//! A new name drifts nothing and looks like a harmless edit, but it may be a typo or a rename.

use std::cmp::Reverse;

use super::removals::{keys_of, live_objects, pool_sizes};
use crate::{
    manifest::Manifests,
    model::{Key, Role, View, listed},
    report::counted,
    text::nearest,
};

pub fn notes(manifests: &Manifests, view: &View) -> Vec<String> {
    let given = keys_of(manifests);
    let mut notes = Vec::new();
    for role in [Role::Pool, Role::Class] {
        let new: Vec<&Key> =
            given.iter().copied().filter(|key| key.kind.role() == role && view.get(key).is_none()).collect();
        let lacking = live_objects(view).map(|meta| &meta.key);
        let mut lacking: Vec<&Key> = lacking.filter(|key| key.kind.role() == role && !given.contains(key)).collect();
        if new.is_empty() || lacking.is_empty() {
            continue;
        }
        let (lacking, outcome) = if role == Role::Pool {
            let sizes = pool_sizes(view);
            let size = |key: &Key| sizes.get(key).copied().unwrap_or_default();
            lacking.sort_by_key(|key| Reverse(size(key)));
            let with_nodes = lacking.iter().map(|key| format!("{key} ({})", counted(size(key), "node")));
            (listed(with_nodes), "deletes all the old pool's nodes")
        } else {
            notes.extend(new.iter().filter_map(|new| likely_misspelt(new, &lacking)));
            (listed(lacking), "removes the old class")
        };
        notes.push(format!(
            "A rename {outcome}, which only --prune or --base shows: the input adds {} and lacks {lacking}",
            listed(new)
        ));
    }
    notes
}

fn likely_misspelt(new: &Key, lacking: &[&Key]) -> Option<String> {
    let meant = nearest(&new.name, lacking.iter().map(|key| &*key.name))?;
    Some(format!("{new} would be a new class, beside {meant}; check the name if that is the one to edit"))
}
