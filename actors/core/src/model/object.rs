//! What every cluster object has, and the pool, which has little else.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::{Api, Claim, Class, HashAnnotation, Key, Labels, Resource, Tags, Uid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Meta {
    pub key: Key,
    /// The API that the object was read from. Only the codec and the adapters look at it.
    pub api: Api,
    pub uid: Uid,
    pub resource_version: Box<str>,
    pub generation: i64,
    pub created: Timestamp,
    pub deleting: bool,
}

impl Meta {
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn resource(&self) -> Resource {
        Resource::new(self.key.kind, self.api)
    }
}

/// What Karpenter v1.0 and later call the algorithm of [`pool_hash`].
pub const POOL_HASH_VERSION: &str = "v3";

/// A NodePool or Provisioner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    pub meta: Meta,
    /// `None` for another provider's class, or an inline provider.
    pub class: Option<Key>,
    /// As stored; the reports read the template and the budgets from it.
    pub spec: Value,
    pub labels: Labels,
    /// The `karpenter.sh/nodepool-hash` annotation and its version.
    pub stamp: Option<HashAnnotation>,
    /// The reason of a `Ready` condition that is there and is not True.
    pub not_ready: Option<String>,
    /// What its nodes add up to, of each resource that it has a limit for, and of `nodes`.
    pub usage: Tags,
}

impl Pool {
    /// One that Karpenter has not seen yet.
    pub fn new(meta: Meta, class: Option<Key>, spec: Value) -> Self {
        Self { meta, class, spec, labels: Labels::default(), stamp: None, not_ready: None, usage: Tags::new() }
    }
}

/// An object that the API server holds and we cannot decode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    pub meta: Meta,
    pub error: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Object {
    Class(Arc<Class>),
    Claim(Arc<Claim>),
    Pool(Arc<Pool>),
    Unreadable(Arc<Unreadable>),
}

impl Object {
    pub fn meta(&self) -> &Meta {
        match self {
            Self::Class(class) => &class.meta,
            Self::Claim(claim) => &claim.meta,
            Self::Pool(pool) => &pool.meta,
            Self::Unreadable(unreadable) => &unreadable.meta,
        }
    }
}
