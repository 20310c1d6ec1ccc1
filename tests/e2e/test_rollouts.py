"""Rollouts as the chart installs them: its ServiceAccount, RBAC, config and Service, and the real API server.

The stand-in for Karpenter marks and replaces the nodes. `tests/peer` has many more cases, beside Karpenter itself.
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby

import pytest

from e2e.test_record import by_target, recorded_writes, replay, writes_in
from rig.common import eventually
from rig.live.kubelets import Flaw
from rig.live.standin import StandIn
from rollouts.env import RolloutEnv, rollout_env
from rollouts.pool import PoolUnderTest
from rollouts.rollout import WAIT_SECONDS, steps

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
