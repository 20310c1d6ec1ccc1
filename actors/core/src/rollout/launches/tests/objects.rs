use std::sync::Arc;

use serde_json::{Value, json};

use super::{class, one_of, pool};
use crate::{
    api::{CANARY_LABEL, ClassSelector, Ignore, Ledger, PROTECTED_ANNOTATION},
    codec::{self, DO_NOT_DISRUPT_ANNOTATION, POOL_HASH_ANNOTATION},
    disruption::limits::limit_passed_by,
    hash::pool_hash,
    model::{Api, Claim, Kind, Object, Resource, View, labels},
    rollout::{
        launches::{
            LaunchWrite,
            canary::claim_for,
            clean_up,
            copy::{name_for, plan_copy},
            patch::{is_closed_to_pods, is_cordoned_canary},
        },
        parts::KnownTarget,
    },
    samples,
};

fn canary(template: &Value, model: Option<&Claim>) -> Value {
    let (pool, class) = (Arc::new(pool(&json!({"spec": {"template": template}}))), Arc::new(class(&json!({}))));
    claim_for("web-1", &KnownTarget::of(String::new(), &pool, &class, &Ignore::default()), model, Some("a"))
}

#[test]
fn a_copy_has_the_user_data_and_selects_by_id_and_has_none_of_the_metadata() {
    let by_name = json!([{"name": "ours-*"}]);
    let planned = plan_copy(&class(&json!({"spec": {"amiSelectorTerms": by_name}})), "copy");
    let metadata = json!({"uid": "uid-1", "generation": 1, "labels": {"app": "a"}, "annotations": {"argocd": "b"}});
    let mut stored = json!({"kind": "EC2NodeClass", "metadata": metadata, "spec": {"userData": "text", "amiSelectorTerms": by_name}});
    let copy = planned.object(&stored).unwrap();
    assert_eq!(copy["metadata"], json!({"name": "copy", "labels": {labels::COPY_OF: "default"}}));
    let spec = json!({
        "userData": "text", "amiSelectorTerms": [{"id": "ami-1"}],
        "subnetSelectorTerms": [{"id": "subnet-a"}], "securityGroupSelectorTerms": [{"id": "sg-1"}],
    });
    assert_eq!(copy["spec"], spec);

    stored["metadata"]["generation"] = 2.into();
    assert_eq!(planned.object(&stored), None);
}

#[test]
fn a_copy_keeps_an_alias_and_a_selector_with_more_results_than_terms_may_be() {
    let subnets: Value = (0..31).map(|number| json!({"id": format!("subnet-{number}")})).collect();
    let planned = plan_copy(&class(&json!({"status": {"subnets": subnets}})), "copy");
    assert_eq!(planned.selectors.keys().collect::<Vec<_>>(), ["securityGroupSelectorTerms"]);
}

#[test]
fn the_name_of_a_copy_fits_in_a_label() {
    let long = format!("{}.{}", "a".repeat(50), "b".repeat(12));
    assert_eq!(
        name_for(&class(&json!({"metadata": {"name": long}})), "0123456789ab"),
        format!("{}-copy-012345", "a".repeat(50))
    );
}

#[test]
fn a_canary_is_what_karpenter_would_make_for_a_machine_like_its_model() {
    let (taint, any_of_five) = (
        json!({"key": "gpu", "effect": "NoSchedule"}),
        json!({"key": labels::INSTANCE_TYPE, "operator": "Exists", "minValues": 5}),
    );
    let spec =
        json!({"taints": [taint], "expireAfter": "1h", "requirements": [any_of_five, one_of("team", &["a", "b"])]});
    let template = json!({"metadata": {"labels": {"tier": "web"}}, "spec": spec});
    let model_labels = json!({labels::INSTANCE_TYPE: "m7i.large", labels::CAPACITY_TYPE: "reserved", "team": "b"});
    let claim = canary(&template, Some(&samples::claim(&json!({"metadata": {"labels": model_labels}}))));

    let own_labels = json!({
        "tier": "web", "team": "b", labels::NODE_POOL: "web", labels::NODE_CLASS: "default", CANARY_LABEL: "true",
    });
    assert_eq!(claim["metadata"]["labels"], own_labels);
    let hash = pool_hash(&pool(&json!({"spec": {"template": template}})).spec).unwrap().to_string();
    assert_eq!(claim["metadata"]["annotations"][POOL_HASH_ANNOTATION], hash);
    assert_eq!(claim["metadata"]["ownerReferences"][0]["uid"], "uid-2");
    assert_eq!(claim["spec"]["taints"], json!([taint, {"key": CANARY_LABEL, "effect": "NoSchedule"}]));
    assert_eq!(claim["spec"]["expireAfter"], "1h");
    let requirements = json!([
        {"key": labels::INSTANCE_TYPE, "operator": "Exists"}, one_of("team", &["a", "b"]),
        one_of(labels::ARCH, &["amd64"]), one_of(labels::INSTANCE_TYPE, &["m7i.large"]), one_of(labels::ZONE, &["a"]),
    ]);
    assert_eq!(claim["spec"]["requirements"], requirements);
}

#[test]
fn a_canary_is_not_like_a_machine_that_the_pool_no_longer_allows() {
    let requirements = json!([one_of(labels::ARCH, &["arm64"]), one_of(labels::ZONE, &["b"])]);
    let claim = canary(&json!({"spec": {"requirements": requirements}}), Some(&samples::claim(&json!({}))));
    assert_eq!(claim["spec"]["requirements"], requirements);
}

#[test]
fn a_canary_with_no_model_gets_enough_memory_for_daemonsets() {
    assert_eq!(canary(&json!({}), None)["spec"]["resources"], json!({"requests": {"memory": "2Gi"}}));
}

#[test]
fn a_do_not_disrupt_from_the_template_is_not_ours_to_take_off() {
    let annotations = |template| canary(&template, None)["metadata"]["annotations"].take();
    let (ours, theirs) = (
        annotations(json!({})),
        annotations(json!({"metadata": {"annotations": {DO_NOT_DISRUPT_ANNOTATION: "true"}}})),
    );
    assert_eq!([&ours[DO_NOT_DISRUPT_ANNOTATION], &ours[PROTECTED_ANNOTATION]], ["true", "1"]);
    assert_eq!([&theirs[DO_NOT_DISRUPT_ANNOTATION], &theirs[PROTECTED_ANNOTATION]], [&json!("true"), &Value::Null]);
}

#[test]
fn a_canary_passes_no_limit() {
    let limited = |limits| {
        pool(
            &json!({"spec": {"limits": limits}, "status": {"resources": {"cpu": "8", "memory": "32Gi", "nodes": "4"}}}),
        )
    };
    assert_eq!(limit_passed_by(&limited(json!({"cpu": 10, "memory": "40Gi"})), 1), None);
    assert_eq!(limit_passed_by(&limited(json!({"cpu": 10})), 2), Some("cpu"));
    assert_eq!(limit_passed_by(&limited(json!({"memory": "39Gi"})), 1), Some("memory"));
    assert_eq!(limit_passed_by(&limited(json!({"nodes": 4})), 1), Some("nodes"));
    assert_eq!(limit_passed_by(&limited(json!({"nvidia.com/gpu": 0})), 1), None);
    assert_eq!(limit_passed_by(&pool(&json!({"spec": {"limits": {"cpu": "0"}}})), 1), Some("cpu"));
}

#[test]
fn a_daemonset_can_name_a_class_in_its_selector_or_its_affinity() {
    let classes = |pod: Value| {
        let daemon_set = json!({"metadata": {"namespace": "a", "name": "b"}, "spec": {"template": {"spec": pod}}});
        ClassSelector::of(&daemon_set).map(|selector| selector.classes)
    };
    let affinity = |expression: Value| {
        let required = json!({"nodeSelectorTerms": [{"matchExpressions": [expression]}]});
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}})
    };
    assert_eq!(classes(json!({"nodeSelector": {labels::NODE_CLASS: "gpu"}})), Some(vec!["gpu".to_owned()]));
    assert_eq!(classes(affinity(one_of(labels::NODE_CLASS, &["gpu"]))), Some(vec!["gpu".to_owned()]));
    assert_eq!(classes(affinity(json!({"key": labels::NODE_CLASS, "operator": "Exists"}))), None);
    assert_eq!(classes(affinity(one_of(labels::ARCH, &["amd64"]))), None);
}

#[test]
fn a_canary_gets_a_label_that_meets_each_requirement() {
    let model = samples::claim(&json!({"metadata": {"labels": {"team": "b"}}}));
    for (operator, values, model, expected) in [
        ("In", json!(["a", "b"]), Some(&model), json!("b")),
        ("In", json!(["b"]), Some(&model), json!("b")),
        ("In", json!(["a", "b"]), None, json!("a")),
        ("NotIn", json!(["a"]), Some(&model), json!("b")),
        ("NotIn", json!(["a"]), None, Value::Null),
        ("Exists", json!([]), None, json!("1")),
        ("DoesNotExist", json!([]), None, Value::Null),
    ] {
        let template = json!({"spec": {"requirements": [{"key": "team", "operator": operator, "values": values}]}});
        assert_eq!(canary(&template, model)["metadata"]["labels"]["team"], expected, "{operator} {values}");
    }
}

#[test]
fn a_node_is_closed_by_a_cordon_or_our_taint_and_runs_daemonsets_only_without_the_taint() {
    for (is_cordoned, has_taint, expected) in [
        (false, false, (false, false)),
        (false, true, (true, false)),
        (true, true, (true, false)),
        (true, false, (true, true)),
    ] {
        let taints = Vec::from_iter(has_taint.then(|| json!({"key": CANARY_LABEL, "effect": "NoSchedule"})));
        let node = serde_json::from_value(json!({"spec": {"unschedulable": is_cordoned, "taints": taints}})).unwrap();
        assert_eq!((is_closed_to_pods(&node), is_cordoned_canary(&node)), expected);
    }
}

#[test]
fn only_a_claim_that_fails_to_launch_from_a_copy_is_deleted_once_its_pool_has_left() {
    let copy = class(&json!({"metadata": {"name": "copy", "labels": {labels::COPY_OF: "default"}}}));
    for (class_name, has_error, is_deleting, expected) in [
        ("copy", true, false, true),
        ("copy", false, false, false),
        ("copy", true, true, false),
        ("default", true, false, false),
    ] {
        let failed = json!({"type": "Launched", "status": "Unknown", "reason": "LaunchFailed", "message": "refused"});
        let status = json!({"providerID": null, "conditions": Vec::from_iter(has_error.then_some(failed))});
        let mut claim = samples::claim(&json!({"spec": {"nodeClassRef": {"name": class_name}}, "status": status}));
        claim.meta.deleting = is_deleting;
        let classes = [copy.clone(), class(&json!({}))].map(|class| Object::Class(class.into()));
        let view: View = classes.into_iter().chain([Object::Claim(claim.into())]).collect();
        let is_deleted =
            clean_up(&Ledger::default(), &view).iter().any(|it| matches!(it, LaunchWrite::DeleteFailed(_)));
        assert_eq!(is_deleted, expected, "{class_name}, error: {has_error}, deleting: {is_deleting}");
    }
}

#[test]
fn no_copy_is_deleted_while_a_claim_that_may_name_it_cannot_be_read() {
    let copy = class(&json!({"metadata": {"name": "copy", "labels": {labels::COPY_OF: "default"}}}));
    let mut view: View = [Object::Class(copy.clone().into())].into_iter().collect();
    assert_eq!(clean_up(&Ledger::default(), &view), [LaunchWrite::DeleteCopy(copy.into())]);
    view.put(codec::decode(Resource::new(Kind::NodeClaim, Api::V1), r#"{"metadata": {"name": "a"}, "spec": 7}"#));
    assert_eq!(clean_up(&Ledger::default(), &view), []);
}
