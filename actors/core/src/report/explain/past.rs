//! Turns a claim's old hashes back into fields, from history or from old manifests.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    hash::{diff, diff::FieldChange, hash, pool_hash},
    manifest::Manifests,
    model::{Class, HashAnnotation, HashVersion, Key, Pool, Revision, Spec},
    nodeclass::stamp,
    report::evaluator::Evaluator,
};

/// The fields that changed the hash, or why they cannot be named.
type Answer = Result<Vec<FieldChange>, String>;

pub struct PastSpecs<'a> {
    evaluator: &'a Evaluator<'a>,
    from: &'a Manifests,
    answers: BTreeMap<(Key, Arc<str>), Answer>,
}

impl<'a> PastSpecs<'a> {
    pub fn new(evaluator: &'a Evaluator<'a>, from: &'a Manifests) -> Self {
        Self { evaluator, from, answers: BTreeMap::new() }
    }

    pub fn changes_since(&mut self, old: &HashAnnotation, class: &Class) -> Answer {
        self.once(&class.meta.key, &old.hash, |past| past.look_up(old, class))
    }

    pub fn pool_changes_since(&mut self, old: &Arc<str>, pool: &Pool) -> Answer {
        self.once(&pool.meta.key, old, |past| past.look_up_pool(old, pool))
    }

    fn once(&mut self, object: &Key, old: &Arc<str>, look_up: impl FnOnce(&Self) -> Answer) -> Answer {
        let key = (object.clone(), old.clone());
        if let Some(answer) = self.answers.get(&key) {
            return answer.clone();
        }
        let answer = look_up(self).map_err(|why| format!("cannot name the field: {why}"));
        self.answers.insert(key, answer.clone());
        answer
    }

    fn stored(&self) -> impl Iterator<Item = &Revision> {
        self.evaluator.facts.cluster.revisions.iter().flatten()
    }

    fn not_found(&self, subject: &str) -> String {
        match &self.evaluator.facts.cluster.revisions {
            _ if !self.from.classes.is_empty() || !self.from.pools.is_empty() => {
                format!("no {subject} in --from has the node's hash")
            }
            Ok(_) => "no history has the old spec; pass it with --from".to_owned(),
            Err(error) => format!("{} {}; pass the old spec with --from", error.action, error.kind),
        }
    }

    fn look_up_pool(&self, old: &str, pool: &Pool) -> Answer {
        let given = self.from.pools.iter().map(|manifest| &manifest.pool.spec);
        let stored = self.stored().filter(|revision| revision.is_of_pool() && revision.hash == old);
        let mut specs = given.chain(stored.map(|revision| revision.spec.as_value()));
        let spec = specs.find(|spec| pool_hash(spec).is_ok_and(|hash| hash.to_string() == old));
        diff::behind_pool_hash(spec.ok_or_else(|| self.not_found("pool"))?, &pool.spec)
    }

    fn look_up(&self, old: &HashAnnotation, class: &Class) -> Answer {
        let version = stamp::version_of(class)?;
        // A claim that outlived a hash migration keeps its old hash under the new version.
        let stored = self.stored().find(|revision| !revision.is_of_pool() && revision.hash == *old.hash);
        let given = self
            .from
            .classes
            .iter()
            .map(|manifest| &manifest.class.spec)
            .find(|spec| explains(spec, old, class, version));
        let spec = given.or(stored.map(|revision| &revision.spec)).ok_or_else(|| self.not_found("class"))?;
        diff::behind_class_hash(spec, &class.spec, version)
    }
}

/// Whether `spec` is what the claim was launched from. The CA bundle's term is the same in both
/// annotations and cancels out, so this works even when the bundle cannot be found.
fn explains(spec: &Spec, old: &HashAnnotation, class: &Class, version: HashVersion) -> bool {
    let number = |stamp: &HashAnnotation| stamp.hash.parse::<u64>().ok();
    let annotated = number(old).zip(class.stamp.as_ref().and_then(number));
    let computed = hash(spec, version, "").ok().zip(hash(&class.spec, version, "").ok());
    annotated.zip(computed).is_some_and(|((old, new), (from, live))| old ^ new == from ^ live)
}
