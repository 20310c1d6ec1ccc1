//! Drifted, and never replaced. Every claim here is drifted, and the budget has room unless a test takes it away.

mod held;

use std::rc::Rc;

use nodeward_core::{
    api::NodeRollout,
    codec,
    disruption::workloads::PodReader,
    ports::{ErrorKind, PortError, PortResult},
    report::{
        Conclusion, Facts, Nodes,
        explain::{Explanation, explain},
        loaded,
        plan::{Removal, plan},
        snapshot::Snapshot,
    },
    settings::Settings,
};
use serde_json::{Value, from_value, json, value::to_raw_value};

use super::{Cluster, manifests, node_spec};
use crate::{after, assert_says, fleet};

const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const NONE: [&str; 0] = [];

struct Fleet {
    cluster: Cluster,
    pods: Vec<Value>,
    /// `None` if they may not be listed.
    pdbs: Option<Vec<Value>>,
    rollouts: PortResult<Vec<NodeRollout>>,
}

/// The last step is at one minute, which is "now".
fn drifted_after(steps: &str, check: impl AsyncFnOnce(Fleet)) {
    after(&format!("{steps}- classes: {{default: {{context: x}}}}"), async |case| {
        let mut fleet =
            Fleet { cluster: Cluster(case), pods: Vec::new(), pdbs: Some(Vec::new()), rollouts: Ok(Vec::new()) };
        fleet.cluster.edit_pool("default", &node_spec(&json!({"requirements": [], "expireAfter": "720h"})));
        fleet.budgets(&json!([{"nodes": "100%"}]));
        check(fleet).await;
    });
}

fn drifted(nodes: u32, check: impl AsyncFnOnce(Fleet)) {
    drifted_after(&fleet(nodes, "{}"), check);
}

impl Fleet {
    fn budgets(&mut self, budgets: &Value) {
        self.cluster.edit_pool("default", &json!({"disruption": {"budgets": budgets, "consolidateAfter": "0s"}}));
    }

    fn set_condition(&mut self, kind: &str, name: &str, condition: &Value) {
        let list = &mut self.cluster.object(kind, name)["status"]["conditions"];
        let others = list.as_array().into_iter().flatten().filter(|other| other["type"] != condition["type"]);
        *list = others.chain([condition]).cloned().collect();
    }

    /// A pod in the namespace `shop`, labelled `app: db`, with a merge patch.
    fn run(&mut self, name: &str, claim: &str, patch: &Value) {
        let metadata = json!({"namespace": "shop", "name": name, "labels": {"app": "db"}});
        let mut pod = json!({"metadata": metadata, "spec": {"nodeName": format!("node-{claim}")}});
        json_patch::merge(&mut pod, patch);
        self.pods.push(pod);
    }

    /// Seconds from now.
    fn time(&self, seconds: i64) -> String {
        (self.cluster.0.facts.cluster.taken + jiff::SignedDuration::from_secs(seconds)).to_string()
    }

    async fn facts(&self) -> Facts {
        let mut facts = self.cluster.facts();
        let now = facts.cluster.taken;
        let mut reader = PodReader::new(&facts.view, now);
        self.pdbs.iter().flatten().for_each(|pdb| reader.add_pdb(from_value(pdb.clone()).unwrap()));
        self.pods.iter().for_each(|pod| reader.add_pod(&from_value(pod.clone()).unwrap()));
        let denial = PortError::new(ErrorKind::Denied, "list poddisruptionbudgets", "");
        let pdbs_listed = self.pdbs.as_ref().map(drop).ok_or(denial);
        let nodes = Nodes { pods: reader.finish(), pdbs_listed, ..Nodes::clone(&*facts.nodes.await) };
        facts.nodes = loaded(Rc::new(nodes));
        facts.rollouts.clone_from(&self.rollouts);
        facts
    }

    async fn snapshot(&self) -> String {
        let slim = |object: &Value| {
            to_raw_value(&codec::slim(codec::resource_of(object).unwrap(), &object.to_string())).unwrap()
        };
        let (objects, manifests) =
            (self.cluster.0.objects.iter().map(slim).collect(), manifests(&[self.cluster.class()]));
        let (facts, settings) = (self.facts().await, Settings::default());
        serde_json::to_string(&Snapshot::take(&facts, objects, &settings, &manifests, None).await.unwrap()).unwrap()
    }

    /// Checks that a snapshot gives the same.
    async fn explain(&self, name: Option<&str>) -> Explanation {
        let explained = async |facts| explain(&facts, &Settings::default(), name, &manifests(&[])).await.unwrap();
        let live = explained(self.facts().await).await;
        let saved = Snapshot::parse(&self.snapshot().await).unwrap().into_facts().unwrap();
        assert_eq!(json!(explained(saved).await), json!(live));
        live
    }

    /// Checks that `plan` says the same.
    async fn can_go_now(&self) -> Option<usize> {
        let (facts, class) = (self.facts().await, manifests(&[self.cluster.class()]));
        let plan = plan(&facts, &Settings::default(), &class, None, Removal::Nothing).await.unwrap();
        let pool = self.explain(None).await.pools.remove(0);
        assert_eq!(json!((&plan.pools[0].pace, &plan.pools[0].holds)), json!((&pool.pace, &pool.holds)));
        pool.pace.can_go_now
    }

    async fn blockers(&self, claim: &str) -> Vec<String> {
        let waiting = self.explain(Some(claim)).await.claims.remove(0).waiting;
        waiting.blockers.into_iter().map(|blocker| blocker.detail).collect()
    }
}

fn pdb(name: &str, allowed: i32, patch: &Value) -> Value {
    let mut spec = json!({"selector": {"matchLabels": {"app": "db"}}});
    json_patch::merge(&mut spec, patch);
    json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec, "status": {"disruptionsAllowed": allowed}})
}

fn protected(value: &str) -> Value {
    json!({"metadata": {"annotations": {DO_NOT_DISRUPT: value}}})
}

fn owned_by(api_version: &str, kind: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"apiVersion": api_version, "kind": kind}]}})
}

#[test]
fn a_static_pool_at_its_limit_replaces_nothing() {
    drifted(4, async |mut fleet| {
        fleet.budgets(&json!([{"nodes": "2"}]));
        fleet.cluster.edit_pool("default", &json!({"replicas": 4, "limits": {"nodes": 4}}));
        assert_eq!(fleet.can_go_now().await, Some(0));
        assert_says(&fleet.blockers("n-1").await, "at its limits.nodes (4 of 4)");

        fleet.cluster.edit_pool("default", &json!({"limits": {"nodes": "5"}}));
        assert_eq!((fleet.can_go_now().await, fleet.blockers("n-1").await.len()), (Some(1), 0));

        fleet.cluster.edit_pool("default", &json!({"replicas": 3}));
        assert_eq!(fleet.blockers("n-1").await, ["the static pool is above its replicas (4 of 3)"]);
    });
}

#[test]
fn a_pdb_that_allows_none_holds_its_node() {
    drifted(2, async |mut fleet| {
        fleet.run("orders-db-0", "n-1", &json!({}));
        fleet.pdbs = Some(vec![pdb("orders-db", 0, &json!({}))]);
        assert_eq!(fleet.can_go_now().await, Some(1));
        assert_eq!(fleet.blockers("n-1").await, ["PDB shop/orders-db allows no eviction of shop/orders-db-0"]);
        assert_eq!(fleet.blockers("n-2").await, NONE);

        fleet.pdbs = Some(vec![pdb("orders-db", 1, &json!({}))]);
        assert_eq!(fleet.can_go_now().await, Some(2));

        fleet.pdbs = Some(vec![pdb("a", 1, &json!({})), pdb("b", 1, &json!({}))]);
        assert_says(&fleet.blockers("n-1").await, "PDBs shop/a, shop/b overlap");
    });
}

#[test]
fn a_full_reservation_holds_a_pool_that_cannot_do_without() {
    let reservation = |id: &str, zone: &str, free: u8| {
        let shared = "state: active, instanceType: p5.48xlarge, matchCriteria: targeted, owner: '1', totalInstances: 3";
        format!("{{id: {id}, zone: {zone}, freeInstances: {free}, tags: {{team: ml}}, {shared}}}")
    };
    let only = |key: &str, values: &[&str]| json!({"key": key, "operator": "In", "values": values});
    for free in [0, 1] {
        let steps = format!(
            "- classes: {{default: {{capacityReservationSelectorTerms: [{{tags: {{team: ml}}}}]}}}}\n  \
             cloud: {{reservations: [{}, {}]}}\n- {{at: 10s, launch: [{{name: n, count: 3, reservation: cr-0a}}]}}\n",
            reservation("cr-0a", "us-west-2a", free),
            reservation("cr-elsewhere", "us-west-2b", 3),
        );
        drifted_after(&steps, async |mut fleet| {
            let allow = |fleet: &mut Fleet, types: &[&str]| {
                let list =
                    [only("karpenter.sh/capacity-type", types), only("topology.kubernetes.io/zone", &["us-west-2a"])];
                fleet.cluster.edit_pool("default", &node_spec(&json!({"requirements": list})));
            };
            for claim in ["n-1", "n-2", "n-3"] {
                fleet.run(claim, claim, &json!({}));
            }
            allow(&mut fleet, &["reserved"]);
            assert_eq!(fleet.can_go_now().await, Some(free.into()));
            let full = "the pool launches only into reservations, and no slot is free in cr-0a";
            assert_eq!(fleet.blockers("n-1").await, Vec::from_iter((free == 0).then_some(full)));

            allow(&mut fleet, &["reserved", "on-demand"]);
            assert_eq!(fleet.can_go_now().await, Some(3));
        });
    }
}

#[test]
fn only_the_pods_that_karpenter_would_evict_block_a_node() {
    drifted(1, async |mut fleet| {
        let tolerating = |toleration: Value| json!({"spec": {"tolerations": [toleration]}});
        let selecting = |operator: &str, values: &[&str]| json!({"selector": {"matchLabels": null, "matchExpressions": [{"key": "tier", "operator": operator, "values": values}]}});
        let unready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
        let (plain, lenient) = (json!({}), json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"}));
        for (pod, spec, is_held) in [
            (owned_by("apps/v1", "DaemonSet"), &plain, true),
            (owned_by("v1", "Node"), &plain, false),
            (json!({"status": {"phase": "Succeeded"}}), &plain, false),
            (json!({"metadata": {"deletionTimestamp": fleet.time(30)}}), &plain, false),
            (json!({"metadata": {"namespace": "other"}}), &plain, false),
            (json!({"metadata": {"labels": {"app": "web"}}}), &plain, false),
            (tolerating(json!({"operator": "Exists"})), &plain, false),
            (tolerating(json!({"key": "karpenter.sh/disrupted", "effect": "NoSchedule"})), &plain, false),
            (tolerating(json!({"key": "karpenter.sh/disrupted", "value": "x"})), &plain, true),
            (tolerating(json!({"operator": "Exists", "effect": "NoExecute"})), &plain, true),
            (unready.clone(), &plain, true),
            (unready, &lenient, false),
            (json!({}), &lenient, true),
            (json!({}), &json!({"selector": null}), false),
            (json!({}), &json!({"selector": {"matchLabels": null}}), true),
            (json!({}), &selecting("NotIn", &["a"]), true),
            (json!({}), &selecting("In", &["a"]), false),
            (json!({}), &selecting("DoesNotExist", &[]), true),
            (json!({}), &selecting("Exists", &[]), false),
        ] {
            (fleet.pods, fleet.pdbs) = (Vec::new(), Some(vec![pdb("db", 0, spec)]));
            fleet.run("db-0", "n-1", &pod);
            assert_eq!(fleet.blockers("n-1").await.len(), usize::from(is_held), "{pod} under {spec}");
        }
    });
}

#[test]
fn a_timed_do_not_disrupt_holds_until_it_has_elapsed() {
    drifted(1, async |mut fleet| {
        let (forever, until) = ("pod shop/job is marked do-not-disrupt".to_owned(), fleet.time(60));
        for (value, started, expected) in [
            ("true", Some(-60), Some(forever.clone())),
            ("2m", Some(-60), Some(format!("{forever} until {until}"))),
            ("2m", None, Some(forever.clone())),
            ("1m", Some(-60), None),
            ("0s", None, None),
            ("True", None, None),
        ] {
            let mut pod = protected(value);
            pod["status"] = json!({"startTime": started.map(|seconds| fleet.time(seconds))});
            fleet.pods.clear();
            fleet.run("job", "n-1", &pod);
            assert_eq!(fleet.blockers("n-1").await, Vec::from_iter(expected), "{value} from {started:?}");
        }
    });
}

#[test]
fn the_grace_period_that_counts_is_the_claims() {
    drifted(2, async |mut fleet| {
        fleet.run("a", "n-1", &protected("true"));
        fleet.run("b", "n-2", &protected("true"));
        fleet.cluster.edit_pool("default", &node_spec(&json!({"terminationGracePeriod": "1h"})));
        fleet.cluster.patch("NodeClaim", "n-2", &json!({"spec": {"terminationGracePeriod": "30m"}}));

        assert_eq!(fleet.can_go_now().await, Some(1));
        let explained = fleet.explain(None).await;
        let counts = explained.claims.iter().map(|claim| (claim.waiting.blockers.len(), claim.waiting.waived.len()));
        assert_eq!(counts.collect::<Vec<_>>(), [(1, 0), (0, 1)]);
        assert_says(&explained.notes, "1 node: launched before the pool had a terminationGracePeriod");
    });
}

#[test]
fn an_unready_class_or_pool_holds_all_but_the_empty_nodes() {
    let unready = json!({"type": "Ready", "status": "False", "reason": "Broken"});
    for (kind, named) in [("NodePool", "the pool"), ("EC2NodeClass", "EC2NodeClass/default")] {
        drifted(2, async |mut fleet| {
            fleet.run("web", "n-1", &json!({}));
            fleet.run("agent", "n-2", &owned_by("apps/v1", "DaemonSet"));
            fleet.set_condition(kind, "default", &unready);
            assert_eq!(fleet.can_go_now().await, Some(1));
            assert_eq!(fleet.blockers("n-1").await, [format!("{named} is not ready (Broken)")]);

            fleet.cluster.edit_pool("default", &json!({"replicas": 2}));
            assert_eq!(fleet.can_go_now().await, Some(if kind == "NodePool" { 2 } else { 0 }));
        });
    }
}

#[test]
fn a_node_says_how_long_it_has_waited_and_when_its_budget_next_has_room() {
    drifted(2, async |mut fleet| {
        let during = |nodes, duration| json!({"nodes": nodes, "schedule": "@yearly", "duration": duration});
        fleet.budgets(&json!([during("0", "2400h"), during("1", "4800h")]));
        fleet.cluster.0 = fleet.cluster.0.with_unready(&["node-n-2"]);
        let mark = json!({"type": "Drifted", "status": "True", "reason": "NodeClassDrift", "lastTransitionTime": fleet.time(-7200)});
        fleet.set_condition("NodeClaim", "n-1", &mark);

        let waiting = fleet.explain(Some("n-1")).await.claims.remove(0).waiting;
        assert_eq!(waiting.drifted_for_seconds, Some(7200));
        // The allowance of 1 from April is used up by the node that is not ready.
        assert_eq!(
            waiting.blockers[0].detail,
            r#"budgets[0] (nodes: 0, 2400h from "@yearly") allows 0; the next window opens at 2026-07-20T00:00:00Z"#
        );
    });
}

#[test]
fn the_budget_counts_nodes_as_karpenter_does() {
    drifted(8, async |mut fleet| {
        fleet.budgets(&json!([{"nodes": "50%"}]));
        for claim in ["n-1", "n-2"] {
            fleet.cluster.patch("NodeClaim", claim, &json!({"metadata": {"deletionTimestamp": fleet.time(-5)}}));
        }
        fleet.set_condition("NodeClaim", "n-1", &json!({"type": "InstanceTerminating", "status": "True"}));
        fleet.set_condition(
            "NodeClaim",
            "n-3",
            &json!({"type": "DisruptionReason", "status": "True", "reason": "Empty"}),
        );
        fleet.cluster.patch("NodeClaim", "n-4", &json!({"status": {"nodeName": "vanished"}}));

        let pace = fleet.explain(None).await.pools.remove(0).pace;
        assert_eq!((pace.allowance, pace.unavailable, pace.can_go_now), (Some(3), 2, Some(1)));
        assert_says(&fleet.blockers("n-3").await, "Karpenter has begun (Empty)");
        assert_eq!(fleet.blockers("n-4").await, ["the claim has no Node"]);
    });
}

#[test]
fn a_draining_node_stays_in_the_answer_with_the_pods_that_it_waits_for() {
    drifted(1, async |mut fleet| {
        let going =
            json!({"metadata": {"deletionTimestamp": fleet.time(-50)}, "spec": {"terminationGracePeriod": "1m"}});
        fleet.cluster.patch("NodeClaim", "n-1", &going);
        fleet.pdbs = Some(vec![pdb("db", 0, &json!({}))]);
        fleet.run("stopping", "n-1", &json!({"metadata": {"deletionTimestamp": fleet.time(-60)}}));
        fleet.run("stuck", "n-1", &json!({"metadata": {"deletionTimestamp": fleet.time(-61)}}));
        fleet.run("mirror", "n-1", &owned_by("v1", "Node"));
        fleet.run("db-0", "n-1", &json!({}));

        for name in [None, Some("node-n-1")] {
            let draining = json!(fleet.explain(name).await.draining);
            assert_eq!(
                (&draining[0]["since"], &draining[0]["deadline"]),
                (&json!(fleet.time(-50)), &json!(fleet.time(10)))
            );
            let pods = draining[0]["pods"].as_array().unwrap().iter();
            let pods: Value = pods.map(|pod| json!([pod["name"], pod["blockers"][0]["pdb"]])).collect();
            assert_eq!(pods, json!([["shop/db-0", "shop/db"], ["shop/stopping", null]]));
        }
        fleet.pdbs = None;
        assert_says(&fleet.explain(None).await.not_checked, "list poddisruptionbudgets was denied");
    });
}

#[test]
fn without_pdbs_the_number_is_only_a_bound() {
    drifted(2, async |mut fleet| {
        fleet.pdbs = None;
        assert_eq!(fleet.can_go_now().await, None);
        let explained = fleet.explain(None).await;
        assert_eq!((explained.pools[0].holds.can_go_at_most, explained.conclusion()), (Some(2), Conclusion::Found));
        assert_eq!(explained.pools[0].pace.caveats, ["list poddisruptionbudgets was denied"]);

        fleet.budgets(&json!([{"nodes": "0"}]));
        assert_eq!(fleet.can_go_now().await, Some(0));
    });
}

#[test]
fn a_snapshot_names_only_the_pods_and_pdbs_that_hold_a_node() {
    drifted(1, async |mut fleet| {
        let private = json!({"metadata": {"labels": {"x": "hunter2"}, "annotations": {"y": "hunter2"}}});
        fleet.pdbs = Some(vec![pdb("db", 0, &json!({})), pdb("hunter2", 0, &json!({"selector": null}))]);
        fleet.run("db-0", "n-1", &private);
        fleet.run("hunter2", "n-1", &json!({"metadata": {"labels": null}}));
        fleet.run("hunter2", "not-karpenters", &protected("true"));
        let saved = fleet.snapshot().await;
        assert!(saved.contains("shop/db-0") && !saved.contains("hunter2"));
    });
}
