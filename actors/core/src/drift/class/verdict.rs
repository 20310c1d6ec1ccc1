//! The result of judging a claim, and what it means for the claim's condition.

use std::{fmt, sync::Arc};

use serde::Serialize;

use crate::model::{
    AttachedGroup, Claim, DriftReason, GroupId, ImageId, PlacementGroupId, ReservationId, SubnetId, listed,
};

/// One way in which a node differs from its class. `old` is the node's and `new` the class's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "check", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Cause {
    Hash {
        old: Arc<str>,
        new: Arc<str>,
    },
    /// `new` is `None` when no image of the class fits the node.
    Image {
        old: ImageId,
        new: Option<ImageId>,
        new_name: Box<str>,
    },
    SecurityGroups {
        extra: Vec<AttachedGroup>,
        missing: Vec<GroupId>,
    },
    Subnet {
        old: SubnetId,
        new: Vec<SubnetId>,
    },
    Reservation {
        old: ReservationId,
        new: Vec<ReservationId>,
    },
    PlacementGroup {
        old: Option<PlacementGroupId>,
        new: Option<PlacementGroupId>,
    },
}

impl Cause {
    pub fn reason(&self) -> DriftReason {
        match self {
            Self::Hash { .. } => DriftReason::Hash,
            Self::Image { .. } => DriftReason::Image,
            Self::SecurityGroups { .. } => DriftReason::SecurityGroups,
            Self::Subnet { .. } => DriftReason::Subnet,
            Self::Reservation { .. } => DriftReason::Reservation,
            Self::PlacementGroup { .. } => DriftReason::PlacementGroup,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hash { old, new } => write!(f, "class hash {old} -> {new}"),
            Self::Image { old, new: Some(new), new_name } if new_name.is_empty() => write!(f, "image {old} -> {new}"),
            Self::Image { old, new: Some(new), new_name } => write!(f, "image {old} -> {new} ({new_name})"),
            Self::Image { old, new: None, .. } => write!(f, "image {old} -> none that fits this node"),
            Self::SecurityGroups { extra, missing } => {
                let extra = extra.iter().map(|group| match &*group.name {
                    "" => format!("extra {}", group.id),
                    name => format!("extra {} ({name})", group.id),
                });
                write!(f, "security groups: {}", listed(extra.chain(missing.iter().map(|id| format!("missing {id}")))))
            }
            Self::Subnet { old, new } => write!(f, "subnet {old} -> {}", listed(new)),
            Self::Reservation { old, new } => write!(f, "capacity reservation {old} -> {}", listed(new)),
            Self::PlacementGroup { old, new } => write!(f, "placement group {} -> {}", listed(old), listed(new)),
        }
    }
}

/// A check that could not be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// `None` when no check could be.
    pub check: Option<DriftReason>,
    pub why: Arc<str>,
}

/// Every cause and every gap, in Karpenter's order. With neither, the node is current.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    pub causes: Vec<Cause>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Current,
    Drifted(DriftReason),
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkChange {
    Set(DriftReason),
    Clear,
}

impl Verdict {
    pub fn unknown(why: Arc<str>) -> Self {
        Self { causes: Vec::new(), gaps: vec![Gap { check: None, why }] }
    }

    /// One proven cause is enough, whatever else is unknown.
    pub fn outcome(&self) -> Outcome {
        match self.causes.first() {
            Some(cause) => Outcome::Drifted(cause.reason()),
            None if self.gaps.is_empty() => Outcome::Current,
            None => Outcome::Unknown,
        }
    }

    pub fn has_gap_in(&self, check: DriftReason) -> bool {
        self.gaps.iter().any(|gap| gap.check.is_none_or(|missed| missed == check))
    }

    /// How the claim's condition must change to agree with this verdict, if we may change it.
    pub fn mark_change(&self, claim: &Claim) -> Option<MarkChange> {
        if claim.has_foreign_mark() {
            return None;
        }
        let awaits_true = claim.held && claim.release.is_some();
        match (self.outcome(), claim.marked_for()) {
            (Outcome::Drifted(found), _) if awaits_true => Some(MarkChange::Set(found)),
            (Outcome::Drifted(found), Some(marked)) if marked == found => None,
            // The earlier reason may still hold.
            (Outcome::Drifted(found), Some(marked)) if marked < found && self.has_gap_in(marked) => None,
            (Outcome::Drifted(found), _) => Some(MarkChange::Set(found)),
            (Outcome::Current, Some(_)) => Some(MarkChange::Clear),
            (Outcome::Current | Outcome::Unknown, _) => None,
        }
    }
}
