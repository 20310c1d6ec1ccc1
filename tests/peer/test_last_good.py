"""`launches: LastGood` beside Karpenter. The tests run at the same time in one cluster, each in its own pool."""

from functools import partial
from typing import Any

import pytest

from rig.common import Json, consistently, eventually
from rig.fleet import K, is_true
from rig.kinds import CLASS
from rig.live.ec2 import Launch
from rig.live.fleet import ARM_INSTANCE_TYPE, INSTANCE_TYPE, WHOLE_NODE
from rig.live.kubelets import BREAKS_AGENTS, Flaw
from rig.live.mirror import deleting
from rollouts.env import RolloutEnv
from rollouts.last_good import (
    copies,
    launch_status,
    leftovers,
    lose,
    protect,
    unprotected,
    wait_halted,
    wait_no_leftovers,
    wait_protected,
    wait_whole,
    with_workload,
)
from rollouts.pool import TWO_POLLS, PoolUnderTest
from rollouts.rollout import HALTED, WAIT_SECONDS, steps

SOAK = 20
ARCH = "kubernetes.io/arch"
# While other pools have pending pods, Karpenter can launch a node too many. It then removes that.
REMOVES_EMPTY_NODES = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "20s"}


def begin(pool: PoolUnderTest, nodes: int, pool_spec: Json | None = None, **rollout: Any) -> str:
    """Returns the name of the copy."""
    usual: Json = {"disruption": REMOVES_EMPTY_NODES}
    pool.fill(nodes, **usual | (pool_spec or {}))
    copy = protect(pool, **{"steps": steps(1, soak=SOAK), "halt": {"initializeWithin": "60s"}} | rollout)
    pool.wait_until_all_are_filled()
    return copy


def from_the_class(pool: PoolUnderTest) -> list[Launch]:
    return [launch for launch in pool.new() if launch.node_class == pool.name]


def grow_by_half_and_lose_a_node(pool: PoolUnderTest) -> int:
    nodes = len(pool.old) * 3 // 2
    pool.live.scale(pool.name, nodes)
    lose(pool, pool.old_running()[-1])
    return nodes


def assert_revert_replaces_nothing(pool: PoolUnderTest, **spec: Any) -> None:
    running, launches = pool.live.running(pool.name), len(pool.new())
    pool.live.fleet.edit_class(pool.name, **{"amiSelectorTerms": [{"id": pool.live.first_image}]} | spec)
    pool.rollout.wait_status(phase="Idle", drifted=0)
    consistently(lambda: not pool.live.begun(running) and len(pool.new()) == launches, "every node to stay", TWO_POLLS)
    # An edit of a class does not make Karpenter look at a claim that names a copy. A write to the pool does.
    pool.edit_pool(weight=1)
    eventually(lambda: pool.marks() == [], "every mark to clear")
    wait_no_leftovers(pool)


def test_a_good_change_costs_no_launch_beyond_the_replacements(pool: PoolUnderTest) -> None:
    first_copy = begin(pool, 4)
    image = pool.push_image()
    pool.rollout.wait()
    running = wait_whole(pool, 4, image)
    # The canary took the pods of the node that it was modelled on.
    assert pool.new()[0] in running and with_workload(pool, pool.new()) == running
    assert pool.rollout.events("CanaryPassed")
    eventually(lambda: wait_protected(pool) != first_copy, "the change's copy to become the good one")
    wait_no_leftovers(pool)


@pytest.mark.parametrize(
    ("flaw", "signal"),
    [(Flaw.NEVER_REGISTERS, "NotRegistered"), (Flaw.NOT_READY, "NotReady"), (None, "PodCrashLooping")],
    ids=["unregistered", "not-ready", "user-data"],
)
def test_a_change_that_fails_at_boot_reaches_no_workload(pool: PoolUnderTest, flaw: Flaw | None, signal: str) -> None:
    copy = begin(pool, 4)
    if flaw:
        pool.push_image(flaw)
    else:
        pool.live.fleet.edit_class(pool.name, userData=f"#!/bin/bash\necho {BREAKS_AGENTS}\n")
    nodes = grow_by_half_and_lose_a_node(pool)
    assert wait_halted(pool)["signal"] == signal

    running = wait_whole(pool, nodes, pool.live.first_image)
    assert {launch.node_class for launch in running if launch not in pool.old} == {copy}
    assert len(from_the_class(pool)) == 1 and with_workload(pool, from_the_class(pool)) == []
    assert f"new nodes come from the last good copy {copy}" in pool.rollout.run("status", expect=HALTED)
    assert_revert_replaces_nothing(pool, userData=None)


@pytest.mark.parametrize("ending", ["reverted", "fixed"])
def test_a_crash_looping_image_reaches_one_node_and_is_rolled_back(pool: PoolUnderTest, ending: str) -> None:
    begin(pool, 4)
    pool.live.add_pdb(pool.name, max_unavailable=1)
    bad = pool.push_image(Flaw.CRASH_LOOP)
    pool.wait_new(1, bad)
    nodes = grow_by_half_and_lose_a_node(pool)
    assert wait_halted(pool)["signal"] == "PodCrashLooping"
    wait_whole(pool, nodes, pool.live.first_image)
    assert len(with_workload(pool, pool.new(bad))) == 1
    assert (
        pool.rollout.status()["phase"] == "Halted" and pool.cluster.get(CLASS, pool.name)["metadata"]["generation"] == 2
    )

    if ending == "reverted":
        assert_revert_replaces_nothing(pool)
    else:
        wait_whole(pool, nodes, pool.push_image())
        pool.rollout.wait()
        wait_no_leftovers(pool)


def test_a_later_change_reaches_a_pool_whose_nodes_all_came_from_the_copy(pool: PoolUnderTest) -> None:
    begin(pool, 0)
    pool.push_image(Flaw.NOT_READY)
    wait_halted(pool)
    pool.live.scale(pool.name, 2)
    wait_whole(pool, 2, pool.live.first_image)
    assert_revert_replaces_nothing(pool)

    image = pool.push_image()
    pool.rollout.wait()
    assert pool.live.running(pool.name, pool.live.first_image) == []
    wait_whole(pool, 2, image)


def test_a_static_pool_skips_the_boot_check_and_is_rolled_back(pool: PoolUnderTest) -> None:
    begin(pool, 3, {"static": True, "disruption": {}})
    bad = pool.push_image(Flaw.CRASH_LOOP)
    wait_halted(pool)
    wait_whole(pool, 3, pool.live.first_image)
    assert len(with_workload(pool, pool.new(bad))) == 1 and not pool.rollout.events("CanaryCreated")
    assert "static" in pool.rollout.events("BootCheckSkipped")[0]["message"]


def test_a_pool_at_its_limits_gets_no_canary_and_still_replaces_a_lost_node(pool: PoolUnderTest) -> None:
    copy = begin(pool, 2, {"limits": {"cpu": "16"}})
    image = pool.push_image()
    eventually(lambda: "limit of cpu" in launch_status(pool).get("note", ""), "the note", WAIT_SECONDS, every=1)
    assert pool.new() == []
    lose(pool, pool.old[0])
    assert pool.wait_new(1)[0].node_class in (pool.name, copy)
    wait_whole(pool, 2)

    pool.edit_pool(limits=None)
    pool.rollout.wait()
    wait_whole(pool, 2, image)


def test_an_empty_pool_launches_from_the_copy_after_a_change_that_cannot_boot(pool: PoolUnderTest) -> None:
    copy = begin(pool, 0)
    bad = pool.push_image(Flaw.NOT_READY)
    wait_halted(pool)
    pool.live.scale(pool.name, 2)
    assert {launch.node_class for launch in wait_whole(pool, 2, pool.live.first_image)} == {copy}
    assert with_workload(pool, pool.new(bad)) == []


def test_an_empty_pool_launches_from_the_class_once_a_change_has_booted(pool: PoolUnderTest) -> None:
    begin(pool, 0)
    image = pool.push_image()
    eventually(lambda: pool.rollout.events("CanaryPassed"), "the boot check", WAIT_SECONDS, every=2)
    eventually(lambda: not launch_status(pool).get("redirected"), "the redirect to end", WAIT_SECONDS, every=1)
    pool.live.scale(pool.name, 2)
    wait_whole(pool, 2, image)
    wait_no_leftovers(pool)


def test_a_move_to_another_class_is_contained_and_moving_back_replaces_nothing(pool: PoolUnderTest) -> None:
    copy, other = begin(pool, 2), f"{pool.name}-other"
    bad = pool.live.add_image(Flaw.NOT_READY)
    pool.live.add_class(other, amiSelectorTerms=[{"id": bad}])
    pool.live.fleet.wait_ready(other, WAIT_SECONDS)
    pool.edit_pool(template={"spec": {"nodeClassRef": {"name": other}}})
    pool.live.scale(pool.name, 3)
    wait_halted(pool)
    assert wait_whole(pool, 3, pool.live.first_image)[-1].node_class == copy
    assert with_workload(pool, pool.new(bad)) == []

    pool.edit_pool(template={"spec": {"nodeClassRef": {"name": pool.name}}})
    assert_revert_replaces_nothing(pool)


def wait_ready_pods(pool: PoolUnderTest, workload: str, count: int) -> None:
    def ready() -> int:
        return sum(is_true(pod, "Ready") for pod in pool.live.pods_of(workload))

    eventually(lambda: ready() == count, f"{count} ready pods of {workload}", WAIT_SECONDS, every=1)


def test_of_two_architectures_the_bad_one_reaches_no_workload_and_both_go_on_launching(pool: PoolUnderTest) -> None:
    def use(*images: str) -> None:
        pool.live.fleet.edit_class(pool.name, amiSelectorTerms=[{"id": image} for image in images])

    live, arches = pool.live, ("amd64", "arm64")
    old = live.first_image, live.add_image(architecture="arm64")
    live.add_class(pool.name)
    use(*old)
    types = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": [INSTANCE_TYPE, ARM_INSTANCE_TYPE]}
    live.add_empty_pool(pool.name, pool.name, template={"spec": {"requirements": [types]}})
    for arch in arches:
        live.add_workload(f"{pool.name}-{arch}", pool.name, 1, False, WHOLE_NODE, nodeSelector={ARCH: arch})
        wait_ready_pods(pool, f"{pool.name}-{arch}", 1)
    pool.old = live.running(pool.name)
    copy = protect(pool, steps=steps(1, soak=SOAK), halt={"initializeWithin": "60s"})
    pool.wait_until_all_are_filled()

    good, bad = live.add_image(), live.add_image(Flaw.NOT_READY, architecture="arm64")
    use(good, bad)
    assert wait_halted(pool)["signal"] == "NotReady"
    for arch in arches:
        live.scale(f"{pool.name}-{arch}", 2)
        wait_ready_pods(pool, f"{pool.name}-{arch}", 2)
    added = with_workload(pool, pool.new())
    assert sorted((launch.node_class, launch.image) for launch in added) == sorted((copy, image) for image in old)
    assert len(pool.new(good)) == len(pool.new(bad)) == 1
    wait_no_leftovers(pool)


def test_a_pod_that_needs_the_bigger_disk_of_a_held_edit_gets_its_node(pool: PoolUnderTest) -> None:
    copy, disk = begin(pool, 1, approval={"above": 0}), {"volumeSize": "100Gi", "volumeType": "gp3"}
    pool.live.fleet.edit_class(pool.name, blockDeviceMappings=[{"deviceName": "/dev/xvda", "ebs": disk}])
    pool.rollout.wait_status(phase="AwaitingApproval")
    pool.live.scale(pool.name, 2)
    assert wait_whole(pool, 2)[-1].node_class == copy

    pool.live.add_workload(f"{pool.name}-big", pool.name, 1, requests=WHOLE_NODE | {"ephemeral-storage": "50Gi"})
    wait_ready_pods(pool, f"{pool.name}-big", 1)
    assert [launch.disk_gib for launch in with_workload(pool, from_the_class(pool))] == [100]


def test_launches_go_on_from_the_class_when_the_copy_is_deleted(pool: PoolUnderTest) -> None:
    copy = begin(pool, 2, approval={"above": 0})
    image = pool.push_image()
    pool.rollout.wait_status(phase="AwaitingApproval")
    pool.live.scale(pool.name, 3)
    assert wait_whole(pool, 3, pool.live.first_image)[-1].node_class == copy

    # Its finalizer keeps it for that node.
    pool.cluster.delete(CLASS, copy)
    pool.live.scale(pool.name, 4)
    assert wait_whole(pool, 4)[-1].image == image
    assert eventually(lambda: unprotected(pool), "the condition")["reason"] == "CopyDeleted"

    pool.rollout.run("approve")
    pool.rollout.wait()
    wait_whole(pool, 4, image)
    assert wait_protected(pool) != copy


def test_launches_go_on_from_the_class_when_the_copy_has_gone_stale(pool: PoolUnderTest) -> None:
    old = pool.live.add_image()
    pool.live.add_class(pool.name, amiSelectorTerms=[{"id": old}])
    begin(pool, 1, {"node_class": pool.name}, approval={"above": 0}, halt={"initializeWithin": "40s"})
    pool.live.kubelets.flaws[old] = Flaw.NEVER_REGISTERS
    image = pool.push_image()
    pool.rollout.wait_status(phase="AwaitingApproval")
    pool.live.scale(pool.name, 4)

    assert [launch.image for launch in wait_whole(pool, 4)] == [old, image, image, image]
    assert (unprotected(pool) or {})["reason"] == "CopyFails" and pool.rollout.events("CopyFails")


def test_a_daemonset_that_selects_the_class_ends_the_redirect(pool: PoolUnderTest) -> None:
    pool.fill(1, disruption=REMOVES_EMPTY_NODES)
    pool.live.add_agent(f"{pool.name}-picky", pool.name, nodeSelector={K + "ec2nodeclass": pool.name})
    pool.rollout.create(pools=[pool.name], approval={"above": 0})
    eventually(lambda: f"{pool.name}-picky" in str(unprotected(pool)), "the condition", WAIT_SECONDS, every=1)
    image = pool.push_image()
    pool.rollout.wait_status(phase="AwaitingApproval")
    pool.live.scale(pool.name, 2)
    assert wait_whole(pool, 2)[-1].image == image


def test_an_abort_after_the_end_rolls_every_node_back_and_resume_tries_again(pool: PoolUnderTest) -> None:
    copy = begin(pool, 2)
    image = pool.push_image()
    pool.rollout.wait()
    wait_whole(pool, 2, image)

    assert "Aborting" in pool.rollout.run("abort", "--reason", "latency has doubled")
    assert {launch.node_class for launch in wait_whole(pool, 2, pool.live.first_image)} == {copy}
    assert "latency has doubled" in pool.rollout.run("status", expect=HALTED)

    pool.rollout.run("resume")
    wait_whole(pool, 2, image)
    pool.rollout.wait()
    wait_no_leftovers(pool)


def test_one_faulty_instance_late_in_a_good_change_is_the_only_one_to_go(pool: PoolUnderTest) -> None:
    copy = begin(pool, 4, steps=[*steps(1, soak=SOAK), *steps(3, soak=3600)])
    image = pool.push_image()
    eventually(lambda: len(with_workload(pool, pool.new(image))) == 3, "the second step", 2 * WAIT_SECONDS)
    *sound, faulty = with_workload(pool, pool.new(image))
    pool.live.kubelets.flaws[faulty.instance] = Flaw.CRASH_LOOP

    assert wait_halted(pool)["node"] == faulty.node
    eventually(lambda: faulty not in pool.live.running(), "the faulty instance to end", WAIT_SECONDS)
    assert wait_whole(pool, 4)[-1].node_class == copy
    assert pool.live.running(pool.name, image) == sound


def test_a_change_that_ec2_refuses_halts_and_launches_go_on(pool: PoolUnderTest) -> None:
    copy = begin(pool, 2)
    image = pool.live.add_image()
    pool.live.ec2.refused.add(image)
    # While a claim has not launched, Karpenter provisions for no pool.
    with pool.alone():
        pool.live.use_image(image, pool.name)
        pool.live.scale(pool.name, 3)
        assert wait_halted(pool)["signal"] == "LaunchFailed"
        assert wait_whole(pool, 3, pool.live.first_image)[-1].node_class == copy


def scale_up_with_every_replica_killed(pool: PoolUnderTest, after_events: list[str]) -> int:
    """By one pod after each. With nodeward down, a launch uses the class as it is. Returns the number of pods."""
    pods = len(pool.old)
    for event in after_events:
        eventually(partial(has_event, pool, event), event, 2 * WAIT_SECONDS, every=1)
        pool.env.release.kill()
        pods += 1
        pool.live.scale(pool.name, pods)
        eventually(partial(are_scheduled, pool, pods), f"a node for every pod after {event}", WAIT_SECONDS)
        pool.env.release.start()
    return pods


def has_event(pool: PoolUnderTest, text: str) -> bool:
    return any(text in f"{event['reason']}: {event['message']}" for event in pool.rollout.events())


def are_scheduled(pool: PoolUnderTest, pods: int) -> bool:
    return sum("nodeName" in pod["spec"] for pod in pool.live.pods_of(pool.name)) >= pods


def test_with_every_replica_killed_in_the_boot_check_and_in_the_rollback_launches_go_on(env: RolloutEnv) -> None:
    """It takes no `pool`, so it runs after the others."""
    with PoolUnderTest(env, "killed") as pool:
        begin(pool, 2)
        bad = pool.push_image(Flaw.CRASH_LOOP)
        nodes = scale_up_with_every_replica_killed(pool, ["CanaryCreated", "RollingBack"])
        wait_halted(pool)
        wait_whole(pool, nodes, pool.live.first_image)
        assert pool.live.running(image=bad) == []
        wait_no_leftovers(pool)


def test_with_every_replica_killed_in_each_stage_a_good_change_ends(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "killed-good") as pool:
        begin(pool, 5, steps=steps(1, 3, soak=SOAK))
        image = pool.push_image()
        nodes = scale_up_with_every_replica_killed(pool, ["CanaryPassed", "step 2 of 3", "step 3 of 3"])
        pool.rollout.wait()
        wait_whole(pool, nodes, image)
        assert pool.rollout.events("Halted") == []
        wait_no_leftovers(pool)


def test_an_uninstall_leaves_no_canary_protection_changed_hash_or_copy(env: RolloutEnv) -> None:
    pools = booting, aborted, soaking = [PoolUnderTest(env, name) for name in ("booting", "aborted", "soaking")]
    for pool in pools:
        begin(pool, 1, steps=steps(1, soak=3600 if pool is soaking else SOAK), halt={"initializeWithin": "1h"})
        pool.push_image(Flaw.NOT_READY if pool is booting else None)
    aborted.rollout.wait()
    aborted.edit_pool(disruption={"budgets": [{"nodes": "0"}]})
    aborted.rollout.run("abort", "--reason", "too slow")
    eventually(lambda: launch_status(aborted).get("rollingBack"), "the rollback", WAIT_SECONDS)
    eventually(lambda: with_workload(soaking, soaking.new()), "the canary to get a pod", WAIT_SECONDS)
    assert all(leftovers(pool) and copies(pool) for pool in pools)
    (canary,), (kept,) = booting.new(), env.live.running(aborted.name)

    env.release.uninstall()
    for pool in pools:
        wait_no_leftovers(pool)
        assert all(map(deleting, copies(pool)))
    eventually(lambda: canary not in env.live.running() and aborted.marks() == [], "the canary and the mark to go")
    assert not env.live.begun([kept])
    env.release.install()
    env.release.start()
