"""One game day beside Karpenter: a bad image meets a pool of 20 nodes that scales up and loses nodes."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from peer import karpenter
from rig.fleet import is_true
from rig.live.fleet import LiveFleet
from rig.live.kubelets import Flaw
from rig.live.mirror import deleting
from rig.standalone import standalone_rig
from rollouts import last_good
from rollouts.env import RolloutEnv
from rollouts.pool import PoolUnderTest
from rollouts.release import Release

NODES = 20
STOCK, LATEST, LAST_GOOD = SETUPS = ("Stock", "Latest", "LastGood")
# In seconds from the change. The rig's nodes boot in a second, so the day is shorter than in the embedded world.
_SCALE_UP, _LOSSES, _REVERT, _END = 30, (60, 180), 300, 600
# After a loss or a scale-up, pods are back well within this many seconds.
_OUTAGE = 60
_HALT = {"initializeWithin": "2m"}


@dataclass
class Day:
    setup: str
    nodes_reached: int
    pod_minutes: float
    minutes_to_recover: float


def run(setup: str, flaw: Flaw | None, folder: Path) -> Day:
    """With no flaw there is no change. A person reverts the change, except under `LastGood`."""
    with standalone_rig(folder) as (fleet, runner), closing(LiveFleet(fleet, folder)) as live:
        fleet.aws.add_network()
        fleet.aws.add_role()
        karpenter.start_launching(runner, DISABLE_LEADER_ELECTION="true")
        release = Release(runner, "10s")
        pool = PoolUnderTest(RolloutEnv(live, runner, release), "web")
        pool.fill(NODES, disruption={"budgets": [{"nodes": "10%"}]})
        live.add_pdb(pool.name, NODES // 10)
        if setup != STOCK:
            release.install()
            release.start()
            if setup == LATEST:
                pool.create_rollout(halt=_HALT)
            else:
                last_good.protect(pool, halt=_HALT)
        return _play(pool, setup, flaw, release.restart_after_lost_lease)


def _play(pool: PoolUnderTest, setup: str, flaw: Flaw | None, restart_replicas: Callable[[], None]) -> Day:
    def lose_a_node() -> None:
        last_good.lose(pool, next(launch for launch in pool.old_running() if launch not in pool.begun()))

    live, replicas = pool.live, NODES
    events: dict[int, Callable[[], object]] = dict.fromkeys(_LOSSES, lose_a_node)
    if flaw and setup != LAST_GOOD:
        events[_REVERT] = pool.revert
    bad = pool.push_image(flaw) if flaw else "none"
    start, pod_seconds, recovered, was_whole = time.monotonic(), 0, 0, 0
    for second in range(1, _END + 1):
        time.sleep(max(0, start + second - time.monotonic()))
        restart_replicas()
        if second == _SCALE_UP:
            replicas = NODES * 13 // 10
            live.scale(pool.name, replicas)
        elif second in events:
            events[second]()
        pods = [pod for pod in live.pods_of(pool.name) if not deleting(pod)]
        missing = max(0, replicas - sum(is_true(pod, "Ready") for pod in pods))
        pod_seconds, was_whole = pod_seconds + missing, was_whole if missing else second
        on_bad_nodes = {pod["spec"].get("nodeName") for pod in pods} & {launch.node for launch in pool.new(bad)}
        if on_bad_nodes or second - was_whole >= _OUTAGE:
            recovered = second
    return Day(setup, len(last_good.with_workload(pool, pool.new(bad))), pod_seconds / 60, recovered / 60)
