use serde_json::{Value, json};

use super::*;
use crate::{
    model::{DriftReason::*, Instance},
    nodeclass::stamp,
    samples::{HASH, HASH_VERSION, claim, class, cluster_identity, marked, patched},
};

/// A class and a node that agree, but for the patches under `class`, `claim` and `instance`.
fn judged(case: &Value) -> (Claim, Verdict) {
    let part = |name: &str| case.get(name).cloned().unwrap_or(json!({}));
    let ready = |name: &str| json!({"type": name, "status": "True", "observedGeneration": 1});
    let conditions = ["Ready", "AMIsReady", "SubnetsReady", "SecurityGroupsReady"].map(ready);
    let hash = stamp::computed(&class(&json!({})), &cluster_identity()).unwrap().hash;
    let metadata = json!({"annotations": {HASH: hash, HASH_VERSION: "v5"}});
    let status = json!({"amis": [{"id": "ami-1"}], "subnets": [{"id": "subnet-a"}], "securityGroups": [{"id": "sg-a"}], "conditions": conditions});
    let class = class(&patched(
        json!({"metadata": metadata, "status": status, "spec": {"securityGroupSelectorTerms": [{"id": "sg-a"}]}}),
        &part("class"),
    ));
    let claim = claim(&patched(json!({"metadata": metadata}), &part("claim")));
    let instance = json!({"id": "i-a", "image": "ami-1", "subnet": "subnet-a", "groups": [{"id": "sg-a"}]});
    let instance: Instance = serde_json::from_value(patched(instance, &part("instance"))).unwrap();
    let evidence = Evidence {
        instance: if case["unread"] == true { Err("throttled".into()) } else { Ok(&instance) },
        reservation_in_force: Ok(case["ended"] != true),
        ignored_groups: &["scanner-*".to_owned()],
    };
    let verdict = judge(&claim, &Expected::of(&class, None, &cluster_identity()), &evidence);
    (claim, verdict)
}

#[test]
#[rustfmt::skip]
fn each_difference_is_a_cause_and_each_thing_unknown_a_gap() {
    let hashed = |hash: &str, version: &str| json!({"metadata": {"annotations": {HASH: hash, HASH_VERSION: version}}});
    let groups = |name: &str| json!({"groups": [{"id": "sg-a"}, {"id": "sg-b", "name": name}]});
    let reserved = json!({"reservation": "cr-a", "reservationsOnly": true});
    for (about, case, causes, gaps) in [
        ("in order", json!({}), &[][..], &[][..]),
        ("another hash", json!({"claim": hashed("7", "v5")}), &[Hash], &[]),
        ("a hash of another version", json!({"claim": hashed("7", "v4")}), &[], &[]),
        ("a class whose hash lags its spec", json!({"class": {"metadata": {"generation": 2}, "spec": {"role": "b"}}}), &[], &[Hash, Image, SecurityGroups, Subnet]),
        ("our hash, where the class has another", json!({"class": hashed("7", "v5")}), &[], &[Hash]),
        ("another image", json!({"claim": {"status": {"imageID": "ami-0"}}}), &[Image], &[]),
        ("no image named anywhere", json!({"claim": {"status": {"imageID": ""}}, "instance": {"image": null}}), &[], &[Image]),
        ("a class with no image", json!({"class": {"status": {"amis": null}}}), &[], &[Image]),
        ("an extra group", json!({"instance": groups("web")}), &[SecurityGroups], &[]),
        ("an ignored group", json!({"instance": groups("scanner-1")}), &[], &[]),
        ("a missing group", json!({"class": {"status": {"securityGroups": [{"id": "sg-a"}, {"id": "sg-b"}]}}}), &[SecurityGroups], &[]),
        ("another subnet", json!({"instance": {"subnet": "subnet-b"}}), &[Subnet], &[]),
        ("shutting down", json!({"instance": {"subnet": null, "groups": null}}), &[], &[SecurityGroups, Subnet]),
        ("a reservation that is not selected", json!({"instance": reserved}), &[Reservation], &[]),
        ("one that has ended", json!({"instance": reserved, "ended": true}), &[], &[]),
        ("an open one that EC2 chose", json!({"instance": {"reservation": "cr-a"}}), &[], &[]),
        ("a placement group", json!({"claim": {"metadata": {"labels": {"karpenter.k8s.aws/placement-group-id": "pg-a"}}}}), &[PlacementGroup], &[]),
        ("EC2 is silent", json!({"claim": hashed("7", "v5"), "unread": true}), &[Hash], &[SecurityGroups, Subnet, Reservation]),
    ] {
        let (_, verdict) = judged(&case);
        assert_eq!(verdict.causes.iter().map(Cause::reason).collect::<Vec<_>>(), causes, "{about}");
        assert_eq!(verdict.gaps.iter().filter_map(|gap| gap.check).collect::<Vec<_>>(), gaps, "{about}");
    }
}

#[test]
#[rustfmt::skip]
fn a_mark_changes_only_on_proof_and_only_if_it_is_ours() {
    let (moved, pinned) = (json!({"subnet": "subnet-b"}), json!({"status": {"imageID": "ami-0"}}));
    for (about, case, change) in [
        ("newly drifted", json!({"instance": moved}), Some(MarkChange::Set(Subnet))),
        ("marked already", json!({"instance": moved, "claim": marked("SubnetDrift")}), None),
        ("an earlier reason", json!({"instance": moved, "claim": patched(pinned, &marked("SubnetDrift"))}), Some(MarkChange::Set(Image))),
        ("current again", json!({"claim": marked("SubnetDrift")}), Some(MarkChange::Clear)),
        ("unknown", json!({"claim": marked("SubnetDrift"), "unread": true}), None),
        ("the marked reason may still hold", json!({"instance": moved, "claim": marked("AMIDrift"), "class": {"status": {"amis": null}}}), None),
        ("a pool's reason", json!({"claim": marked("NodePoolDrifted")}), None),
        ("a pool's reason beside ours", json!({"instance": moved, "claim": marked("NodePoolDrifted")}), None),
    ] {
        let (claim, verdict) = judged(&case);
        assert_eq!(verdict.mark_change(&claim), change, "{about}");
    }
}
