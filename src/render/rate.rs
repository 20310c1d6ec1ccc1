//! How fast each pool's drifted nodes can go.

use std::{collections::BTreeMap, sync::Arc};

use nodeward_core::{
    model::{Key, listed},
    report::{BlockerCount, BlockerSummary, DisruptionRate, counted},
};

use super::document::{Cell, Document, cell};

pub fn lay_out<'a>(
    pools: impl Iterator<Item = (&'a Key, &'a DisruptionRate, &'a BlockerSummary)>,
    document: &mut Document,
) {
    let all = document.all;
    let mut caveats = Vec::new();
    let row = |(pool, pace, holds): (&Key, &'a DisruptionRate, &BlockerSummary)| {
        let can_go_now = match (pace.can_go_now, holds.can_go_at_most) {
            (Some(nodes), _) => nodes.to_string(),
            (None, Some(nodes)) => format!("at most {nodes}"),
            (None, None) => "unknown".to_owned(),
        };
        caveats.extend(pace.caveats.iter().map(|caveat| (caveat, pool.name.clone())));
        let mut lines = if holds.can_go_at_most.is_some() { budget(pace) } else { Cell::new() };
        if !pace.do_not_disrupt.is_empty() {
            let names = if all { format!(": {}", listed(&pace.do_not_disrupt)) } else { String::new() };
            lines.push(format!("{} held by do-not-disrupt{names}", counted(pace.do_not_disrupt.len(), "node")));
        }
        lines.extend(holds.blockers.iter().map(hold));
        let slots = holds.free_reserved_slots.filter(|slots| *slots > 0);
        lines.extend(slots.map(|slots| format!("its reservations have {}", counted(slots, "free slot"))));
        vec![cell(&pool.name), cell(&pace.drifted), cell(&can_go_now), lines]
    };
    document.table(&["POOL", "DRIFTED", "CAN GO NOW", "LIMITS"], pools.map(row));
    document.list_with_end("Not taken into account in CAN GO NOW", &[], &once_each(caveats));
}

/// Most caveats are the same for every pool.
fn once_each(caveats: Vec<(&String, Arc<str>)>) -> Vec<String> {
    let mut pools: BTreeMap<&String, Vec<Arc<str>>> = BTreeMap::new();
    for (caveat, pool) in caveats {
        pools.entry(caveat).or_default().push(pool);
    }
    let line = |(caveat, pools): (&String, Vec<Arc<str>>)| match &pools[..] {
        [pool] => format!("{pool}: {caveat}"),
        _ => format!("{}: {caveat}", counted(pools.len(), "pool")),
    };
    pools.into_iter().map(line).collect()
}

fn hold(BlockerCount { blocker, nodes, .. }: &BlockerCount) -> String {
    match nodes {
        0 => format!("only empty nodes can go: {}", blocker.detail),
        _ => format!("{} held: {}", counted(*nodes, "node"), blocker.detail),
    }
}

/// The budget in force, and the next change.
pub fn budget(pace: &DisruptionRate) -> Cell {
    let mut lines = Vec::new();
    if let Some((budget, allowance)) = pace.budget.as_ref().zip(pace.allowance) {
        let used = match pace.unavailable {
            0 => String::new(),
            nodes => format!(", less {nodes} not ready or being deleted"),
        };
        lines.push(format!("{budget} allows {allowance}{used}"));
    } else {
        lines.push("no budget is in force".to_owned());
    }
    lines.extend(pace.next_window.iter().map(|window| {
        let allowance = window.allowance.map_or_else(|| "no limit".to_owned(), |nodes| format!("{nodes} allowed"));
        format!("from {}: {allowance}", window.at.strftime("%a %F %R UTC"))
    }));
    lines
}
