"""What the tests of `launches: LastGood` share."""

from typing import Any

from rig.common import Json, eventually
from rig.fleet import CANARY, HASH, condition, is_true
from rig.kinds import CLAIM, CLASS
from rig.live.ec2 import Launch
from rig.live.mirror import deleting, name_of
from rollouts.pool import DO_NOT_DISRUPT, PoolUnderTest
from rollouts.rollout import WAIT_SECONDS

COPY_OF = "nodeward.io/copy-of"


def protect(pool: PoolUnderTest, **spec: Any) -> str:
    """Gives the pool a node agent and a NodeRollout. Returns the name of its copy, once that can be used."""
    pool.live.add_agent(f"{pool.name}-agent", pool.name)
    pool.rollout.create(pools=[pool.name], **spec)
    return wait_protected(pool)


def wait_protected(pool: PoolUnderTest) -> str:
    def usable_copy() -> str | None:
        assert unprotected(pool) is None, unprotected(pool)
        return launch_status(pool).get("copy")

    return eventually(usable_copy, f"a usable copy for {pool.name}", WAIT_SECONDS, every=1)


def launch_status(pool: PoolUnderTest) -> Json:
    (status,) = pool.rollout.status()["pools"]
    return dict(status.get("launches", {}))


def unprotected(pool: PoolUnderTest) -> Json | None:
    return condition({"status": pool.rollout.status()}, "LaunchesProtected")


def copies(pool: PoolUnderTest) -> list[Json]:
    return [c for c in pool.cluster.items(CLASS) if c["metadata"].get("labels", {}).get(COPY_OF) == pool.name]


def wait_halted(pool: PoolUnderTest) -> Json:
    """Returns the first bad node."""
    return dict(pool.rollout.wait_status(phase="Halted")["badNodes"][0])


def with_workload(pool: PoolUnderTest, launches: list[Launch]) -> list[Launch]:
    return [launch for launch in launches if launch.node in pool.live.workload_hosts]


def lose(pool: PoolUnderTest, launch: Launch) -> None:
    """As Karpenter does when EC2 takes a spot instance back."""
    pool.cluster.delete(CLAIM, pool.live.claim_name(launch))


def wait_whole(pool: PoolUnderTest, nodes: int, image: str = "") -> list[Launch]:
    """The pool has settled, and every pod of its workload is Ready."""
    running = pool.wait_settled(nodes, image)
    eventually(lambda: sum(is_true(pod, "Ready") for pod in pool.live.pods_of(pool.name)) == nodes, "ready pods")
    return running


def leftovers(pool: PoolUnderTest) -> list[str]:
    """The claims and Nodes that still have a cordon, a protection, a changed hash or the canary's label or taint."""
    own = {launch.node for launch in pool.live.running(pool.name)}
    nodes = [node for node in pool.live.nodes.items() if name_of(node) in own]
    cordoned = [n for n in nodes if n["spec"].get("unschedulable") or CANARY in str(n["spec"].get("taints"))]

    def is_marked(item: Json) -> bool:
        keys = item["metadata"].get("annotations", {}) | item["metadata"].get("labels", {})
        return bool(keys.keys() & {CANARY, DO_NOT_DISRUPT, "nodeward.io/protected"}) or "nodeward" in keys.get(HASH, "")

    marked = filter(is_marked, [*nodes, *pool.live.claims_of(pool.name)])
    return [name_of(item) for item in [*cordoned, *marked] if not deleting(item)]


def wait_no_leftovers(pool: PoolUnderTest) -> None:
    def is_clean() -> bool:
        assert leftovers(pool) == []
        return True

    eventually(is_clean, f"our marks to leave {pool.name}", every=1)
