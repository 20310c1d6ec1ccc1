"""Rollouts beside Karpenter. The tests run at the same time in one cluster, each in its own pool."""

import pytest

from rig.common import eventually
from rig.fleet import condition
from rig.kinds import PDB, POD
from rig.live.ec2 import Launch
from rig.live.fleet import WORKLOADS
from rig.live.kubelets import Flaw
from rig.live.mirror import name_of
from rollouts.pool import PoolUnderTest
from rollouts.rollout import TIMED_OUT, WAIT_SECONDS, steps

# Longer than Karpenter takes to act on a release, so that a launch shows whether a soak was served.
SOAK = 20
FOREVER = 3600


def test_without_a_noderollout_a_crash_looping_image_reaches_all_ten_nodes(pool: PoolUnderTest) -> None:
    pool.fill(10)
    pool.wait_settled(10, pool.push_image(Flaw.CRASH_LOOP))
    assert (pool.old_running(), pool.nodeward_keys()) == ([], [])


def test_a_good_image_goes_to_one_node_then_a_quarter_then_all(pool: PoolUnderTest) -> None:
    pool.fill(10)
    pool.create_rollout(steps=steps(1, "25%", soak=2 * SOAK))
    image = pool.push_image()
    for together in (1, 2, 7):
        eventually(lambda: len(pool.released()) == together, f"{together} releases at once", WAIT_SECONDS)
    finished = pool.rollout.wait()

    pool.assert_rolled_in_steps([1, 3], 2 * SOAK, image)
    assert finished >= pool.soaked_at(pool.new(), 2 * SOAK)
    assert pool.nodeward_keys() == []


def halt_ten_nodes(pool: PoolUnderTest, flaw: Flaw) -> str:
    pool.fill(10)
    # The soak is far shorter than the signal takes to show, so only the lack of evidence holds the next step back.
    pool.create_rollout(steps=steps(1, "25%", soak=5), halt={"initializeWithin": "60s"})
    image = pool.push_image(flaw)
    pool.wait_halted(image, flaw)
    pool.assert_no_progress(1)
    return image


@pytest.mark.parametrize("ending", ["fixed", "reverted"])
def test_each_crash_looping_image_reaches_one_node_and_the_remedy_needs_no_command(
    pool: PoolUnderTest, ending: str
) -> None:
    halt_ten_nodes(pool, Flaw.CRASH_LOOP)
    pool.wait_halted(pool.push_image(Flaw.CRASH_LOOP), Flaw.CRASH_LOOP)
    pool.assert_no_progress(2)
    # The second canary replaced the first.
    assert len(pool.old_running()) == 9

    good = pool.push_image() if ending == "fixed" else pool.revert()
    pool.wait_settled(10, good)
    pool.rollout.wait()
    assert (len(pool.old_running()), len(pool.new())) == ((0, 12) if ending == "fixed" else (9, 3))
    assert pool.nodeward_keys() == []


def test_a_pool_edit_is_staged(pool: PoolUnderTest) -> None:
    pool.fill(3)
    pool.create_rollout(steps=steps(1, soak=SOAK))
    pool.edit_pool(template={"metadata": {"labels": {"example.com/tier": "new"}}})
    pool.wait_marks("Unknown", 3)
    assert {(condition(c, "Drifted") or {})["reason"] for c in pool.live.claims_of(pool.name)} == {"NodePoolDrifted"}
    pool.rollout.wait()
    pool.assert_rolled_in_steps([1], SOAK)


def test_a_static_pool_is_staged_and_halted(pool: PoolUnderTest) -> None:
    pool.fill(3, static=True)
    pool.create_rollout(steps=steps(1, 2, soak=SOAK))
    pool.wait_halted(pool.push_image(Flaw.CRASH_LOOP), Flaw.CRASH_LOOP)
    pool.assert_no_progress(1)
    image = pool.push_image()
    pool.assert_rolled_in_steps([1, 2], SOAK, image, static=True)
    pool.rollout.wait()


def test_claims_that_were_marked_before_the_pool_opted_in_are_held(pool: PoolUnderTest) -> None:
    pool.fill(3, disruption={"budgets": [{"nodes": "0"}]})
    image = pool.push_image()
    pool.wait_marks("True", 3)
    pool.create_rollout(steps=steps(1, soak=SOAK))
    pool.edit_pool(disruption={"budgets": [{"nodes": "100%"}]})
    pool.rollout.wait()
    pool.assert_rolled_in_steps([1], SOAK, image)


def test_the_second_pool_starts_once_the_first_has_soaked(pool: PoolUnderTest) -> None:
    # Against the order of their names, and of their making.
    first, second = pool.another("first"), pool
    second.fill(2)
    first.fill(2, node_class=second.name)
    pool.create_rollout(pools=[first.name, second.name], steps=steps(1, soak=SOAK))
    image = pool.push_image()
    pool.rollout.wait()

    first.assert_rolled_in_steps([1], SOAK, image)
    second.assert_rolled_in_steps([1], SOAK, image)
    assert second.new()[0].at >= first.soaked_at(first.new(), SOAK)


def test_a_later_edit_voids_an_approval(pool: PoolUnderTest) -> None:
    pool.fill(4)
    pool.create_rollout(approval={"above": 2}, steps=steps(1, soak=FOREVER))
    pool.push_image()
    target = pool.rollout.wait_status(phase="AwaitingApproval", held=4)["target"]
    pool.assert_no_progress(0)
    pool.rollout.wait(TIMED_OUT, seconds=2)
    assert target in pool.rollout.run("approve")
    pool.wait_new(1)
    pool.wait_settled(4)

    image = pool.push_image()
    later = pool.rollout.wait_status(phase="AwaitingApproval", held=4)["target"]
    pool.rollout.edit(steps=steps(1, soak=5))
    pool.rollout.wait_ready()
    pool.assert_no_progress(1)
    assert later != target and later in pool.rollout.run("approve")
    pool.rollout.wait()
    pool.wait_settled(4, image)
    assert len(pool.new(image)) == 4 and pool.rollout.events("Approved")


def test_a_pause_outlasts_the_soak_until_it_is_resumed(pool: PoolUnderTest) -> None:
    pool.fill(3)
    pool.create_rollout(steps=steps(1, soak=SOAK))
    image = pool.push_image()
    pool.wait_new(1)
    pool.rollout.run("pause")
    pool.rollout.wait_status(phase="Paused")
    pool.wait_settled(3)
    pool.assert_no_progress(1, 3 * SOAK)

    pool.rollout.run("resume")
    pool.rollout.wait()
    pool.assert_rolled_in_steps([1], SOAK, image)


def cover_with_a_pdb(pool: PoolUnderTest, nodes: list[Launch]) -> None:
    """One PDB that allows nothing, over the pods that are on these nodes now."""
    for pod in pool.live.pods_of(pool.name):
        if pod["spec"]["nodeName"] in [launch.node for launch in nodes]:
            pool.cluster.patch(POD, name_of(pod), {"metadata": {"labels": {"covered": pool.name}}}, WORKLOADS)
    spec = {"minAvailable": len(nodes), "selector": {"matchLabels": {"covered": pool.name}}}
    pool.cluster.create(PDB.new(pool.name, WORKLOADS, spec=spec))
    eventually(lambda: pool.cluster.get(PDB, pool.name, WORKLOADS)["status"]["currentHealthy"] == len(nodes))


def test_the_canary_is_the_one_node_that_no_pdb_blocks(pool: PoolUnderTest) -> None:
    pool.fill(4)
    free = pool.old[2]
    cover_with_a_pdb(pool, [launch for launch in pool.old if launch != free])
    pool.create_rollout(steps=steps(1, soak=FOREVER))
    pool.push_image()
    assert eventually(pool.released, "a release", WAIT_SECONDS) == [free]
    pool.wait_new(1)
    assert pool.begun() == {free}


def test_a_canary_that_a_pdb_blocks_is_passed_over_and_named_at_the_end(pool: PoolUnderTest) -> None:
    pool.fill(3)
    pool.create_rollout(steps=steps(1, soak=SOAK))
    # With no room for a replacement, Karpenter cannot act on the release before the PDB is there.
    pool.edit_pool(limits={"cpu": "1"})
    image = pool.push_image()
    (chosen,) = eventually(pool.released, "a release", WAIT_SECONDS)
    cover_with_a_pdb(pool, [chosen])
    pool.edit_pool(limits=None)

    pool.wait_new(1)
    assert chosen not in pool.released()
    eventually(lambda: pool.old_running() == [chosen], "the other nodes to go", WAIT_SECONDS)
    (blocked,) = eventually(lambda: pool.rollout.status().get("blocked"), "the last node to be named", WAIT_SECONDS, 1)
    assert blocked["node"] == chosen.node and pool.name in " ".join(blocked["blockers"])
    assert chosen not in pool.begun()

    pool.cluster.delete(PDB, pool.name, WORKLOADS)
    pool.rollout.wait()
    pool.assert_rolled_in_steps([1], SOAK, image)


def test_a_workload_that_was_crash_looping_before_the_change_does_not_halt_it(pool: PoolUnderTest) -> None:
    broken = f"{pool.name}-broken"

    def looping_on() -> set[str]:
        pods = pool.live.pods_of(broken)
        restarts = [
            (pod, status["restartCount"]) for pod in pods for status in pod["status"].get("containerStatuses", [])
        ]
        return {pod["spec"]["nodeName"] for pod, count in restarts if count >= 3}

    pool.fill(2)
    apart = {"labelSelector": {"matchLabels": {"app": broken}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}}
    pool.live.add_workload(broken, pool.name, 2, crashing=True, affinity=affinity)
    eventually(lambda: len(looping_on()) == 2, "both old nodes to have a crash loop", WAIT_SECONDS)
    pool.create_rollout(steps=steps(1, soak=3 * SOAK))
    image = pool.push_image()

    (canary,) = pool.wait_new(1)
    eventually(lambda: canary.node in looping_on(), "the canary to have a crash loop", WAIT_SECONDS)
    assert pool.new() == [canary]
    pool.rollout.wait()
    pool.assert_rolled_in_steps([1], 3 * SOAK, image)
    assert pool.rollout.events("Halted") == []


def test_a_halt_survives_replacing_renaming_and_deleting_the_noderollout(pool: PoolUnderTest) -> None:
    pool.fill(3)
    pool.create_rollout(steps=steps(1, soak=5))
    bad = pool.push_image(Flaw.CRASH_LOOP)
    canary = pool.wait_halted(bad, Flaw.CRASH_LOOP)

    for flags in ([], ["--force"]):
        pool.rollout.replace(*flags)
        pool.assert_no_progress(1)
        pool.rollout.wait_status(phase="Halted")

    renamed, spec = pool.another("renamed").rollout, pool.rollout.spec()
    pool.rollout.delete()
    renamed.create(**spec)
    pool.assert_no_progress(1)
    assert [node["node"] for node in renamed.wait_status(phase="Halted")["badNodes"]] == [canary.node]

    renamed.delete()
    pool.assert_no_progress(1, 3 * SOAK)
    renamed.run("resume")
    pool.wait_settled(3, bad)
    pool.wait_no_nodeward_keys()


def test_resume_forgives_the_bad_node_and_not_the_next(pool: PoolUnderTest) -> None:
    pool.fill(4)
    pool.create_rollout(steps=steps(1, 2, soak=5))
    canary = pool.wait_halted(pool.push_image(Flaw.CRASH_LOOP), Flaw.CRASH_LOOP)
    assert canary.node in pool.rollout.run("resume")
    _, following = pool.wait_new(2)
    assert [node["node"] for node in pool.rollout.wait_status(phase="Halted")["badNodes"]] == [following.node]
    pool.assert_no_progress(2)


@pytest.mark.parametrize("way", ["deleted", "dropped"])
def test_a_pool_that_leaves_its_noderollout_is_stock_again(pool: PoolUnderTest, way: str) -> None:
    staying = pool.another("staying")
    pool.fill(3)
    staying.fill(1)
    image = pool.stall(pools=[pool.name, staying.name])
    if way == "deleted":
        pool.rollout.delete()
    else:
        pool.rollout.edit(pools=[staying.name])
    pool.assert_not_gated(image)


@pytest.mark.parametrize(
    ("flaw", "ending"),
    [(Flaw.NOT_READY, "fixed"), (Flaw.NEVER_REGISTERS, "reverted")],
    ids=["not-ready", "unregistered"],
)
def test_each_image_that_never_comes_up_reaches_one_node_and_the_remedy_needs_no_command(
    pool: PoolUnderTest, flaw: Flaw, ending: str
) -> None:
    first = halt_ten_nodes(pool, flaw)
    # Once the bad claim is deleted, the pod that was to move there has no node until Karpenter gives the old one up.
    with pool.alone():
        second = pool.push_image(flaw)
        pool.wait_new(1, second)
        eventually(lambda: not pool.live.running(image=first), "the first bad instance to end", WAIT_SECONDS)
    pool.wait_halted(second, flaw)
    pool.assert_no_progress(2)
    assert pool.old_running() == pool.old

    with pool.alone():
        good = pool.push_image() if ending == "fixed" else pool.revert()
        eventually(lambda: not pool.live.running(image=second), "the second bad instance to end", WAIT_SECONDS)
        pool.rollout.wait()
    assert (len(pool.new(first)), len(pool.new(second))) == (1, 1)
    if ending == "fixed":
        assert pool.wait_settled(10, good) == pool.new(good)
    else:
        # Karpenter may have launched a node for that pod.
        assert pool.old_running() == pool.old and len(pool.new(good)) <= 1
    pool.wait_no_nodeward_keys()
