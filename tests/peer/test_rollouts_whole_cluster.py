"""Rollouts beside Karpenter, with outages and chart changes that affect every pool at once. The tests take turns in one cluster."""

from collections.abc import Iterator

import pytest

from rig.common import eventually
from rig.live.kubelets import Flaw
from rollouts.env import RolloutEnv
from rollouts.pool import PoolUnderTest
from rollouts.release import LEDGER, WEBHOOKS
from rollouts.rollout import ROLLOUT, WAIT_SECONDS, steps

SOAK = 30


@pytest.fixture(autouse=True)
def installed(env: RolloutEnv) -> Iterator[None]:
    """Each test leaves the next a fresh install."""
    yield
    env.release.reinstall()


def test_with_every_replica_dead_only_released_nodes_go_and_a_new_leader_carries_on(env: RolloutEnv) -> None:
    with (
        PoolUnderTest(env, "rolling") as rolling,
        PoolUnderTest(env, "idle") as idle,
        PoolUnderTest(env, "other") as other,
    ):
        rolling.fill(6)
        idle.fill(2)
        other.fill(1)
        rolling.create_rollout(steps=steps(1, "50%", soak=SOAK))
        idle.create_rollout(steps=steps(1, soak=SOAK))
        image = rolling.push_image()
        rolling.rollout.wait_status(step=2)
        eventually(lambda: len(rolling.released()) == 2, "the second step's releases", WAIT_SECONDS)

        env.release.kill()
        allowed = rolling.begun() | set(rolling.released())
        assert len(allowed) == 3
        unseen = idle.push_image()
        eventually(
            lambda: set(rolling.old_running()) == set(rolling.old) - allowed, "the released nodes to go", WAIT_SECONDS
        )
        rolling.wait_settled(6)
        env.live.scale(rolling.name, 7)
        env.live.scale(other.name, 2)
        rolling.wait_settled(7)
        other.wait_settled(2)
        other.wait_settled(2, other.push_image())
        rolling.assert_no_progress(4)
        assert (rolling.begun(), rolling.marks()) == (allowed, ["Unknown"] * 3)
        assert (idle.new(), idle.marks()) == ([], [])

        led = env.release.start()
        assert {"phase": "Progressing", "step": 2}.items() <= rolling.rollout.status().items()
        rolling.rollout.wait()
        rolling.wait_settled(7, image)
        # Nobody saw the second step's nodes during the outage, so their soak was still to be served.
        assert len(rolling.new()) == 7 and rolling.new()[4].at >= led + SOAK
        # Karpenter backs off from a write that fails, for minutes in the end.
        idle.rollout.wait()
        idle.assert_rolled_in_steps([1], SOAK, unseen)


def test_a_halt_survives_applying_the_chart_again_and_release_all_ends_it(env: RolloutEnv) -> None:
    with PoolUnderTest(env, "halted") as pool:
        pool.fill(3)
        pool.create_rollout(steps=steps(1, soak=5))
        bad = pool.push_image(Flaw.CRASH_LOOP)
        canary = pool.wait_halted(bad, Flaw.CRASH_LOOP)

        # With no replica to repair what the chart might reset.
        env.release.stop()
        env.release.install({"config": {"log_level": "debug"}})
        env.release.apply_rendered()
        pool.edit_pool(weight=1)
        pool.assert_no_progress(1)
        env.release.start()
        pool.edit_pool(weight=2)
        pool.assert_no_progress(1)
        assert pool.wait_halted(bad, Flaw.CRASH_LOOP) == canary

        env.release.kill()
        env.release.release_all()
        pool.wait_settled(3, bad)
        assert pool.nodeward_keys() == []


def test_a_halt_survives_a_helm_rollback_to_observe(env: RolloutEnv) -> None:
    env.release.install({"rollout": {"mode": "observe"}})
    env.release.install()
    with PoolUnderTest(env, "rollback") as pool:
        pool.fill(3)
        pool.create_rollout(steps=steps(1, soak=5))
        pool.wait_halted(pool.push_image(Flaw.CRASH_LOOP), Flaw.CRASH_LOOP)
        env.release.stop()
        env.release.helm.roll_back()
        env.release.start()
        eventually(lambda: pool.rollout.events("HeldWhileObserving"), "the Event")
        pool.edit_pool(weight=1)
        pool.assert_no_progress(1, 60)


@pytest.mark.parametrize("way", ["release-all", "observe", "uninstall"])
def test_each_way_out_gives_stock_behaviour_back(env: RolloutEnv, way: str) -> None:
    release, cluster = env.release, env.live.cluster
    with PoolUnderTest(env, way) as pool:
        pool.fill(3)
        image = pool.stall()
        if way == "release-all":
            # The controller is running, and must not take the pool back.
            release.release_all()
        elif way == "observe":
            release.stop()
            release.install({"rollout": {"mode": "observe"}})
            release.start()
        else:
            release.uninstall()
            assert cluster.items(WEBHOOKS) == [] and cluster.find(*LEDGER) is None
            assert cluster.find(ROLLOUT, pool.name)
        pool.assert_not_gated(image)
