//! Which classes name a role or an instance profile that IAM lacks.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::future::join_all;

use super::evaluator::Evaluator;
use crate::{
    model::{Class, Identity, Key, listed},
    nodeclass::lookup::{identity, identity::Presence},
};

#[derive(Default)]
pub struct Identities {
    pub missing: BTreeMap<Key, Identity>,
    /// One line for each reason why IAM could not be asked.
    pub not_checked: Vec<String>,
}

impl Identities {
    pub async fn of<'a>(classes: impl IntoIterator<Item = &'a Arc<Class>>, evaluator: &Evaluator<'_>) -> Self {
        let mut users = BTreeMap::<Identity, Vec<&Key>>::new();
        for class in classes.into_iter().filter(|class| !class.meta.deleting) {
            if let Some(identity) = identity::named_by(class) {
                users.entry(identity).or_default().push(&class.meta.key);
            }
        }
        let checks =
            users.keys().map(|identity| identity::check(&*evaluator.facts.cloud, identity, evaluator.settings));
        let presences = join_all(checks).await;

        let (mut missing, mut by_reason) = (BTreeMap::new(), BTreeMap::<String, BTreeSet<String>>::new());
        for ((identity, classes), presence) in users.iter().zip(presences) {
            match presence {
                Presence::Present => {}
                Presence::Missing => missing.extend(classes.iter().map(|key| ((*key).clone(), identity.clone()))),
                Presence::NotChecked(why) => {
                    by_reason.entry(why.to_string()).or_default().insert(format!("the {identity}"));
                }
            }
        }
        let phrase = |(why, identities)| format!("whether IAM has {}: {why}", listed(identities));
        Self { missing, not_checked: by_reason.into_iter().map(phrase).collect() }
    }
}
