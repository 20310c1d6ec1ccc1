"""Rollouts where a test changes Karpenter or EC2 for every pool, or adds many pools. They take turns in one cluster."""

import time
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from peer import karpenter
from rig.cluster import ApiError
from rig.common import Json, consistently, eventually
from rig.live.ec2 import Launch
from rig.live.kubelets import Flaw
from rollouts.env import RolloutEnv
from rollouts.pool import PoolUnderTest
from rollouts.rollout import HALTED, LONGEST_NAME, ROLLOUT, Rollout, steps

# From its launch until EC2 reports that an instance cannot be reached.
IMPAIRED_AFTER = 60


def test_an_outage_of_karpenter_is_no_bad_node(env: RolloutEnv) -> None:
    """The instance boots and its Node is Ready. Only Karpenter, which is down, would note that on the claim."""
    with PoolUnderTest(env, "outage") as pool:
        pool.fill(2)
        pool.create_rollout(steps=steps(1, soak=5), halt={"initializeWithin": "40s"})
        image = env.live.add_image()
        env.live.kubelets.boot_seconds[image] = 10
        env.live.use_image(image, pool.name)
        (canary,) = pool.wait_new(1)
        # Until its claim names the instance, Karpenter would launch another when it is back.
        env.live.claim_name(canary)

        next(process for process in reversed(env.runner.started) if process.name == "karpenter").kill()
        try:
            consistently(lambda: pool.rollout.status()["phase"] != "Halted", "no halt during the outage", 60)
            assert canary.node in env.live.nodes.by_name()
        finally:
            karpenter.start_launching(env.runner, DISABLE_LEADER_ELECTION="true")
        pool.rollout.wait()
        assert pool.old_running() == [] and pool.rollout.events("Halted") == []


def failed_status_check(launch: Launch) -> Json:
    since = datetime.fromtimestamp(launch.at + IMPAIRED_AFTER, UTC)
    detail = {"Name": "reachability", "Status": "failed", "ImpairedSince": since}
    return {"InstanceId": launch.instance, "InstanceStatus": {"Status": "impaired", "Details": [detail]}}


def test_an_image_that_fails_its_status_check_halts(env: RolloutEnv) -> None:
    """Karpenter deletes each such instance before `initializeWithin` is over, and launches another."""
    with PoolUnderTest(env, "unreachable") as pool:
        pool.fill(2)
        pool.create_rollout()
        bad = pool.push_image(Flaw.NEVER_REGISTERS)

        def statuses(params: Json) -> Json:
            asked = env.live.running(pool.name, bad) if params["Filters"][0]["Name"] == "instance-status.status" else []
            return {"InstanceStatuses": [failed_status_check(x) for x in asked if time.time() > x.at + IMPAIRED_AFTER]}

        try:
            with patch.dict(env.live.aws.account.overrides, {"ec2:DescribeInstanceStatus": statuses}):
                pool.rollout.wait(HALTED, seconds=13 * 60)
        finally:
            pool.revert()
        eventually(lambda: not env.live.running(image=bad), "the bad instances to end", 180)


def test_a_hundred_pools_with_long_names_are_gated_and_more_are_refused(env: RolloutEnv) -> None:
    names = [f"{number:03}-" + "p" * 59 for number in range(101)]
    with pytest.raises(ApiError, match="at most 100"):
        env.live.cluster.create(ROLLOUT.new("many", spec={"pools": names}))
    with PoolUnderTest(env, "q" * 63) as pool:
        env.live.add_class(pool.name)
        for name in names[:99]:
            env.live.fleet.add_pool(name, pool.name)
        pool.fill(2, node_class=pool.name)
        pool.rollout = Rollout(env.runner, LONGEST_NAME)
        pool.create_rollout(pools=[*names[:99], pool.name], steps=steps(1, soak=5))
        assert env.release.gated_pools() >= {*names[:99], pool.name}
        pool.wait_halted(pool.push_image(Flaw.CRASH_LOOP), Flaw.CRASH_LOOP)
        pool.rollout.run("resume")
        pool.rollout.delete()
