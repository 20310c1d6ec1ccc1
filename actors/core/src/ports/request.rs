//! Everything that nodeward asks of the API server, as data, so that one piece of code can time, check, record or
//! fail any of it.
//!
//! To add a request, add a row to the table. The compiler then asks for an arm in the adapter and in the simulator.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::{CALL_TIMEOUT, Cluster, ErrorKind, FLEET_TIMEOUT, Lease, Patch, PortError, PortResult};
use crate::{
    api::{ClassCopy, ClassSelector, Gate, NodeRollout, RolloutStatus, StoredLedger, WebhookScope},
    model::{
        Kind, KubernetesVersion, Meta, Object, Revision, Role,
        history::{Authors, Page, PageMeta, Warning},
        wire::{ClaimEvent, Node, Pdb, Pod, PodsOf},
    },
};

/// When a job may send a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Always, since it changes nothing.
    Read,
    /// Only while the job is in `manage` mode and the process is not stopping.
    Manage,
    /// In any mode until the process begins to stop. It changes nodeward's own objects, or undoes a hold.
    OwnWrite,
    /// In any mode, and while the process stops.
    LastWrite,
}

/// Each row is `Variant: access, "action", fn method(arguments) -> answer;`. It becomes a variant of [`Request`], a
/// variant of [`Response`], and a method of [`ClusterExt`] that sends the one and unwraps the other.
macro_rules! requests {
    ($(
        $(#[$doc:meta])*
        $variant:ident: $access:ident, $action:literal,
        fn $method:ident($($argument:ident: $kind:ty),*) -> $(#[$recording:meta])? $answer:ty;
    )*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Request<'a> {
            $($(#[$doc])* $variant { $($argument: $kind),* },)*
        }

        /// The answer to the [`Request`] of the same name. A recording stores it as JSON, unless it is skipped.
        #[derive(Debug, Serialize)]
        #[serde(untagged)]
        pub enum Response {
            $($(#[$recording])? $variant($answer),)*
        }

        impl Request<'_> {
            /// Every action. `KIND` stands for the plural of each of Karpenter's kinds.
            pub const ACTIONS: &'static [&'static str] = &[$($action),*];

            fn row(self) -> (Access, &'static str) {
                match self {
                    $(Self::$variant { .. } => (Access::$access, $action),)*
                }
            }
        }

        /// A typed method for each request, on every [`Cluster`].
        #[expect(clippy::needless_lifetimes, reason = "only some rows have an argument that needs it")]
        pub trait ClusterExt {
            $($(#[$doc])* fn $method<'a>(&'a self, $($argument: $kind),*) -> impl Future<Output = PortResult<$answer>>;)*
        }

        #[expect(clippy::needless_lifetimes, reason = "only some rows have an argument that needs it")]
        impl<C: Cluster + ?Sized> ClusterExt for C {
            $(async fn $method<'a>(&'a self, $($argument: $kind),*) -> PortResult<$answer> {
                let request = Request::$variant { $($argument),* };
                match self.send(request).await? {
                    Response::$variant(answer) => Ok(answer),
                    _ => Err(PortError::new(ErrorKind::Unavailable, request.action(), "the answer is to another request")),
                }
            })*
        }
    };
}

requests! {
    /// Every object with this role, of every served kind, read live.
    List: Read, "list KIND", fn list(role: Role) -> #[serde(skip)] Vec<Object>;
    /// The object that now has this name, read live.
    Get: Read, "get KIND", fn get(object: &'a Meta) -> #[serde(skip)] Option<Object>;
    /// Returns the object as it is afterwards.
    Patch: Manage, "patch KIND", fn patch(patch: &'a Patch) -> #[serde(skip)] Object;
    /// A patch that only gives a claim back to Karpenter, or keeps it held.
    Restore: OwnWrite, "patch KIND", fn restore(patch: &'a Patch) -> #[serde(skip)] Object;
    /// A dry run: the object as the patch would leave it, webhooks included.
    TryPatch: Read, "try KIND", fn try_patch(patch: &'a Patch) -> #[serde(skip)] Object;
    /// Deletes the object only if it still has this UID.
    Delete: Manage, "delete KIND", fn delete(object: &'a Meta) -> ();
    /// May be cached for as long as the watches stay connected.
    Version: Read, "get version", fn version() -> KubernetesVersion;
    /// The Leases with this name, in every namespace.
    Leases: Read, "list leases", fn leases(name: &'a str) -> #[serde(skip)] Vec<Lease>;

    /// The past specs of classes and pools, without those of a format that this release cannot read.
    Revisions: Read, "list controllerrevisions", fn revisions() -> Vec<Revision>;
    SaveRevision: OwnWrite, "create controllerrevisions", fn save_revision(revision: &'a Revision) -> ();
    DeleteRevision: OwnWrite, "delete controllerrevisions", fn delete_revision(revision: &'a Revision) -> ();
    /// The stored pages of node history, of whichever format.
    PageMetas: Read, "list controllerrevisions", fn page_metas() -> #[serde(skip)] Vec<PageMeta>;
    SavePage: LastWrite, "create controllerrevisions", fn save_page(page: &'a Page) -> ();
    DeletePage: LastWrite, "delete controllerrevisions", fn delete_page(page: &'a PageMeta) -> ();
    /// The Warning Events of claims.
    Warnings: Read, "list events", fn warnings() -> #[serde(skip)] Vec<Warning>;
    /// The field managers of the object that now has this name.
    Authors: Read, "get KIND", fn authors(object: &'a Meta) -> #[serde(skip)] Authors;

    /// Fails with `NotFound` if the CRD is not installed. Like the ledger and the gate, the answer may come from a
    /// watch. It is then never older than this process's last write or live read, but may lag behind other writers.
    Rollouts: Read, "list noderollouts", fn rollouts() -> Vec<NodeRollout>;
    /// The same, never from a watch.
    LiveRollouts: Read, "list noderollouts", fn live_rollouts() -> Vec<NodeRollout>;
    /// Replaces the whole status, if the object still has this `resourceVersion`.
    WriteStatus: OwnWrite, "patch noderollouts", fn write_status(rollout: &'a NodeRollout, status: &'a RolloutStatus) -> ();
    Ledger: Read, "get configmaps", fn ledger() -> StoredLedger;
    /// Fails if the ledger has been created or changed since it was read.
    SaveLedger: OwnWrite, "update configmaps", fn save_ledger(ledger: &'a StoredLedger) -> ();
    /// `None` if the mutating webhook configuration does not exist.
    Gate: Read, "get mutatingwebhookconfigurations", fn gate() -> Option<Gate>;
    /// Fails if the configuration has changed since it was `seen`.
    SetGate: OwnWrite, "update mutatingwebhookconfigurations", fn set_gate(seen: &'a Gate, entries: &'a WebhookScope) -> ();
    Node: Read, "get nodes", fn node(name: &'a str) -> Option<Node>;
    /// The Nodes that lack the label `karpenter.sh/registered`.
    UnregisteredNodes: Read, "list nodes", fn unregistered_nodes() -> Vec<Node>;
    Pods: Read, "list pods", fn pods(of: &'a PodsOf) -> Vec<Pod>;
    Pdbs: Read, "list poddisruptionbudgets", fn pdbs(namespace: &'a str) -> Vec<Pdb>;
    /// The Events of NodeClaims that have this reason.
    ClaimEvents: Read, "list events", fn claim_events(reason: &'a str) -> Vec<ClaimEvent>;

    /// Reads the original live, and creates its copy. Fails with `Conflict` if the original has been edited.
    CopyClass: Manage, "create ec2nodeclasses", fn copy_class(copy: &'a ClassCopy) -> ();
    /// Takes a whole v1 NodeClaim.
    CreateClaim: Manage, "create nodeclaims", fn create_claim(claim: &'a Value) -> ();
    /// Cordons a canary's Node, or undoes what we did to it. An object is a merge patch and an array a JSON patch.
    PatchNode: OwnWrite, "patch nodes", fn patch_node(name: &'a str, patch: &'a Value) -> ();
    /// The DaemonSets that select nodes by the name of their class.
    ClassSelectors: Read, "list daemonsets", fn class_selectors() -> Vec<ClassSelector>;
}

impl Request<'_> {
    /// A verb and a resource, such as `list nodeclaims`. Errors and a scenario's faults name the request by it.
    pub fn action(self) -> String {
        self.row().1.replace("KIND", self.kind().map(Kind::plural).unwrap_or_default())
    }

    pub fn access(self) -> Access {
        self.row().0
    }

    pub fn timeout(self) -> Duration {
        match self {
            Self::List { role: Role::Claim } | Self::Pods { of: PodsOf::Unhealthy } => FLEET_TIMEOUT,
            // Short, because the jobs go on managing until they learn that Karpenter is running.
            Self::Leases { .. } => Duration::from_secs(10),
            _ => CALL_TIMEOUT,
        }
    }

    fn kind(self) -> Option<Kind> {
        match self {
            Self::List { role } => Kind::ALL.into_iter().find(|kind| kind.role() == role),
            Self::Get { object } | Self::Delete { object } | Self::Authors { object } => Some(object.key.kind),
            Self::Patch { patch } | Self::Restore { patch } | Self::TryPatch { patch } => Some(patch.resource.kind),
            _ => None,
        }
    }
}
