use serde_json::{Value, json};

use super::{at, class, pass, pool, show};
use crate::{
    history::{Findings, PendingRecords},
    model::{
        Object,
        history::{Edit, Entry},
    },
};

type Make = fn(&Value) -> Object;

/// It is seen at second 100.
fn edit(make: Make, spec: &Value, authors: Value) -> Option<Edit> {
    let (mut pending_records, mut findings, edited) =
        (PendingRecords::default(), Findings::default(), make(&json!({"spec": spec})));
    findings.authors.insert(edited.meta().key.clone(), serde_json::from_value(authors).unwrap());
    show(&mut pending_records, &[make(&json!({}))].into_iter().collect(), 0);
    show(&mut pending_records, &[edited].into_iter().collect(), 100);
    let mut entries = pass(&mut pending_records, &findings, 105).into_iter();
    entries.find_map(|entry| if let Entry::Edit(edit) = entry { Some(edit) } else { None })
}

#[test]
fn only_the_fields_that_can_drift_a_node_are_an_edit() {
    let zone = json!([{"key": "zone", "operator": "Exists"}]);
    let (of_class, of_pool): (Make, Make) = (class, pool);
    for (make, spec, expected) in [
        (of_class, json!({"userData": "hunter2"}), "spec.userData {Hash}"),
        (of_class, json!({"subnetSelectorTerms": [{"id": "s"}]}), "spec.subnetSelectorTerms[0].id {Subnet}"),
        (of_class, json!({"amiSelectorTerms": [{"alias": "al2023@v1"}]}), "spec.amiSelectorTerms[0].alias {Image}"),
        (
            of_pool,
            json!({"template": {"spec": {"expireAfter": "1h"}}, "weight": 1}),
            "spec.template.spec.expireAfter {PoolHash}",
        ),
        (
            of_pool,
            json!({"template": {"spec": {"requirements": zone}}}),
            "spec.template.spec.requirements[0].key {Requirements}",
        ),
        (of_pool, json!({"replicas": 5, "limits": {"cpu": 1}}), ""),
    ] {
        let edit = edit(make, &spec, json!({}));
        assert!(!format!("{edit:?}").contains("hunter2"));
        assert_eq!(edit.map(|edit| format!("{} {:?}", edit.fields[0], edit.checks)).unwrap_or_default(), expected);
    }
}

#[test]
fn the_manager_is_the_one_that_wrote_then_or_owns_the_field() {
    let entry =
        |manager: &str, second, fields: Value| json!({"manager": manager, "time": at(second), "fieldsV1": fields});
    let tag = || json!({"f:spec": {"f:tags": {".": {}, "f:a.b": {}}}});
    let role = || json!({"f:spec": {"f:role": {}, "f:tags": {"f:a": {"f:c": {}}}}});
    for (generation, managers, expected) in [
        (2, vec![entry("helm", 1, role()), entry("kubectl", 100, tag())], Some("kubectl")),
        (2, vec![entry("helm", 101, role()), entry("kubectl", 100, tag())], Some("kubectl")),
        // The watch was slow.
        (2, vec![entry("helm", 50, role()), entry("kubectl", 40, tag())], Some("kubectl")),
        // Another has taken the field since.
        (3, vec![entry("kubectl", 99, role()), entry("argocd", 130, tag())], Some("kubectl")),
        (3, vec![entry("argocd", 130, tag())], None),
        (3, vec![entry("kubectl", 100, tag()), entry("argocd", 103, role())], None),
        (2, vec![entry("helm", 1, role()), entry("karpenter", 100, json!({"f:status": {}}))], None),
    ] {
        let authors = json!({"uid": "class-1", "generation": generation, "managedFields": managers});
        let edit = edit(class, &json!({"tags": {"a.b": "2"}}), authors.clone()).unwrap();
        assert_eq!(edit.manager.as_deref(), expected, "{authors}");
    }
}
