//! The past templates of pools, as the controller keeps them for `explain`.

use std::fmt::Write as _;

use nodeward_core::{model::Revision, ports::ClusterExt as _};
use nodeward_sim::{Scenario, play_then};

/// A step at this minute that sets the label `edit` in the template of the pool `default`.
fn edit(minute: u32, n: u32) -> String {
    let template = format!("{{metadata: {{labels: {{edit: '{n}'}}}}}}");
    format!("- {{at: {minute}m, patch: {{NodePool/default: {{spec: {{template: {template}}}}}}}}}\n")
}

/// The pool's revisions after the steps, oldest first.
fn kept_after(steps: &str) -> Vec<Revision> {
    let text =
        format!("version: 1\nstarter: true\nconfig: {{mode: manage}}\nsteps:\n- classes: {{default: {{}}}}\n{steps}");
    let scenario = Scenario::read(text.as_bytes()).unwrap();
    let (played, mut revisions) = play_then(&scenario, async |world| world.revisions().await.unwrap()).unwrap();
    assert_eq!(played.failures().map(ToString::to_string).collect::<Vec<_>>(), Vec::<String>::new());
    revisions.retain(Revision::is_of_pool);
    revisions.sort_by_key(|revision| revision.saved);
    revisions
}

/// The label of each, or 0 for the first template, which has none.
fn labels(revisions: &[Revision]) -> Vec<u32> {
    let label =
        |revision: &Revision| revision.spec.as_value()["template"]["metadata"]["labels"]["edit"].as_str()?.parse().ok();
    revisions.iter().map(|revision| label(revision).unwrap_or_default()).collect()
}

#[test]
fn an_edit_is_stored_once_in_a_format_that_no_release_takes_for_a_class() {
    let limits = "- {at: 2m, patch: {NodePool/default: {spec: {limits: {cpu: 1}}}}}";
    let at_rest =
        "- {at: 1h, expect: {revisions: 1, calls: {create controllerrevisions: 0, delete controllerrevisions: 0}}}";
    let kept = kept_after(&format!(
        "{}{limits}\n- {{at: 2m, expect: {{revisions: 1}}}}\n- {{at: 30m, start: {{}}}}\n{at_rest}",
        edit(1, 1)
    ));
    assert_eq!(labels(&kept), [0, 1]);
    assert!(kept.iter().all(|revision| revision.version != Revision::VERSION && revision.name().starts_with("pool-")));
}

#[test]
fn a_template_is_kept_while_a_claim_may_carry_it_and_ten_more() {
    // The claim is launched from the first edit, to which the pool has been reverted.
    let mut steps: String = (1..=14).map(|n| edit(n, n)).chain([edit(20, 1)]).collect();
    writeln!(steps, "- {{at: 30m, launch: [{{name: a}}]}}").unwrap();
    steps.extend((41..=52).map(|n| edit(n, n)));
    let carried: Vec<u32> = (6..=14).chain([1]).chain(41..=52).collect();
    assert_eq!(labels(&kept_after(&format!("{steps}- at: 1h"))), carried);

    steps += "- {at: 1h, delete: [NodeClaim/a]}\n";
    assert_eq!(labels(&kept_after(&format!("{steps}- at: 70m"))), (43..=52).collect::<Vec<_>>());
    assert_eq!(kept_after(&format!("{steps}- {{at: 70m, delete: [NodePool/default]}}\n- at: 80m")), []);
}
