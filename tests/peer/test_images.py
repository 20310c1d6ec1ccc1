"""Held images beside Karpenter. The tests run at the same time in one cluster, each with its own class."""

import time
from datetime import timedelta
from typing import Any

import pytest

from rig.common import Json, consistently, eventually, now
from rig.kinds import CLASS, DEPLOYMENT, NODE
from rig.live.fleet import WORKLOADS
from rig.live.kubelets import Flaw
from rollouts.pool import DO_NOT_DISRUPT, PoolUnderTest
from rollouts.rollout import WAIT_SECONDS, steps

SOAK = 20
# A minimumAge that no image reaches during a test.
NEVER = "3d"
# By Karpenter, which also looks at a class only once in this time.
IMAGES_CACHED_FOR = 60


def release(pool: PoolUnderTest, built_days_ago: int = 4, flaw: Flaw | None = None) -> str:
    """A new image that the selector of the pool's class finds. Like EKS's, it was built days before its release."""
    return pool.live.add_image(flaw, f"{pool.name}-{time.time_ns()}", created=now() - timedelta(days=built_days_ago))


def follow_releases(pool: PoolUnderTest, nodes: int, minimum_age: str = "5s", **spec: Any) -> str:
    """Fills the pool from a class that selects by name, and holds its images. Returns the first."""
    first = release(pool, built_days_ago=30)
    pool.live.add_class(pool.name, amiSelectorTerms=[{"name": f"{pool.name}-*"}])
    pool.fill(nodes, node_class=pool.name)
    pool.create_rollout(images={"classes": [pool.name], "minimumAge": minimum_age}, **spec)
    return first


def offered(pool: PoolUnderTest) -> list[str]:
    return [image["id"] for image in pool.cluster.get(CLASS, pool.name)["status"].get("amis", [])]


def wait_offered(pool: PoolUnderTest, image: str) -> None:
    eventually(lambda: offered(pool) == [image], f"{pool.name} to offer {image}", WAIT_SECONDS, every=1)


def shown(pool: PoolUnderTest) -> Json:
    (status,) = pool.rollout.status()["images"]
    return dict(status)


def wait_waiting(pool: PoolUnderTest) -> Json:
    return dict(eventually(lambda: shown(pool).get("waiting"), "an image to wait", WAIT_SECONDS, every=1))


def test_a_young_image_reaches_no_node_and_rolls_out_in_steps_once_of_age(pool: PoolUnderTest) -> None:
    minimum_age = 3 * IMAGES_CACHED_FOR
    first = follow_releases(pool, 3, f"{minimum_age}s", steps=steps(1, 2, soak=SOAK))
    published = time.time()
    young = release(pool)

    def karpenter_has_tried() -> bool:
        """It patches a status only to change it."""
        patches = [write for write in pool.cluster.writes("karpenter") if write.resource == "ec2nodeclasses/status"]
        return any(patch.name == pool.name and patch.at > published + IMAGES_CACHED_FOR for patch in patches)

    eventually(karpenter_has_tried, "Karpenter to publish the young image", WAIT_SECONDS, every=2)
    waiting = wait_waiting(pool)
    assert (offered(pool), waiting["id"], waiting["nodes"], pool.marks()) == ([first], young, 3, [])

    pool.live.scale(pool.name, 4)
    pool.old = pool.wait_settled(4, first)
    pool.wait_until_all_are_filled()
    assert young in pool.rollout.run("status")
    wait_offered(pool, young)
    pool.assert_rolled_in_steps([1, 2], SOAK, young)
    # The ledger drops the fraction of a second.
    assert pool.live.launches(pool.name, young)[0].at >= published + minimum_age - 1
    pool.rollout.wait()
    assert pool.nodeward_keys() == [] and pool.rollout.events("ImageWaiting") and pool.rollout.events("ImageOfAge")


@pytest.mark.parametrize("flaw", Flaw, ids=lambda flaw: flaw.value)
def test_a_bad_release_halts_the_class_goes_back_and_the_next_release_is_tried(pool: PoolUnderTest, flaw: Flaw) -> None:
    good = follow_releases(pool, 3, steps=steps(1, soak=5), halt={"initializeWithin": "60s"})
    pool.wait_until_all_are_filled()
    bad = release(pool, flaw=flaw)
    pool.wait_new(1, bad)
    eventually(lambda: pool.rollout.events("ImageWentBack"), "the class to go back", WAIT_SECONDS, every=2)
    wait_offered(pool, good)
    eventually(lambda: not pool.live.running(image=bad), "the bad instance to end", WAIT_SECONDS)
    pool.rollout.wait()
    # Karpenter may launch a spare for the pod that was to move to a node that never came up.
    spares = 0 if flaw is Flaw.CRASH_LOOP else len(pool.new(good))
    on_good = pool.live.running(pool.name, good)
    assert pool.live.running(pool.name) == on_good and len(on_good) == 3 + spares and spares <= 1

    (kept_out,) = shown(pool)["keptOut"]
    assert kept_out["id"] == bad and "halted" in kept_out["why"] and pool.rollout.events("Halted")
    assert len(pool.new(bad)) == 1 and pool.cluster.get(CLASS, pool.name)["metadata"]["generation"] == 1
    pool.wait_new(1, release(pool))
    assert len(pool.new(bad)) == 1


def test_denying_the_image_in_use_goes_back_and_an_edit_wins(pool: PoolUnderTest) -> None:
    first = follow_releases(pool, 1, steps=steps(1, soak=5))
    pool.wait_until_all_are_filled()
    second = release(pool)
    pool.wait_settled(1, second)
    pool.rollout.edit(images={"deny": [second]})
    pool.wait_settled(1, first)

    pool.rollout.edit(images={"minimumAge": NEVER})
    pool.rollout.wait_ready()
    young = release(pool)
    pool.live.use_image(young, pool.name)
    pool.wait_settled(1, young)
    assert pool.rollout.events("ImageDenied") and pool.rollout.events("ImageLetGo")


def test_the_hold_lets_go_of_an_image_that_is_deregistered(pool: PoolUnderTest) -> None:
    first = follow_releases(pool, 1, NEVER, steps=steps(1, soak=5))
    young = release(pool)
    assert wait_waiting(pool)["id"] == young
    pool.wait_until_all_are_filled()
    pool.live.aws.call("ec2:DeregisterImage", ImageId=first)
    pool.wait_settled(1, young)
    assert any("deregistered" in event["message"] for event in pool.rollout.events("ImageLetGo"))


def test_a_class_that_leaves_gets_the_newest_image_from_karpenter(pool: PoolUnderTest) -> None:
    follow_releases(pool, 1, NEVER, approval={"above": 0})
    young = release(pool)
    assert wait_waiting(pool)["id"] == young
    pool.wait_until_all_are_filled()
    pool.rollout.edit(images=None)
    wait_offered(pool, young)


def test_wait_does_not_return_while_nodes_run_an_image_that_was_just_denied(pool: PoolUnderTest) -> None:
    release(pool, built_days_ago=60)
    in_use = follow_releases(pool, 1, steps=steps(1, soak=5))
    pool.wait_until_all_are_filled()
    pool.rollout.wait()
    pool.rollout.edit(images={"deny": [in_use]})
    pool.rollout.wait()
    assert pool.live.running(image=in_use) == []


@pytest.mark.parametrize("blocked", [1, 0], ids=["one-node-blocked", "none-blocked"])
def test_a_broken_deploy_long_after_the_soaks_does_not_take_the_image_back(pool: PoolUnderTest, blocked: int) -> None:
    follow_releases(pool, 3, steps=steps(1, soak=5))
    for launch in pool.old[:blocked]:
        pool.cluster.patch(NODE, launch.node, {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}})
    pool.wait_until_all_are_filled()
    good = release(pool)
    wait_offered(pool, good)
    eventually(lambda: pool.old_running() == pool.old[:blocked], "every node that is not blocked to go", WAIT_SECONDS)
    consistently(lambda: offered(pool) == [good], "the soak to be long over", 45)

    broken, on_a_new_node = f"{pool.name}-preview", {"kubernetes.io/hostname": pool.new(good)[0].node}
    pool.live.add_workload(broken, pool.name, 1, crashing=True, nodeSelector=on_a_new_node)
    consistently(lambda: offered(pool) == [good], "the class to keep the image", 75)
    pool.cluster.delete(DEPLOYMENT, broken, WORKLOADS)
    pool.rollout.wait()
    assert pool.rollout.events("ImageWentBack") == []
