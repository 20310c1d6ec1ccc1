//! Reads classes and pools from YAML or JSON, as the API server would store them.
//!
//! ```text
//! bytes ─▶ text ─▶ Node trees ─▶ objects of our kinds ─▶ checked and defaulted spec ─▶ Class, Pool
//! ```
//!
//! Nothing here quotes the source, because any line of it could be part of userData.

mod admission;
mod class;
mod convert;
mod identity;
mod metadata;
mod node;
mod pool;
mod problem;
mod reader;
mod rollout;
mod scalar;
mod secrecy;
mod template;
#[cfg(test)]
mod tests;
mod typed;
mod yaml;

use std::{collections::BTreeSet, sync::Arc};

use self::reader::Reader;
use crate::{
    api::NodeRollout,
    model::{Api, Class, HashVersion, Key, Labels, Pool, Role, View},
    nodeclass::stamp,
};

pub use self::problem::{Location, Problem, Problems};

/// The most that one file may hold.
pub const MAX_BYTES: usize = 16 << 20;

/// One file's content, and what to call it in a message.
pub struct Source {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug)]
pub struct ClassManifest {
    pub at: Location,
    pub class: Arc<Class>,
    /// What is wrong with `kubelet` if its fields are fixed, as they are before hash v6.
    kubelet_problems: Vec<Problem>,
}

impl ClassManifest {
    /// The checks that had to wait until the hash version was known.
    pub fn check(&self, version: HashVersion) -> Result<(), Problems> {
        Problems::unless_empty(if version < HashVersion::V6 { self.kubelet_problems.clone() } else { Vec::new() })
    }
}

#[derive(Debug)]
pub struct PoolManifest {
    pub at: Location,
    pub pool: Arc<Pool>,
}

/// What the input must hold to be of any use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Class,
    ClassOrPool,
}

/// The classes, pools and NodeRollouts of some files, in the order written. Other kinds are passed over.
#[derive(Debug, Default)]
pub struct Manifests {
    pub classes: Vec<ClassManifest>,
    pub pools: Vec<PoolManifest>,
    /// Pools of EKS Auto Mode or another cloud. They are in the files, and not in `pools`.
    pub foreign_pools: BTreeSet<Key>,
    /// Each with its labels.
    pub rollouts: Vec<(NodeRollout, Labels)>,
    /// What was passed over, for the user to know.
    pub notes: Vec<String>,
}

impl Manifests {
    /// An invalid object of the `optional` role is passed over with a note, for a caller that can do without it.
    /// Input that holds no class and no pool is not refused here; see [`Self::require`].
    pub fn read(sources: &[Source], optional: Option<Role>) -> Result<Self, Problems> {
        let mut reader = Reader::new(optional);
        for source in sources {
            reader.read_source(source);
        }
        Problems::unless_empty(reader.problems).map(|()| reader.found)
    }

    /// The checks that depend on the live objects, as the API server would make them on an update.
    pub fn check_against(&self, view: &View) -> Result<(), Problems> {
        for PoolManifest { at, pool: new } in &self.pools {
            let key = &new.meta.key;
            let Some(live) = view.pools.get(key).filter(|live| live.meta.api == Api::V1 && new.meta.api == Api::V1)
            else {
                continue;
            };
            let refused = |what: &str| Err(at.problem(format!("{what} once {key} exists")).into());
            if live.spec["replicas"].is_null() != new.spec["replicas"].is_null() {
                return refused("spec.replicas cannot be added or removed");
            }
            if live.class.is_none() && new.class.is_some() {
                return refused("the group and kind of spec.template.spec.nodeClassRef cannot be changed");
            }
        }
        self.classes.iter().try_for_each(|manifest| {
            let new = &manifest.class;
            let live = view.classes.get(&new.meta.key).filter(|live| live.meta.api == new.meta.api);
            let version = live.and_then(|live| stamp::version_of(live).ok());
            manifest.check(version.unwrap_or(new.features.default_hash_version))
        })
    }

    /// Refuses what was read from `sources` if it lacks what is wanted. An empty list of sources is accepted.
    pub fn require(&self, wanted: Wanted, sources: &[Source]) -> Result<(), Problems> {
        let has_pool = !self.pools.is_empty() || !self.foreign_pools.is_empty();
        let (is_met, kinds) = match wanted {
            Wanted::Class => (!self.classes.is_empty(), "EC2NodeClass or AWSNodeTemplate"),
            Wanted::ClassOrPool => (
                !self.classes.is_empty() || has_pool || !self.rollouts.is_empty(),
                "EC2NodeClass or AWSNodeTemplate, and no pool,",
            ),
        };
        let Some(first) = sources.first().filter(|_| !is_met) else { return Ok(()) };
        let place =
            if sources.len() == 1 { "this file".to_owned() } else { format!("any of the {} files", sources.len()) };
        let at = Location { file: first.name.as_str().into(), line: 1 };
        Err(at.problem(format!("there is no {kinds} in {place}")).into())
    }
}
