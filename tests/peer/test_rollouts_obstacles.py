"""Rollouts beside Karpenter, where other pools, PDBs, taints or a faulty instance get in the way.

The tests run at the same time in one cluster, each in its own pools.
"""

import pytest

from rig.common import consistently, eventually
from rig.fleet import POOL_LABEL
from rig.kinds import CLAIM, NODE
from rig.live.fleet import WHOLE_NODE
from rig.live.kubelets import Flaw
from rollouts.pool import DO_NOT_DISRUPT, PoolUnderTest
from rollouts.rollout import WAIT_SECONDS, steps


def fill_and_add_a_preferred_pool(pool: PoolUnderTest, nodes: int, preferred_nodes: int) -> str:
    """The pods may run in either pool, and the new one has the greater weight, as a spot pool beside its fallback has."""
    live, preferred, team = pool.live, f"{pool.name}-preferred", {"team": pool.name}
    live.add_class(pool.name)
    live.add_empty_pool(pool.name, pool.name, template={"metadata": {"labels": team}}, weight=10)
    live.add_workload(pool.name, pool.name, nodes, requests=WHOLE_NODE, nodeSelector={POOL_LABEL: None, **team})
    pool.old = pool.wait_settled(nodes)
    live.add_empty_pool(preferred, pool.name, template={"metadata": {"labels": team}}, weight=100)
    if preferred_nodes:
        live.add_workload(preferred, preferred, preferred_nodes, requests=WHOLE_NODE)
        live.wait_settled(preferred, preferred_nodes, timeout=WAIT_SECONDS)
    return preferred


def test_a_bad_image_stops_at_one_node_when_replacements_land_in_another_pool(pool: PoolUnderTest) -> None:
    preferred = fill_and_add_a_preferred_pool(pool, 5, 0)
    pool.create_rollout(pools=[preferred, pool.name])
    image = pool.push_image(Flaw.CRASH_LOOP)
    eventually(lambda: pool.live.launches(image=image), "a canary", WAIT_SECONDS)
    eventually(lambda: pool.rollout.status()["phase"] in ("Halted", "Idle"), "an end", 2 * WAIT_SECONDS, every=2)
    reached = [launch.pool for launch in pool.live.launches(image=image)]
    assert (pool.rollout.status()["phase"], reached) == ("Halted", [preferred])


def test_a_step_counts_the_replacements_that_land_in_another_pool(pool: PoolUnderTest) -> None:
    """One node is replaced, and then the default soak of 15 minutes runs."""
    preferred = fill_and_add_a_preferred_pool(pool, 4, 1)
    pool.create_rollout(pools=[pool.name, preferred])
    image = pool.push_image()
    eventually(lambda: pool.live.launches(preferred, image), "a canary", WAIT_SECONDS)
    consistently(lambda: len(pool.live.launches(image=image)) == 1, "one new node", 200)
    assert len(pool.old_running()) == 3


@pytest.mark.parametrize("remedy", ["revert", "fix", "fix-before-the-halt"])
def test_a_canary_that_uses_up_its_pdb_is_removed(pool: PoolUnderTest, remedy: str) -> None:
    pool.fill(3)
    pool.live.add_pdb(pool.name, max_unavailable=1)
    pool.create_rollout(steps=steps(1, soak=5))
    bad = pool.push_image(Flaw.CRASH_LOOP)
    (canary,) = pool.wait_new(1, bad)
    if remedy == "fix-before-the-halt":
        eventually(lambda: canary.node in pool.live.kubelets.first_pod_at, "the canary's pod", WAIT_SECONDS)
    else:
        pool.wait_halted(bad, Flaw.CRASH_LOOP)
    if remedy == "revert":
        pool.revert()
    else:
        pool.push_image()
    eventually(lambda: not pool.live.running(image=bad), "the bad instance to end", 270)


def test_bad_nodes_that_serve_are_not_deleted_against_do_not_disrupt(pool: PoolUnderTest) -> None:
    """A startup taint stays, which the pods tolerate. The budget is one node, and the pods have nowhere else to go."""
    pool.fill(1, disruption={"budgets": [{"nodes": "1"}]})
    pool.create_rollout(halt={"initializeWithin": "60s"})
    taint = {"key": "example.com/agent-not-ready", "effect": "PreferNoSchedule"}
    pool.edit_pool(template={"spec": {"startupTaints": [taint]}})
    pool.live.scale(pool.name, 4)
    eventually(lambda: len(pool.rollout.status().get("badNodes", [])) >= 3, "three bad nodes", WAIT_SECONDS, every=2)
    serving = [launch for launch in pool.new() if launch.node in pool.live.kubelets.first_pod_at]
    assert len(serving) >= 3
    for launch in serving:
        pool.cluster.patch(NODE, launch.node, {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})
    pool.edit_pool(template={"spec": {"startupTaints": None}})
    consistently(lambda: not pool.live.begun(serving), "the nodes that serve to stay", 75)


def test_a_change_that_leaves_pods_no_place_is_named(pool: PoolUnderTest) -> None:
    """The edit adds a taint that the pods do not tolerate, so Karpenter will never begin."""
    pool.fill(2)
    pool.create_rollout()
    pool.edit_pool(template={"spec": {"taints": [{"key": "dedicated", "value": "other", "effect": "NoSchedule"}]}})

    def is_named() -> bool:
        status = pool.rollout.status()
        return status.get("waitingReason") == "DisruptionBlocked" and "schedule" in status["waitingFor"]

    eventually(is_named, "Karpenter's reason to be shown", 280, every=2)
    assert pool.new() == []


@pytest.mark.parametrize("claim", ["left", "deleted"])
def test_resume_gets_past_a_faulty_instance(pool: PoolUnderTest, claim: str) -> None:
    """One instance of a good image never becomes Ready. Whoever resumes may also delete its claim."""
    pool.fill(2)
    pool.create_rollout(steps=steps(1, soak=5), halt={"initializeWithin": "30s"})
    image = pool.push_image(Flaw.NOT_READY)
    canary = pool.wait_halted(image, Flaw.NOT_READY)
    del pool.live.kubelets.flaws[image]
    pool.rollout.run("resume")
    if claim == "deleted":
        pool.cluster.delete(CLAIM, pool.live.claim_name(canary))
    # Karpenter gives the replacement up after 10 minutes.
    eventually(lambda: pool.old_running() == [], "the old nodes to go", 840, every=2)
