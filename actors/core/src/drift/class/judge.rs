//! The six checks.

use std::time::Duration;

use jiff::Timestamp;

use super::{Cause, Expected, Gap, Known, Verdict};
use crate::{
    model::{AttachedGroup, Claim, Class, DriftReason, Instance, Inventory, interned},
    nodeclass::{images, selectors, wildcard},
    time,
};

/// How long after a class's hash changed a launch can still carry the old one.
const LAUNCH_GRACE: Duration = Duration::from_mins(5);

/// What EC2 says about one node.
pub struct Evidence<'a> {
    pub instance: Known<&'a Instance>,
    /// Whether the reservation that it was launched into is still in force.
    pub reservation_in_force: Known<bool>,
    /// Ids or name patterns of security groups that others attach to the instance.
    pub ignored_groups: &'a [String],
}

impl Evidence<'_> {
    /// For a caller that has not asked EC2. Each check that needs the instance comes out as a gap.
    pub fn unread() -> Self {
        let why = interned("the instance was not read");
        Self { instance: Err(why.clone()), reservation_in_force: Err(why), ignored_groups: &[] }
    }
}

type Checked = Known<Option<Cause>>;

pub fn judge(claim: &Claim, expected: &Expected, evidence: &Evidence<'_>) -> Verdict {
    let lists = |finding| unless_newer(finding, claim, expected.lists_as_of);
    let findings = [
        hash(claim, expected),
        lists(image(claim, expected, evidence)),
        lists(security_groups(expected, evidence)),
        lists(subnet(expected, evidence)),
        reservation(expected, evidence),
        unless_newer(placement_group(claim, expected), claim, expected.placement_as_of),
    ];
    let mut verdict = Verdict::default();
    for (check, finding) in DriftReason::ALL.into_iter().zip(findings) {
        match finding {
            Ok(cause) => verdict.causes.extend(cause),
            Err(why) => verdict.gaps.push(Gap { check: Some(check), why }),
        }
    }
    verdict
}

fn unless_newer(finding: Checked, claim: &Claim, facts_as_of: Option<Timestamp>) -> Checked {
    let is_newer =
        claim.launched.zip(facts_as_of).is_some_and(|(launched, as_of)| launched >= time::whole_seconds(as_of));
    match finding {
        Ok(Some(_)) if is_newer => Err("the node is newer than what we know of its class".into()),
        finding => finding,
    }
}

/// Whether the claim's hash shows that the launcher hashes otherwise than the class is annotated.
/// Marking such a claim would only launch another like it, without end.
pub(crate) fn launcher_disagrees(claim: &Claim, expected: &Expected) -> bool {
    let (Ok(Some(target)), Some(stamp)) = (&expected.hash, &claim.stamp) else { return false };
    let arrived_late = claim.class.as_ref() == Some(&expected.class)
        && target.since.is_some_and(|since| claim.meta.created > time::after(since, LAUNCH_GRACE));
    target.stamp != *stamp && !claim.is_rolled_back() && (arrived_late || target.our_hash.as_ref() == Some(stamp))
}

fn hash(claim: &Claim, expected: &Expected) -> Checked {
    let pair = expected.hash.as_ref().map_err(Clone::clone)?.as_ref().zip(claim.stamp.as_ref());
    if launcher_disagrees(claim, expected) {
        return Err(Gap::LAUNCHER_DISAGREES.into());
    }
    let Some((target, stamp)) = pair.filter(|(target, stamp)| target.stamp.is_comparable_with(stamp)) else {
        // As in Karpenter, hashes that cannot be compared show no drift. Nor do they disprove it.
        let marked = claim.marked_for() == Some(DriftReason::Hash);
        return if marked { Err("the claim and its class have no hash of the same version".into()) } else { Ok(None) };
    };
    if stamp.hash == target.stamp.hash {
        return Ok(None);
    }
    Ok(Some(Cause::Hash { old: stamp.hash.clone(), new: target.stamp.hash.clone() }))
}

impl Gap {
    pub const LAUNCHER_DISAGREES: &str = "the launcher stamps new claims with another hash than the class has";
}

fn image(claim: &Claim, expected: &Expected, evidence: &Evidence<'_>) -> Checked {
    let Some(entries) = expected.images.as_ref().map_err(Clone::clone)? else { return Ok(None) };
    let running = match &claim.image {
        Some(image) => image,
        None => &evidence.instance.clone()?.image,
    };
    if running.as_str().is_empty() {
        return Err("EC2 does not say which image the instance runs".into());
    }
    let wanted = images::expected_for(entries, &claim.labels)?;
    Ok(wanted.is_none_or(|entry| entry.id != *running).then(|| Cause::Image {
        old: running.clone(),
        new: wanted.map(|entry| entry.id.clone()),
        new_name: wanted.map(|entry| entry.name.as_str()).unwrap_or_default().into(),
    }))
}

fn security_groups(expected: &Expected, evidence: &Evidence<'_>) -> Checked {
    let Some(wanted) = expected.security_groups.as_ref().map_err(Clone::clone)? else { return Ok(None) };
    let attached = &networked(evidence)?.groups;
    let is_ignored = |group: &AttachedGroup| {
        evidence
            .ignored_groups
            .iter()
            .any(|pattern| pattern == group.id.as_str() || wildcard::matches(pattern, &group.name))
    };
    let extra: Vec<_> =
        attached.iter().filter(|group| !wanted.contains(&group.id) && !is_ignored(group)).cloned().collect();
    let missing: Vec<_> = wanted.iter().filter(|id| attached.iter().all(|group| group.id != **id)).cloned().collect();
    Ok((!extra.is_empty() || !missing.is_empty()).then_some(Cause::SecurityGroups { extra, missing }))
}

fn subnet(expected: &Expected, evidence: &Evidence<'_>) -> Checked {
    let wanted = expected.subnets.as_ref().map_err(Clone::clone)?;
    let old = &networked(evidence)?.subnet;
    Ok((!wanted.contains(old)).then(|| Cause::Subnet { old: old.clone(), new: wanted.iter().cloned().collect() }))
}

/// An instance that is shutting down loses its subnet and groups before it leaves EC2's answers.
fn networked<'a>(evidence: &Evidence<'a>) -> Known<&'a Instance> {
    let instance = evidence.instance.clone()?;
    if instance.subnet.as_str().is_empty() || instance.groups.is_empty() {
        return Err("the instance has no network interface".into());
    }
    Ok(instance)
}

fn reservation(expected: &Expected, evidence: &Evidence<'_>) -> Checked {
    if expected.reservations == Ok(None) {
        return Ok(None);
    }
    let Some(old) = evidence.instance.clone()?.reserved_in() else { return Ok(None) };
    let Some(wanted) = expected.reservations.as_ref().map_err(Clone::clone)? else { return Ok(None) };
    // One that ended or was cancelled also leaves status, but its nodes run on as on-demand.
    if wanted.contains(old) || !evidence.reservation_in_force.clone()? {
        return Ok(None);
    }
    Ok(Some(Cause::Reservation { old: old.clone(), new: wanted.iter().cloned().collect() }))
}

/// Status loses a reservation through one odd answer as it does through an edit. If the class's selectors
/// find the reservation as EC2 has it now, its absence from status is no cause.
pub(crate) fn excuse_selected_reservation(class: &Class, live: &Inventory, verdict: &mut Verdict) {
    let is_selected = |cause: &Cause| {
        let Cause::Reservation { old, .. } = cause else { return false };
        let queries = selectors::reservations(&class.selectors.reservations).unwrap_or_default();
        queries.iter().any(|query| live.select(query).reservations.get(old.as_str()).is_some())
    };
    if let Some(index) = verdict.causes.iter().position(is_selected) {
        verdict.causes.remove(index);
        let why = "the class selects the node's reservation, and its status does not list it yet".into();
        verdict.gaps.push(Gap { check: Some(DriftReason::Reservation), why });
    }
}

fn placement_group(claim: &Claim, expected: &Expected) -> Checked {
    let wanted = expected.placement_group.clone()?;
    Ok((claim.placement_group != wanted)
        .then(|| Cause::PlacementGroup { old: claim.placement_group.clone(), new: wanted }))
}
