//! One claim's machine, from before its launch until it is gone.

use jiff::Timestamp;
use nodeward_core::{model::Key, time::after};
use serde_json::Value;

use super::Pod;
use crate::scenario::karpenter::{Defect, ImageBehavior};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Requested,
    Launched,
    Registered,
    Initialized,
}

pub struct Node {
    /// The claim's key.
    pub key: Key,
    pub pool: Key,
    /// Its place among all the nodes that its pool has had, from 1.
    pub number: usize,
    pub created: Timestamp,
    pub stage: Stage,
    pub registered: Option<Timestamp>,
    /// Empty until it is launched.
    pub image: String,
    /// The pool template and class spec at launch, whatever hashes the claim has since been given.
    pub template: Value,
    pub class_spec: Value,
    pub behavior: ImageBehavior,
    /// Karpenter has begun to replace it.
    pub tainted: bool,
    /// Since when its claim has been deleted.
    pub draining: Option<Timestamp>,
    /// When EC2 takes it, drained or not.
    pub reclaimed: Option<Timestamp>,
    pub pods: Vec<Pod>,
}

impl Node {
    pub fn requested(key: Key, pool: Key, number: usize, template: Value, now: Timestamp) -> Self {
        Self {
            key,
            pool,
            number,
            created: now,
            stage: Stage::Requested,
            registered: None,
            image: String::new(),
            template,
            class_spec: Value::Null,
            behavior: ImageBehavior::default(),
            tainted: false,
            draining: None,
            reclaimed: None,
            pods: Vec::new(),
        }
    }

    /// The claim's name.
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn node_name(&self) -> String {
        format!("node-{}", self.name())
    }

    pub fn is_leaving(&self) -> bool {
        self.tainted || self.draining.is_some()
    }

    /// How many of its pods would need another node.
    pub fn load(&self) -> usize {
        self.pods.iter().filter(|pod| !pod.is_daemon).count()
    }

    /// Since when it has shown this defect, if it does.
    pub fn shows(&self, defect: Defect, now: Timestamp) -> Option<Timestamp> {
        let registered = self.registered.filter(|_| self.behavior.defect == Some(defect))?;
        Some(after(registered, self.behavior.after.get())).filter(|onset| *onset <= now)
    }

    pub fn shows_its_defect(&self, now: Timestamp) -> bool {
        self.behavior.defect.is_some_and(|defect| defect == Defect::NeverRegisters || self.shows(defect, now).is_some())
    }

    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.registered.is_some() && self.shows(Defect::NotReady, now).is_none()
    }
}
