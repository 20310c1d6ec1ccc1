use nodeward_core::{
    model::listed,
    report::{
        counted,
        explain::{BadNodeReport, ClaimReport, Explanation, Summary},
    },
};

use super::{
    Report,
    document::{Document, cell},
    images, name_of, rate, rollout, steps, waiting,
};

impl Report for Explanation {
    fn lay_out(&self, document: &mut Document) {
        match self.claims.first().filter(|_| self.name.is_some()) {
            Some(claim) => one_claim(claim, self, document),
            None => fleet(self, document),
        }
        rate::lay_out(self.pools.iter().map(|pool| (&pool.pool, &pool.pace, &pool.holds)), document);
        steps::lay_out(&self.rollouts, document);
        images::lay_out(self.images.iter().map(|images| &images.status), document);
        document.list("Not checked", &self.not_checked);
        document.list("Where Karpenter differs", &self.disagreements);
        document.list("Notes", &self.notes);
    }
}

fn one_claim(claim: &ClaimReport, explanation: &Explanation, document: &mut Document) {
    let about = [
        claim.node.as_ref().map(|node| format!("node {node}")),
        claim.instance.as_ref().map(|instance| format!("instance {instance}")),
        claim.class.as_ref().map(|class| format!("class {}", class.name)),
    ];
    let draining = if explanation.draining.is_empty() { "" } else { " and draining" };
    let bad = if explanation.bad_nodes.is_empty() { "" } else { ", and is a bad node" };
    document.headline(&format!(
        "{} is {}{draining}{bad} ({})",
        claim.name,
        claim.verdict,
        listed(about.into_iter().flatten())
    ));
    document.list("Incomplete", &explanation.incomplete);
    // Whoever asks about one node wants every cause, blocker and pod.
    let was_all = std::mem::replace(&mut document.all, true);
    for BadNodeReport { rollout, node } in &explanation.bad_nodes {
        let title = format!("NodeRollout {rollout} found it bad");
        document.list(&title, &[format!("{:?}: {}", node.signal, node.message)]);
    }
    document
        .table(&["REASON", "CAUSE"], claim.causes.iter().map(|cause| vec![cell(&cause.reason), cause.details.clone()]));
    waiting::one_claim(claim, explanation, document);
    waiting::draining(&explanation.draining, document);
    document.all = was_all;
}

fn fleet(explanation: &Explanation, document: &mut Document) {
    let Summary { drifted, current, unknown } = explanation.summary;
    let doubt = if unknown > 0 { format!(", {unknown} unknown") } else { String::new() };
    let draining = match explanation.draining.len() {
        0 => String::new(),
        nodes => format!("; {nodes} more draining"),
    };
    document
        .headline(&format!("{drifted} of {} drifted{doubt}{draining}", counted(drifted + current + unknown, "node")));
    document.list("Incomplete", &explanation.incomplete);
    let groups = explanation.groups.iter().map(|group| {
        vec![cell(&group.nodes), cell(&name_of(group.pool.as_ref())), cell(&group.reason), group.details.clone()]
    });
    document.table(&["NODES", "POOL", "REASON", "CAUSE"], groups);
    rollout::bad_nodes(explanation.bad_nodes.iter().map(|bad| &bad.node), document);
    waiting::draining(&explanation.draining, document);

    if document.all {
        let claims = explanation.claims.iter().map(|claim| {
            let waiting = &claim.waiting;
            let reasons = listed(claim.causes.iter().map(|cause| &cause.reason));
            let (node, marked) = (claim.node.as_deref().unwrap_or("-"), claim.marked.as_deref().unwrap_or("-"));
            let age = waiting.drifted_for_seconds.map_or_else(|| "-".to_owned(), waiting::age);
            let blockers = if waiting.blockers.is_empty() { cell(&"-") } else { waiting::details(&waiting.blockers) };
            vec![
                cell(&claim.name),
                cell(&node),
                cell(&claim.verdict),
                cell(&reasons),
                cell(&marked),
                cell(&age),
                blockers,
            ]
        });
        document.table(&["CLAIM", "NODE", "VERDICT", "REASONS", "MARKED", "FOR", "BLOCKED BY"], claims);
    }
}
