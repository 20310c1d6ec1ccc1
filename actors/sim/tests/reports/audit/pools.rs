use super::finds;

fn pool(spec: &str) -> String {
    format!("- patch: {{NodePool/default: {{spec: {spec}}}}}\n")
}

fn budgets(list: &str) -> String {
    pool(&format!("{{disruption: {{budgets: {list}}}}}"))
}

#[test]
fn a_pool_that_can_never_roll_is_found() {
    for (steps, words) in [
        (budgets("[{nodes: '0'}]"), "a budget of 0"),
        (budgets("[{nodes: 0%, schedule: '@daily', duration: 24h}]"), "a budget of 0"),
        (budgets("[{nodes: '0', schedule: '0 0 30 2 *', duration: 1h}]"), "a budget of 0"),
        (budgets("[{nodes: '1', schedule: '0 0 * * sat-sun', duration: 1h, reasons: [Empty]}]"), "sat-sun"),
        (pool("{replicas: 2, limits: {nodes: '2'}}"), "limits.nodes (2)"),
    ] {
        finds(&steps, &[("frozen-pool NodePool/default", words)]);
    }
    finds(&budgets("[{nodes: '1'}, {nodes: '0', reasons: [Empty]}]"), &[]);
    finds(&budgets("[{nodes: '1'}, {nodes: '0', schedule: '@daily', duration: 23h}]"), &[]);
    finds(&pool("{replicas: 2, limits: {nodes: '3'}}"), &[]);
}

#[test]
fn a_pool_without_its_class_is_found_unless_it_is_another_providers() {
    let naming = |class: &str| {
        format!(
            "- classes: {{other: {{}}}}\n- patch: {{NodePool/other: {{spec: {{template: {{spec: {{nodeClassRef: {class}}}}}}}}}}}"
        )
    };
    finds(&naming("{name: typo}"), &[("missing-class NodePool/other", "EC2NodeClass/typo, which does not exist")]);
    finds(&naming("{name: typo, group: eks.amazonaws.com, kind: NodeClass}"), &[]);
    finds(
        "- classes: {other: {}}\n- {at: 20s, stop: true}\n- delete: [EC2NodeClass/other]",
        &[("missing-class NodePool/other", "is being deleted")],
    );
}

#[test]
fn the_latest_image_needs_a_limit_on_the_pace() {
    for list in [
        "[]",
        "[{nodes: 100%}]",
        "[{nodes: '1', reasons: [Empty]}]",
        "[{nodes: '0', schedule: '@daily', duration: 12h}]",
    ] {
        finds(&budgets(list), &[("unpaced-latest NodePool/default", "al2023@latest")]);
    }
    finds(&budgets("[{nodes: 50%}]"), &[]);
    let pinned = "- classes: {default: {amiFamily: AL2023, amiSelectorTerms: [{id: ami-x86-1}]}}";
    finds(&(budgets("[]") + pinned), &[]);
}
