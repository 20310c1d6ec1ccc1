//! What a pass knows of one pool's launches, and the writes that it plans for them.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
    sync::Arc,
};

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    api::{BadNode, ClassCopy, ClassSelector, Parts},
    model::{Claim, Class, ImageEntry},
};

/// Why launches cannot use a pool's good copy. Users see the name of a variant as the reason of `LaunchesProtected`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
pub enum Unusable {
    #[error("there is no copy of what it last ran well, since a change was under way before one could be made")]
    NoCopy,
    #[error("the copy of its class cannot be created: {0}")]
    CopyNotCreated(String),
    #[error("its last good copy {0} has been deleted")]
    CopyDeleted(String),
    #[error("its last good copy {0} has been edited")]
    CopyEdited(String),
    #[error("its last good copy {0} is not Ready")]
    CopyNotReady(String),
    #[error("its last good copy {0} has another image than it was made with")]
    CopyImageChanged(String),
    #[error("its last good copy has the image {0}, which is denied")]
    ImageDenied(String),
    #[error("three claims in a row from its last good copy {0} failed to launch or come up")]
    CopyFails(String),
    #[error("the DaemonSet {0} selects nodes by the name of their class, and would not run on a node from a copy")]
    DaemonSetSelectsClass(String),
    #[error("the webhook configuration has no entry that redirects its claims")]
    NotRegistered,
}

/// A write to one of our own objects, or one that marks a claim or undoes that. All but `DeleteFailed` need the ledger to be saved first.
#[derive(Clone, Debug, PartialEq)]
pub enum LaunchWrite {
    CreateCopy(ClassCopy),
    /// Puts back the images that a copy was made with.
    RestoreImages(Arc<Class>, Vec<ImageEntry>),
    DeleteCopy(Arc<Class>),
    CreateCanary(Value),
    /// Cordons a canary's Node in place of its taint, so that every DaemonSet runs there.
    Cordon(Arc<Claim>),
    Uncordon(Arc<Claim>),
    /// Takes our `do-not-disrupt` off a claim and its Node.
    Unprotect(Arc<Claim>),
    DeleteCanary(Arc<Claim>),
    /// Deletes a redirected claim that has no Node and will get none.
    DeleteFailed(Arc<Claim>),
    /// Changes a claim's class hash, so that Karpenter finds it drifted.
    MarkForRollback(Arc<Claim>),
    RestoreHash(Arc<Claim>),
}

/// One pool's launches during one pass.
#[derive(Default)]
pub struct Launches {
    /// All of our copies that exist, by name.
    pub copies: Rc<BTreeMap<String, Arc<Class>>>,
    /// Set if the DaemonSets were listed in this pass.
    pub selectors: Option<Rc<[ClassSelector]>>,
    /// Why the good copy cannot be used, if the pool is to have one.
    pub unusable: Option<Unusable>,
    /// The name of the copy of the class as it is now.
    pub current: Option<String>,
    /// The untried parts that no canary has booted with, or is about to.
    pub unbooted: Parts,
    /// The last of too many canaries that EC2 has refused, with its parts.
    pub refused: Option<(BadNode, Parts)>,
    /// How many claims the step needs from the class as it is. `usize::MAX` for all.
    pub wanted: usize,
    pub is_rolling_back: bool,
    pub rollback_note: Option<String>,
    pub writes: Vec<LaunchWrite>,
}

/// What is kept from pass to pass. Losing it costs only time.
#[derive(Debug, Default)]
pub struct LaunchMemory {
    /// The copy that was last to be created, when that was, and why it failed if it did.
    pub copy_tried: Option<(String, Timestamp, Option<String>)>,
    pub images_restored: Option<Timestamp>,
    pub selectors_read: Option<Timestamp>,
    /// By canary, since when it has been cordoned and healthy.
    pub healthy_since: BTreeMap<String, Timestamp>,
    /// The next pass is to read the nodes that canaries may be modelled on.
    pub reads_models: bool,
    /// The last pass marked claims for a rollback, which the watch may not show yet.
    pub is_marking: bool,
    /// The redirected claims that had launched and not yet initialized.
    pub starting: BTreeSet<String>,
}
