use jiff::Timestamp;
use serde_json::{Value, json};

use super::{class, image, one_of, pool};
use crate::{
    api::{Allowance, CANARY_LABEL, Halt, Ignore, LaunchRecord, Ledger, PoolCopy, PoolRecord},
    codec::{POOL_HASH_ANNOTATION, RESERVATION_LABEL},
    hash::pool_hash,
    model::{Class, Object, Pool, View, labels},
    rollout::{
        launches::{Redirect, Redirector, copy::record_of},
        parts::ClassState,
    },
    samples::patched,
};

/// A pool whose class has been given another userData since its copy was made.
struct Case {
    class: Class,
    copy: Class,
    pool: Pool,
    ledger: Ledger,
    redirector: Redirector,
}

impl Case {
    fn new() -> Self {
        Self::with(&json!({}), &json!({}))
    }

    /// Takes patches for the class as it was, and as it is.
    fn with(old: &Value, new: &Value) -> Self {
        let (original, pool) = (class(old), pool(&json!({})));
        let metadata = json!({"metadata": {"name": "copy", "labels": {labels::COPY_OF: "default"}}});
        let pool_hash = pool_hash(&pool.spec).ok().map(|hash| hash.to_string());
        let good = Some(PoolCopy { name: "copy".to_owned(), pool_hash, ..PoolCopy::default() });
        let launches = Some(LaunchRecord { good, ..LaunchRecord::default() });
        let mut ledger = Ledger::default();
        ledger.pools.insert("web".to_owned(), PoolRecord { launches, ..PoolRecord::default() });
        ledger.copies.insert("copy".to_owned(), record_of(&original, &ClassState::of(&original, &Ignore::default())));
        Self {
            class: class(&patched(json!({"spec": {"userData": "new"}}), new)),
            copy: class(&patched(metadata, old)),
            pool,
            ledger,
            redirector: Redirector::default(),
        }
    }

    fn record(&mut self) -> &mut PoolRecord {
        self.ledger.pools.get_mut("web").unwrap()
    }

    fn launches(&mut self) -> &mut LaunchRecord {
        self.record().launches.as_mut().unwrap()
    }

    fn allow(&mut self, claims: Option<usize>, second: i64) {
        let (class, since) =
            (ClassState::of(&self.class, &Ignore::default()).launched, Timestamp::from_second(second).unwrap());
        self.launches().allowance = Some(Allowance { class, claims, since, ..Allowance::default() });
    }

    fn review(&mut self, patch: &Value, is_dry_run: bool) -> Option<Redirect> {
        let metadata = json!({"labels": {labels::NODE_POOL: "web"}, "annotations": {POOL_HASH_ANNOTATION: "1"}});
        let claim = json!({"metadata": metadata, "spec": {"nodeClassRef": {"kind": "EC2NodeClass", "name": self.class.meta.name()}}});
        let classes = [&self.class, &self.copy].map(|class| Object::Class(class.clone().into()));
        let view: View = classes.into_iter().chain([Object::Pool(self.pool.clone().into())]).collect();
        self.redirector.follow(&self.ledger);
        self.redirector.review(&patched(claim, patch), &view, is_dry_run)
    }

    fn redirects(&mut self) -> bool {
        self.review(&json!({}), false).is_some()
    }

    fn redirects_claim_with(&mut self, requirement: &Value) -> bool {
        self.review(&json!({"spec": {"requirements": [requirement]}}), false).is_some()
    }

    fn redirects_claim_for(&mut self, requests: &Value) -> bool {
        self.review(&json!({"spec": {"resources": {"requests": requests}}}), false).is_some()
    }
}

#[test]
fn a_claim_gets_the_copy_and_nothing_else_changes() {
    let patch = Case::new().review(&json!({}), false).unwrap().patch();
    assert_eq!(patch, json!([{"op": "replace", "path": "/spec/nodeClassRef/name", "value": "copy"}]));
}

#[test]
fn each_kind_of_change_is_redirected_and_a_class_at_rest_is_not() {
    let unedited = json!({"spec": {"userData": null}});
    assert!(!Case::with(&json!({}), &unedited).redirects());
    for change in [
        json!({"status": {"amis": [image("ami-2", "amd64")]}}),
        json!({"status": {"subnets": [{"id": "subnet-b", "zone": "a"}]}}),
        json!({"status": {"securityGroups": [{"id": "sg-2"}]}}),
        json!({"spec": {"role": "other"}}),
        // Its status is still that of the spec before.
        json!({"metadata": {"generation": 2}}),
    ] {
        assert!(Case::with(&json!({}), &patched(unedited.clone(), &change)).redirects(), "{change}");
    }
}

#[test]
fn other_selectors_for_the_same_things_and_ignored_fields_are_no_change() {
    let by_id = json!({"spec": {"userData": null, "subnetSelectorTerms": [{"id": "subnet-a"}], "tags": {"a": "b"}}});
    let mut case = Case::with(&json!({}), &by_id);
    assert!(case.redirects());
    case.record().ignore = Ignore { fields: vec!["spec.tags".to_owned()], ..Ignore::default() }.into();
    assert!(!case.redirects());
}

#[test]
fn a_copy_that_a_policy_has_changed_redirects_nothing_at_rest() {
    let mut case = Case::with(&json!({}), &json!({"spec": {"userData": null}}));
    case.copy = class(&json!({"metadata": {"name": "copy"}, "spec": {"tags": {"added-by": "policy"}}}));
    assert!(!case.redirects());
}

#[test]
fn a_copy_that_may_not_launch_is_not_used() {
    let spoilers: [fn(&mut Case); 8] = [
        |case| case.copy.meta.deleting = true,
        |case| (case.copy.meta.generation, case.copy.status.conditions[0].observed_generation) = (2, Some(2)),
        |case| case.copy.status.conditions.clear(),
        |case| case.copy.status.amis[0].id = "ami-2".into(),
        |case| case.launches().denied_image = Some("ami-1".to_owned()),
        |case| case.launches().daemon_set = Some("kube-system/agent".to_owned()),
        |case| case.launches().failed = ["a", "b", "c"].map(str::to_owned).into(),
        |case| case.ledger.copies.clear(),
    ];
    for (index, spoil) in spoilers.into_iter().enumerate() {
        let mut case = Case::new();
        spoil(&mut case);
        assert!(!case.redirects(), "{index}");
    }
}

#[test]
fn a_copy_that_keeps_failing_is_still_used_while_the_class_is_halted() {
    let mut case = Case::new();
    case.launches().failed = ["a", "b", "c"].map(str::to_owned).into();
    case.record().halts.push(Halt::default());
    assert!(case.redirects());
}

#[test]
fn a_canary_and_odd_claims_pass() {
    for odd in [
        json!({"metadata": {"labels": {CANARY_LABEL: "true"}}}),
        json!({"metadata": {"labels": {labels::NODE_POOL: "other"}}}),
        json!({"spec": {"nodeClassRef": {"kind": "KWOKNodeClass"}}}),
        json!({"spec": {"nodeClassRef": {"name": "missing"}}}),
        json!({"metadata": 7}),
        json!("text"),
    ] {
        assert_eq!(Case::new().review(&odd, false), None, "{odd}");
    }
}

#[test]
fn an_allowance_lets_so_many_through_until_it_is_given_again() {
    let mut case = Case::new();
    case.allow(Some(2), 1);
    assert_eq!(case.review(&json!({}), true), None);
    assert_eq!([case.redirects(), case.redirects(), case.redirects()], [false, false, true]);
    case.allow(Some(1), 2);
    assert_eq!([case.redirects(), case.redirects()], [false, true]);
    case.allow(None, 3);
    assert_eq!([case.redirects(), case.redirects()], [false, false]);
}

#[test]
fn a_further_edit_ends_an_allowance() {
    let mut case = Case::new();
    case.allow(None, 1);
    case.class = class(&json!({"spec": {"userData": "newer"}}));
    assert!(case.redirects());
}

#[test]
fn a_zone_that_the_copy_lacks_is_not_redirected() {
    let mut case = Case::new();
    assert!(case.redirects_claim_with(&one_of(labels::ZONE, &["a", "b"])));
    assert!(!case.redirects_claim_with(&one_of(labels::ZONE, &["b"])));
    assert!(!case.redirects_claim_with(&json!({"key": labels::ZONE, "operator": "NotIn", "values": ["a"]})));
}

#[test]
fn a_claim_that_may_need_a_new_architecture_is_not_redirected() {
    let mut case =
        Case::with(&json!({}), &json!({"status": {"amis": [image("ami-2", "amd64"), image("ami-3", "arm64")]}}));
    assert!(case.redirects_claim_with(&one_of(labels::ARCH, &["amd64"])));
    assert!(!case.redirects_claim_with(&one_of(labels::ARCH, &["amd64", "arm64"])));
    assert!(!case.redirects());
    let arm = ["m7g.large", "im4gn.large", "g5g.xlarge", "a1.large", "p6e-gb200.36xlarge"];
    assert!(!case.redirects_claim_with(&one_of(labels::INSTANCE_TYPE, &arm)));
    for x86 in ["m7i-flex.large", "g4dn.xlarge", "c6a.large", "u-6tb1.metal"] {
        assert!(case.redirects_claim_with(&one_of(labels::INSTANCE_TYPE, &[arm[0], x86])), "{x86}");
    }
}

#[test]
fn a_reservation_that_the_copy_lacks_is_not_redirected() {
    let mut case = Case::new();
    assert!(case.redirects_claim_with(&one_of(labels::CAPACITY_TYPE, &["reserved", "spot"])));
    assert!(!case.redirects_claim_with(&one_of(labels::CAPACITY_TYPE, &["reserved"])));
    let mut case = Case::with(&json!({"status": {"capacityReservations": [{"id": "cr-1"}]}}), &json!({}));
    assert!(case.redirects_claim_with(&one_of(RESERVATION_LABEL, &["cr-1"])));
    assert!(!case.redirects_claim_with(&one_of(RESERVATION_LABEL, &["cr-2"])));
}

#[test]
fn a_claim_that_needs_a_bigger_disk_or_more_pods_is_not_redirected() {
    let disk =
        |size| json!({"spec": {"blockDeviceMappings": [{"ebs": {"volumeSize": size}}], "kubelet": {"maxPods": 20}}});
    let mut case = Case::with(&disk("50Gi"), &disk("200Gi"));
    assert!(case.redirects_claim_for(&json!({"ephemeral-storage": "40Gi", "pods": "20"})));
    assert!(!case.redirects_claim_for(&json!({"ephemeral-storage": "45Gi"})));
    assert!(!case.redirects_claim_for(&json!({"pods": 21})));
    assert!(Case::with(&disk("50Gi"), &disk("50Gi")).redirects_claim_for(&json!({"ephemeral-storage": "45Gi"})));
}

#[test]
fn a_pool_that_has_only_moved_gives_its_claims_the_old_hash() {
    let mut case = Case::with(&json!({}), &json!({"metadata": {"name": "next"}}));
    let moved = json!({"spec": {"template": {"spec": {"nodeClassRef": {"name": "next"}}}}});
    case.pool = pool(&moved);
    let old_hash = case.launches().good.as_ref().unwrap().pool_hash.clone().unwrap();
    let patch = case.review(&json!({}), false).unwrap().patch();
    assert_eq!(
        patch[1],
        json!({"op": "replace", "path": "/metadata/annotations/karpenter.sh~1nodepool-hash", "value": old_hash})
    );

    case.pool = pool(&patched(moved, &json!({"spec": {"template": {"metadata": {"labels": {"tier": "new"}}}}})));
    assert_eq!(case.review(&json!({}), false), Some(Redirect { class: "copy".to_owned(), pool_hash: None }));
}

#[test]
fn a_replica_watches_classes_only_while_a_pool_has_a_copy() {
    let mut case = Case::new();
    case.redirector.follow(&case.ledger);
    assert!(case.redirector.has_pools());
    case.record().launches = None;
    case.redirector.follow(&case.ledger);
    assert!(!case.redirector.has_pools());
}

#[test]
fn a_claim_that_rules_out_every_zone_or_fits_only_the_new_root_disk_passes() {
    assert!(!Case::new().redirects_claim_with(&json!({"key": labels::ZONE, "operator": "DoesNotExist"})));

    let with_root = |size: &str| {
        let disks = json!([{"ebs": {"volumeSize": "4Gi"}}, {"rootVolume": true, "ebs": {"volumeSize": size}}]);
        json!({"spec": {"blockDeviceMappings": disks}})
    };
    let mut case = Case::with(&with_root("50Gi"), &with_root("200Gi"));
    let redirects = ["40Gi", "100Gi"].map(|size| case.redirects_claim_for(&json!({"ephemeral-storage": size})));
    assert_eq!(redirects, [true, false]);
}

#[test]
fn a_zone_id_that_the_copy_lacks_is_not_redirected() {
    let with_id = json!({"status": {"subnets": [{"id": "subnet-a", "zone": "a", "zoneID": "az1"}]}});
    let mut case = Case::with(&with_id, &json!({}));
    let redirects = ["az1", "az2"].map(|id| case.redirects_claim_with(&one_of("topology.k8s.aws/zone-id", &[id])));
    assert_eq!(redirects, [true, false]);
}
