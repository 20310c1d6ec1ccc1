//! Which pods Karpenter will not evict, and which a drain waits for.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use crate::{
    disruption::blockers::Blocker,
    model::{NotablePod, Protection},
    time,
};

/// A drain gives up on a pod this long after the pod's own grace period.
const STUCK_AFTER: Duration = Duration::from_mins(1);

/// One blocker for each do-not-disrupt pod, and one for each PDB or set of PDBs that forbids an eviction.
pub fn blockers<'a>(pods: impl IntoIterator<Item = &'a NotablePod>, now: Timestamp) -> Vec<Blocker> {
    let mut found = Vec::new();
    let mut covered: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
    for pod in pods.into_iter().filter(|pod| pod.ends.is_none()) {
        let protected = |until| Blocker::PodDoNotDisrupt { pod: pod.name.clone(), until };
        match pod.do_not_disrupt {
            Some(Protection::Indefinite) => found.push(protected(None)),
            Some(Protection::Until(end)) if now < end => found.push(protected(Some(end))),
            Some(Protection::Until(_)) | None => {}
        }
        if is_held_by_pdbs(pod) {
            covered.entry(pod.pdbs.iter().map(|pdb| pdb.name.clone()).collect()).or_default().push(pod.name.clone());
        }
    }
    found.extend(covered.into_iter().map(|(pdbs, pods)| match <[String; 1]>::try_from(pdbs) {
        Ok([pdb]) => Blocker::Pdb { pdb, pods },
        Err(pdbs) => Blocker::SeveralPdbs { pdbs, pods },
    }));
    found
}

fn is_held_by_pdbs(pod: &NotablePod) -> bool {
    match &pod.pdbs[..] {
        _ if pod.stays => false,
        [] => false,
        [pdb] => pdb.disruptions_allowed == 0 && !(pdb.lets_unready_go && pod.unready),
        // The eviction API refuses a pod that two PDBs select, whatever they allow.
        _ => true,
    }
}

pub fn is_awaited(pod: &NotablePod, now: Timestamp) -> bool {
    !pod.stays && pod.ends.is_none_or(|end| time::between(end, now) <= STUCK_AFTER)
}
