"""Karpenter takes nodes away for each of its reasons, and history must tell them apart."""

import time
from datetime import datetime

from e2e.reports import report
from e2e.shipped import NAME, Helm, iam_policy, run_tool, succeeded
from peer import karpenter
from rig.common import Json, eventually
from rig.kinds import CLAIM, POD, POOL
from rig.live.fleet import WORKLOADS, LiveFleet
from rig.live.mirror import deleting, name_of
from rig.nodeward import Nodeward

# By pool: the reason, and for drift the mark, a cause's start and the edited field.
EXPECTED = {
    "class": ("drift", "NodeClassDrift", "spec.tags.team: (unset) -> web", "spec.tags.team"),
    "image": ("drift", "AMIDrift", "image ami-", "spec.amiSelectorTerms[0].id"),
    "pool": ("drift", "NodePoolDrifted", "spec.template.metadata.labels.tier", "spec.template.metadata.labels.tier"),
    "empty": ("emptiness",),
    "expiry": ("expiry",),
    "claim": ("deleted",),
    "node": ("deleted",),
    "removed": ("pool-deleted",),
}


def kubectl(nodeward: Nodeward, *args: str) -> None:
    env = {"HOME": str(nodeward.folder), "KUBECONFIG": str(nodeward.cluster.kubeconfig("kubectl"))}
    succeeded(run_tool("kubectl", *args, env=env))


def take_one_of_each(live: LiveFleet, nodeward: Nodeward, round_name: str) -> dict[str, str]:
    """Each way has a pool of one node. Returns the way by the name of the claim."""
    pools = {way: f"{round_name}-{way}" for way in EXPECTED}
    specs: dict[str, Json] = {
        "empty": {"disruption": {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s"}},
        "expiry": {"template": {"spec": {"expireAfter": "90s"}}},
    }
    for way, pool in pools.items():
        live.add_class(pool)
        live.add_pool(pool, 1, pool, **specs.get(way, {}))
    old = {way: eventually(lambda: live.launches(pool), "a launch", 300)[0] for way, pool in pools.items()}
    for way in pools.keys() - {"expiry"}:
        live.wait_settled(pools[way], 1, timeout=300)
    claims = {way: live.claim_name(launch) for way, launch in old.items()}

    kubectl(nodeward, "patch", "ec2nodeclass", pools["class"], "--type=merge", '-p={"spec":{"tags":{"team":"web"}}}')
    image = f'-p={{"spec":{{"amiSelectorTerms":[{{"id":"{live.add_image()}"}}]}}}}'
    kubectl(nodeward, "patch", "ec2nodeclass", pools["image"], "--type=merge", image)
    label = '-p={"spec":{"template":{"metadata":{"labels":{"tier":"new"}}}}}'
    kubectl(nodeward, "patch", "nodepool", pools["pool"], "--type=merge", label)
    live.scale(pools["empty"], 0)
    kubectl(nodeward, "delete", "nodeclaim", claims["claim"], "--wait=false")
    kubectl(nodeward, "delete", "node", old["node"].node, "--wait=false")
    live.cluster.delete(POOL, pools["removed"])
    eventually(lambda: not set(claims.values()) & set(map(name_of, live.claims.items())), "the nodes to go", 420)
    live.scale(pools["expiry"], 0)
    return {claim: way for way, claim in claims.items()}


def assert_in_history(nodeward: Nodeward, ways: dict[str, str]) -> Json:
    def recorded() -> Json:
        history = report(nodeward, "history")[1]
        assert ways.keys() <= {node["claim"] for node in history["nodes"] if node["gone"]}, history["nodes"]
        return history

    history = eventually(recorded, "history to have every node", 60, every=2)
    for node in (node for node in history["nodes"] if node["claim"] in ways):
        reason, *drift = EXPECTED[ways[node["claim"]]]
        assert node["reason"] == reason and node["drainSeconds"] is not None and node["zone"], node
        if drift:
            mark, cause, field = drift
            assert node["marked"] == mark and node["details"][0].startswith(cause), node
            assert [(edit["manager"], edit["fields"]) for edit in node["edits"]] == [("kubectl-patch", [field])], node
    return history


def test_each_way_of_going_has_its_reason_under_two_leaders(live: LiveFleet, nodeward: Nodeward) -> None:
    helm = Helm(live.cluster, nodeward.folder)
    nodeward.aws.enforce(iam_policy("observe"), NAME)
    helm.install({"config": {"bind_address": "127.0.0.1", "history": {"interval": "5s"}}})
    first, second = helm.start_pod(nodeward, "first"), helm.start_pod(nodeward, "second")
    karpenter.start_launching(nodeward, DISABLE_LEADER_ELECTION="true")

    # This one is deleted under the first leader, and ends under the second.
    live.add_class()
    live.add_pool("slow", 1)
    slow = live.claim_name(live.wait_settled("slow", 1, timeout=300)[0])
    (held,) = map(name_of, live.pods_of("slow"))
    live.cluster.patch(POD, held, {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}, WORKLOADS)
    live.cluster.delete(CLAIM, slow)

    ways = take_one_of_each(live, nodeward, "one")
    assert len(assert_in_history(nodeward, ways)["gaps"]) == 1
    assert first.metric("nodeward_replaced_nodes_total", reason="drift") == 3
    assert deleting(live.cluster.get(CLAIM, slow))

    first.kill()
    killed = time.time()
    second.wait_until(lambda: second.metric("nodeward_actor_passes_total", actor="history"), "a new leader")
    live.cluster.delete(POD, held, WORKLOADS)
    ways |= take_one_of_each(live, nodeward, "two") | {slow: "claim"}
    history = assert_in_history(nodeward, ways)
    _, takeover = history["gaps"]
    start, end = (datetime.fromisoformat(takeover[edge]).timestamp() for edge in ("from", "to"))
    assert killed - 30 < start <= killed < end < killed + 60
    assert [request for request in live.cluster.requests(NAME) if request.status in (400, 401, 403, 422)] == []
    print(nodeward.command("history", "--since", "20m", "--all").stdout)
