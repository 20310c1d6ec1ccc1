//! Subnets and security groups.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Audit, Check, Severity};
use crate::{
    drift::{
        class::{Baseline, Cause},
        fleet::Judged,
    },
    model::{AttachedGroup, Claim, Class, DriftReason, GroupId, Key, listed},
    report::{
        Facts, counted,
        evaluator::{Evaluator, ResolvedClass},
        per_node, tally,
    },
};

/// With the VPC CNI, one mid-sized node full of pods takes about this many addresses.
const FEW_ADDRESSES: i64 = 64;

pub fn check_selected(ResolvedClass { class, found }: &ResolvedClass, if_broken: Severity, audit: &mut Audit) {
    let subnets = audit.need(&[Check::LowSubnet, Check::MixedVpcs], found.subnets.as_ref());
    let groups = audit.need(&[Check::MixedVpcs], found.security_groups.as_ref());

    let mut by_vpc: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for subnet in subnets.into_iter().flatten() {
        by_vpc.entry(&subnet.vpc).or_default().insert(subnet.id.to_string());
        if subnet.free_addresses < FEW_ADDRESSES {
            let severity = if subnet.free_addresses == 0 { if_broken } else { Severity::Warning };
            let detail = format!("free addresses: {}, in {}", subnet.free_addresses, subnet.zone);
            audit.report(Check::LowSubnet, severity, &subnet.id, detail, "Select another subnet in that zone as well.");
        }
    }
    for group in groups.into_iter().flatten() {
        by_vpc.entry(&group.vpc).or_default().insert(format!("{} ({})", group.id, group.name));
    }
    if by_vpc.len() > 1 {
        let parts: Vec<String> = by_vpc.iter().map(|(vpc, members)| format!("{vpc} has {}", listed(members))).collect();
        let fix = "Select by id or by a tag that only one VPC uses; EC2 refuses a launch that mixes VPCs.";
        audit.report(Check::MixedVpcs, if_broken, &class.meta.key, parts.join("; "), fix);
    }
}

/// Groups that nodes have and their class does not select.
pub async fn check_attached(
    resolved: &BTreeMap<Key, ResolvedClass>,
    facts: &Facts,
    evaluator: &Evaluator<'_>,
    audit: &mut Audit,
) {
    const CHECK: Check = Check::ForeignSecurityGroup;
    let view = &evaluator.facts.view;
    let claims: Vec<Arc<Claim>> = view.claims.values().cloned().collect();
    if audit.need(&[CHECK], evaluator.read_instances(&claims).await).is_none() {
        return;
    }
    let judged = evaluator.judge(view, &claims, &evaluator.expectations(Baseline::Published, resolved)).await;

    let gaps = judged.iter().flat_map(|judged| &judged.verdict.gaps);
    let gaps = gaps.filter(|gap| gap.check.is_none_or(|check| check == DriftReason::SecurityGroups));
    per_node(gaps.map(|gap| &gap.why)).for_each(|why| audit.skip(&[CHECK], &why));

    let mut by_class: BTreeMap<&Key, Vec<&Judged>> = BTreeMap::new();
    for judged in &judged {
        if let Some(class) = judged.class.as_ref().filter(|_| !judged.verdict.has_gap_in(DriftReason::SecurityGroups)) {
            by_class.entry(&class.meta.key).or_default().push(judged);
        }
    }
    let mut extra = Vec::new();
    for (class, nodes) in by_class {
        let held =
            || nodes.iter().flat_map(|node| extra_groups(node).filter(|group| !is_from_own_class(group, node, facts)));
        // Only `managedFields` tells a group that an edit took out from one that something else attaches.
        if let Some(error) =
            facts.metadata.as_ref().err().filter(|_| edited(class, facts).is_some() && held().next().is_some())
        {
            audit.skip(&[CHECK], error);
            continue;
        }
        let mut taken_out: BTreeSet<&GroupId> = held().map(|group| &group.id).collect();
        taken_out.retain(|id| was_taken_out(id, class, &nodes, facts));
        extra.extend(held().filter(|group| !taken_out.contains(&group.id)));
        audit.notes.extend(taken_out.iter().map(|id| {
            format!(
                "{id} is only on nodes from before the last edit of {class}, so it counts as drift and not as foreign"
            )
        }));
    }
    for ((id, name), nodes) in tally(extra.into_iter().map(|group| (&group.id, &group.name))) {
        let named = if name.is_empty() { "it" } else { name };
        let detail = format!(
            "{named} is on {} whose class does not select it, which Karpenter counts as drift",
            counted(nodes, "node")
        );
        let fix = "Select it in the class, or stop whatever attaches it; otherwise replacements drift too.";
        audit.report(CHECK, Severity::Warning, id, detail, fix);
    }
}

fn extra_groups(node: &Judged) -> impl Iterator<Item = &AttachedGroup> {
    node.verdict.causes.iter().flat_map(|cause| match cause {
        Cause::SecurityGroups { extra, .. } => extra.as_slice(),
        _ => &[],
    })
}

/// Whether the node was launched from a class that selects the group, and its pool now names another class.
fn is_from_own_class(group: &AttachedGroup, node: &Judged, facts: &Facts) -> bool {
    let own = node.claim.class.as_ref().and_then(|key| facts.view.classes.get(key));
    own.is_some_and(|own| own.status.security_groups.iter().any(|selected| selected.id == group.id))
}

/// The class, if its spec has ever been edited.
fn edited<'a>(class: &Key, facts: &'a Facts) -> Option<&'a Arc<Class>> {
    facts.view.classes.get(class).filter(|class| class.meta.generation > 1)
}

/// Nothing records what a class once selected. But a group that it selected is on every node launched in some period
/// before an edit, and on none since. A group that something else attaches is on scattered nodes, or on new ones too.
fn was_taken_out(id: &GroupId, class: &Key, nodes: &[&Judged], facts: &Facts) -> bool {
    let Some(edit) = edited(class, facts).and_then(|class| class.groups_written) else { return false };
    let launch_times = |has_it: bool| {
        let nodes = nodes.iter().filter(move |node| extra_groups(node).any(|group| group.id == *id) == has_it);
        nodes.map(|node| node.claim.meta.created)
    };
    let (Some(first), Some(last)) = (launch_times(true).min(), launch_times(true).max()) else { return false };
    last <= edit && !launch_times(false).any(|time| time < edit && (first..=last).contains(&time))
}
