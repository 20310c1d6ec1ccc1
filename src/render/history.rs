use jiff::Timestamp;
use nodeward_core::{
    model::{
        history::{DeletionCause, Edit, Reason, Span},
        listed,
    },
    report::{
        counted,
        history::{DeletedNode, History, Timeline},
    },
    time::between,
};

use super::{
    Report,
    document::{Cell, Document, cell},
    name_of,
    waiting::{age, moment},
};

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

impl Report for History {
    fn lay_out(&self, document: &mut Document) {
        if self.name.is_none() {
            return fleet(self, document);
        }
        // Whoever asks about one node wants every cause.
        document.all = true;
        // A node's name is its address, which a later node may have again.
        for record in self.nodes.iter().rev() {
            one_node(record, document);
        }
    }
}

fn one_node(record: &DeletedNode, document: &mut Document) {
    let node = &record.departure;
    let about = [
        node.node.as_ref().map(|name| format!("node {name}")),
        node.instance.as_ref().map(|instance| format!("instance {instance}")),
        record.pool_name().map(|pool| format!("pool {pool}")),
        node.instance_type.as_deref().map(str::to_owned),
        node.zone.as_deref().map(str::to_owned),
    ];
    let state = if record.gone.is_some() { "is gone" } else { "was deleted" };
    document.headline(&format!("{} {state} ({})", node.claim, listed(about.into_iter().flatten())));
    document.table(&["REASON", "CAUSE"], [vec![reason(&record.why), cause(&record.why, &record.edits)]]);
    let gone = record.gone.map_or_else(|| "not seen".to_owned(), moment);
    let times = vec![cell(&moment(node.came)), cell(&moment(node.deleted)), drain(record), cell(&gone)];
    document.table(&["CAME", "DELETED", "DRAINED IN", "GONE"], [times]);
}

fn fleet(history: &History, document: &mut Document) {
    let of_pool = history.pool.as_ref().map(|pool| format!(" of {pool}")).unwrap_or_default();
    let unwatched: u64 = history.gaps.iter().map(|gap| between(gap.from, gap.to).as_secs()).sum();
    let doubt =
        if history.gaps.is_empty() { String::new() } else { format!("; {} not on record", age(unwatched.max(1))) };
    let (nodes, span) = (counted(history.nodes.len(), "node"), range(history.from, history.to));
    document.headline(&format!("{nodes}{of_pool} went, {span} UTC{doubt}"));
    document.list("Incomplete", &history.incomplete);

    let groups = history.groups.iter().map(|group| {
        let (pool, when) = (name_of(group.pool.as_ref()), range(group.first, group.last));
        vec![cell(&group.nodes), cell(&pool), cell(&when), reason(&group.why), cause(&group.why, &group.edits)]
    });
    document.table(&["NODES", "POOL", "WHEN", "REASON", "CAUSE"], groups);
    timeline(history, document);
    let turns = history.rollouts.iter().rev();
    document.table(
        &["WHEN", "ROLLOUT", "TURN", "DETAIL"],
        turns.map(|turn| {
            vec![cell(&minute(turn.at)), cell(&turn.rollout), cell(&turn.turn.name()), cell(&turn.message)]
        }),
    );
    document.list("Not on record", &history.gaps.iter().rev().map(gap).collect::<Vec<_>>());
    document.list("Notes", &history.notes);

    if document.all {
        let nodes = history.nodes.iter().map(|record| {
            let node = &record.departure;
            let or_dash = |text: Option<&str>| cell(&text.unwrap_or("-"));
            vec![
                cell(&minute(node.deleted)),
                cell(&node.claim),
                or_dash(node.node.as_deref()),
                or_dash(node.instance_type.as_deref()),
                or_dash(node.zone.as_deref()),
                cell(&age(between(node.came, node.deleted).as_secs())),
                drain(record),
                cell(&record.why.reason.name()),
            ]
        });
        document.table(&["DELETED", "CLAIM", "NODE", "TYPE", "ZONE", "AGE", "DRAINED IN", "REASON"], nodes);
    }
}

/// One line for each reason, all to one scale, above the times of the two ends.
fn timeline(history: &History, document: &mut Document) {
    let Timeline { nodes, has_gap, .. } = &history.timeline;
    let Some(&most) = nodes.values().flatten().max() else { return };
    let line = |counts: &Vec<usize>| -> String {
        let mark = |(count, has_gap): (&usize, &bool)| match (count * BARS.len()).div_ceil(most.max(1)).checked_sub(1) {
            Some(height) => BARS[height],
            None if *has_gap => '?',
            None => '·',
        };
        counts.iter().zip(has_gap).map(mark).collect()
    };
    let (from, to) = (minute(history.from), minute(history.to));
    let axis = format!("{from}{to:>width$}", width = has_gap.len().saturating_sub(from.len()));
    let rows = nodes.iter().map(|(reason, counts)| vec![cell(&reason.name()), cell(&line(counts))]);
    let was_all = std::mem::replace(&mut document.all, true);
    document.table(&["REASON", "TIMELINE"], rows.chain([vec![cell(&""), cell(&axis)]]));
    document.all = was_all;
}

fn reason(why: &DeletionCause) -> Cell {
    [why.reason.name()].into_iter().chain(why.marked.as_deref()).map(str::to_owned).collect()
}

/// The latest edit comes first, so that a cell that is cut short keeps it.
fn cause(why: &DeletionCause, edits: &[Edit]) -> Cell {
    let edit = |edit: &Edit| {
        let manager = edit.manager.as_deref().unwrap_or("an unknown manager");
        format!("{manager} edited {} at {}: {}", edit.object, minute(edit.at), listed(&edit.fields))
    };
    let mut edits = edits.iter().rev().map(edit);
    let latest = edits.next();
    let none = (why.reason == Reason::Drift && latest.is_none()).then(|| "no edit is on record".to_owned());
    latest.into_iter().chain(why.details.iter().cloned()).chain(edits).chain(none).collect()
}

fn drain(record: &DeletedNode) -> Cell {
    cell(&record.drain_seconds.map_or_else(|| "-".to_owned(), age))
}

fn gap(gap: &Span) -> String {
    format!("{} ({})", range(gap.from, gap.to), age(between(gap.from, gap.to).as_secs().max(1)))
}

fn minute(time: Timestamp) -> String {
    time.strftime("%b %-d %R").to_string()
}

fn range(from: Timestamp, to: Timestamp) -> String {
    let day = |time: Timestamp| time.strftime("%F").to_string();
    match (minute(from), minute(to)) {
        (first, last) if first == last => first,
        (first, _) if day(from) == day(to) => format!("{first} to {}", to.strftime("%R")),
        (first, last) => format!("{first} to {last}"),
    }
}
