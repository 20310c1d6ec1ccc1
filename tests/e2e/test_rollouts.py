"""Rollouts as the chart installs them: its ServiceAccount, RBAC, config and Service, and the real API server.

The stand-in for Karpenter marks and replaces the nodes. `tests/peer` has many more cases, beside Karpenter itself.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

import pytest
import yaml

from e2e.test_record import by_target, recorded_writes, replay, writes_in
from rig.common import eventually
from rig.live.kubelets import BREAKS_AGENTS, Flaw
from rig.live.standin import StandIn
from rollouts import last_good
from rollouts.env import RolloutEnv, rollout_env
from rollouts.pool import PoolUnderTest
from rollouts.rollout import HALTED, WAIT_SECONDS, steps

SOAK = 5
# The stand-in acts on a mark within a second.
QUIET_SECONDS = 5


@pytest.fixture(scope="module")
def env_without_launcher(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RolloutEnv]:
    with rollout_env(tmp_path_factory.mktemp("rollouts"), "1s") as running:
        yield running


@pytest.fixture(scope="module")
def launcher(env_without_launcher: RolloutEnv) -> Iterator[StandIn]:
    with closing(StandIn(env_without_launcher.live)) as running:
        yield running


@pytest.fixture(scope="module")
def env(env_without_launcher: RolloutEnv, launcher: StandIn) -> RolloutEnv:
    return env_without_launcher


def test_a_good_image_goes_to_a_canary_then_by_steps(pool: PoolUnderTest) -> None:
    pool.fill(4)
    pool.create_rollout(steps=steps(1, "50%", soak=SOAK))
    image = pool.push_image()
    finished = pool.rollout.wait()

    pool.assert_rolled_in_steps([1, 2], SOAK, image)
    assert finished >= pool.soaked_at(pool.new(), SOAK)
    assert pool.nodeward_keys() == []


def test_a_crash_looping_image_stops_at_one_node_until_it_is_reverted(pool: PoolUnderTest) -> None:
    pool.fill(3)
    pool.create_rollout(steps=steps(1, soak=SOAK))
    bad = pool.push_image(Flaw.CRASH_LOOP)
    canary = pool.wait_halted(bad, Flaw.CRASH_LOOP)
    pool.assert_no_progress(1, QUIET_SECONDS)

    pool.wait_settled(3, pool.revert())
    pool.rollout.wait()
    assert (pool.new(bad), len(pool.new()), len(pool.old_running())) == ([canary], 2, 2)


def test_user_data_that_breaks_an_agent_stops_at_a_cordoned_canary_and_a_scale_up_gets_the_copy(
    pool: PoolUnderTest,
) -> None:
    pool.live.add_class(pool.name, userData="echo hunter2")
    pool.fill(2, node_class=pool.name)
    copy = last_good.protect(pool, steps=steps(1, soak=SOAK))
    pool.wait_until_all_are_filled()
    pool.live.fleet.edit_class(pool.name, userData=f"echo {BREAKS_AGENTS}")
    (canary,) = pool.wait_new(1)
    pool.live.scale(pool.name, 3)
    assert last_good.wait_halted(pool)["node"] == canary.node

    *old, added = last_good.wait_whole(pool, 3)
    assert (old, added.node_class, added.user_data) == (pool.old, copy, "echo hunter2")
    assert last_good.with_workload(pool, [canary]) == []
    assert f"new nodes come from the last good copy {copy}" in pool.rollout.run("status", expect=HALTED)
    assert not any("hunter2" in replica.log() for replica in pool.env.release.replicas)


def test_a_crash_looping_image_passes_the_boot_check_reaches_one_node_and_is_rolled_back(pool: PoolUnderTest) -> None:
    pool.fill(2)
    copy = last_good.protect(pool, steps=steps(1, soak=SOAK))
    bad = pool.push_image(Flaw.CRASH_LOOP)
    assert last_good.wait_halted(pool)["signal"] == "PodCrashLooping"

    last_good.wait_whole(pool, 2, pool.live.first_image)
    canary, replacement = pool.new()
    assert (canary.image, replacement.node_class, len(pool.old_running())) == (bad, copy, 1)
    assert pool.rollout.events("CanaryPassed") and pool.rollout.events("RollingBack")
    last_good.wait_no_leftovers(pool)


def test_with_every_replica_dead_drift_is_held_and_launches_go_on(env: RolloutEnv, launcher: StandIn) -> None:
    with PoolUnderTest(env, "gated") as gated, PoolUnderTest(env, "other") as other:
        gated.fill(3)
        other.fill(1)
        gated.create_rollout(steps=steps(1, soak=3600))
        image = gated.push_image()
        gated.wait_new(1)
        eventually(lambda: gated.rollout.status().get("soakEnds"), "the canary's soak", WAIT_SECONDS)

        env.release.kill()
        refused = launcher.refused_marks
        # A write to a pool makes the stand-in, like Karpenter, mark its held claims again.
        gated.edit_pool(weight=1)
        eventually(lambda: launcher.refused_marks > refused, "a mark to be refused")
        env.live.scale(gated.name, 4)
        env.live.scale(other.name, 2)
        other.wait_settled(2, other.push_image())
        gated.wait_settled(4)
        assert (gated.marks(), len(gated.old_running()), len(gated.new())) == (["Unknown"] * 2, 2, 2)

        env.release.start()
        gated.assert_no_progress(2, QUIET_SECONDS)
        assert {"phase": "Progressing", "step": 1}.items() <= gated.rollout.status().items()
        gated.rollout.edit(steps=steps(1, soak=1))
        gated.rollout.wait()
        gated.wait_settled(4, image)
        assert len(gated.new()) == 4


def test_a_recording_replays_to_the_same_releases_and_halt(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "recorded") as pool:
        pool.fill(2)
        env.release.stop()
        env.release.install({"recording": {"volume": {"emptyDir": {}}}})
        env.release.start()
        pool.create_rollout(steps=steps(1, soak=2), approval={"above": 0})
        bad = pool.push_image(Flaw.CRASH_LOOP)
        pool.rollout.wait_status(phase="AwaitingApproval")
        pool.rollout.run("approve")
        pool.wait_halted(bad, Flaw.CRASH_LOOP)
        # Going back needs no approval.
        pool.revert()
        pool.rollout.wait()
    env.release.stop()
    # The standby leads for a moment as the two stop.
    file = max(env.runner.folder.glob("nodeward-*.yaml"), key=lambda found: found.stat().st_size)
    recorded, replayed = recorded_writes(file), writes_in(replay(env.runner, file))
    env.release.install()
    env.release.start()

    def decisions(writes: list[str]) -> tuple[dict[str, list[str]], list[str]]:
        phases = [write.split()[2].rstrip(",") for write in writes if f"NodeRollout/{pool.name} " in write]
        stops = [phase for phase, _ in groupby(phases) if phase != "Progressing"]
        return by_target([write for write in writes if "NodeRollout/" not in write]), stops

    assert decisions(replayed) == decisions(recorded)
    assert decisions(recorded)[1] == ["Idle", "AwaitingApproval", "Halted", "Idle"]
    assert sum(write.split()[2:] == ["release"] for write in recorded) == 2


def test_under_the_last_releases_rbac_a_pool_launches_the_latest_and_says_why(env: RolloutEnv) -> None:
    rules = yaml.safe_load(Path(__file__).with_name("rollout_rules_b73a497.yaml").read_text())
    with env.release.with_rollout_rules(rules), PoolUnderTest(env, "denied") as pool:
        pool.fill(2)
        pool.create_rollout(launches="LastGood", steps=steps(1, soak=1))
        why = "create ec2nodeclasses was denied"
        eventually(lambda: why in str(last_good.unprotected(pool)), "the condition to name the permission")
        labels = {"rollout": pool.name, "reason": "CopyNotCreated"}
        assert any(each.metric("nodeward_rollout_launches_unprotected", **labels) for each in env.release.replicas)

        image = pool.push_image()
        pool.rollout.wait()
        pool.assert_rolled_in_steps([1], 1, image)
        assert {launch.node_class for launch in pool.new()} == {pool.name} and last_good.copies(pool) == []
        assert why in pool.rollout.run("status")
        pool.rollout.delete()
