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
mod user_data;
mod variables;
mod yaml;

use std::{collections::BTreeSet, sync::Arc};

use self::{class::BeforeV6, reader::Reader, variables::Variable};
use crate::{
    api::NodeRollout,
    model::{Api, Class, HashVersion, Key, Pool, Role, View},
    nodeclass::stamp,
};

pub use self::{
    convert::Validation,
    problem::{Location, Problem, Problems},
    user_data::UnusableUserData,
};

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
    pub user_data_problem: Option<UnusableUserData>,
    /// It may be the shell's own, or one that should have been filled in.
    pub user_data_has_variable: bool,
    before_v6: BeforeV6,
    variables: Vec<Variable>,
}

impl ClassManifest {
    /// The checks that had to wait until the hash version was known.
    pub fn check(&self, version: HashVersion) -> Result<(), Problems> {
        Problems::unless_empty(if version < HashVersion::V6 { self.before_v6.problems.clone() } else { Vec::new() })
    }

    /// The class as this cluster would store it.
    pub fn stored_in(&self, view: &View) -> Arc<Class> {
        match self.before_v6.spec.clone().filter(|_| self.version_in(view) < HashVersion::V6) {
            Some(spec) => Arc::new(Class { spec, ..Class::clone(&self.class) }),
            None => self.class.clone(),
        }
    }

    /// A new class gets the version that the others have.
    fn version_in(&self, view: &View) -> HashVersion {
        let live = view.classes.get(&self.class.meta.key).into_iter().chain(view.classes.values());
        let hashed = live.filter(|live| live.meta.api == self.class.meta.api).find(|live| live.stamp.is_some());
        hashed.and_then(|live| stamp::version_of(live).ok()).unwrap_or(self.class.features.default_hash_version)
    }
}

#[derive(Debug)]
pub struct PoolManifest {
    pub at: Location,
    pub pool: Arc<Pool>,
    variables: Vec<Variable>,
}

#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    /// An invalid object of this role is passed over with a note, for a caller that can do without it.
    pub optional: Option<Role>,
    pub validation: Validation,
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
    pub rollouts: Vec<NodeRollout>,
    /// The files and objects that hold one of these in a form that we do not read.
    pub unread: Vec<String>,
    /// What was passed over, for the user to know.
    pub notes: Vec<String>,
    validation: Validation,
}

/// Whether a file that is no manifest, such as a template or Terraform, defines a class, pool or NodeRollout.
pub fn holds_our_object(bytes: &[u8]) -> bool {
    template::shows_our_object(&encoding_rs::UTF_8.decode(bytes).0)
}

impl Manifests {
    /// Input that holds no class and no pool is not refused here; see [`Self::require`].
    pub fn read(sources: &[Source], options: ReadOptions) -> Result<Self, Problems> {
        let mut reader = Reader::new(options);
        for source in sources {
            reader.read_source(source);
        }
        Problems::unless_empty(reader.problems).map(|()| Self { validation: options.validation, ..reader.found })
    }

    /// The checks that depend on the live objects, as the API server would make them on an update. Returns
    /// the notes on what is not strictly valid.
    pub fn check_against(&self, view: &View) -> Result<Vec<String>, Problems> {
        for PoolManifest { at, pool: new, .. } in &self.pools {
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
        let mut notes = Vec::new();
        for manifest in self.classes.iter().filter(|manifest| manifest.version_in(view) < HashVersion::V6) {
            manifest.check(manifest.version_in(view))?;
            notes.extend(self.validation.notes_on_dropped(&manifest.before_v6.dropped));
        }
        let unfilled = self.unfilled_variables(view);
        match self.validation {
            Validation::Strict => {
                let advice = "; if it is meant as it is written, give --validate=warn";
                Problems::unless_empty(unfilled.into_iter().map(|it| it.at.problem(it.message + advice)).collect())?;
            }
            Validation::Warn => notes.extend(unfilled.iter().map(|problem| format!("{problem} (planned as written)"))),
            Validation::Ignore => {}
        }
        Ok(notes)
    }

    /// Those that the live objects do not have as they are written.
    fn unfilled_variables(&self, view: &View) -> Vec<Problem> {
        let classes = (self.classes.iter())
            .map(|it| (&it.variables, view.classes.get(&it.class.meta.key).map(|live| live.spec.as_value())));
        let pools =
            self.pools.iter().map(|it| (&it.variables, view.pools.get(&it.pool.meta.key).map(|live| &live.spec)));
        let unfilled = classes.chain(pools).flat_map(|(variables, live)| {
            variables.iter().filter(move |variable| live.is_none_or(|live| !variable.is_in(live)))
        });
        unfilled.map(|variable| variable.problem.clone()).collect()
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
