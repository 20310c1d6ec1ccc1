"""What a hold costs a launch, beside Karpenter: the same pool of drifted claims with the gate and without it."""

import json
import os
import sys
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import world
from bench.holding import POOL_NAME, Holder
from e2e.shipped import succeeded
from peer import karpenter
from rig.common import REGION, Json, eventually
from rig.fleet import POOL_HASH, is_true
from rig.kinds import CLAIM, POOL
from rig.live.fleet import LiveFleet
from rig.standalone import standalone_rig

# How often the gate is meant to let the counters of a pool with many held claims through.
REFRESH_SECONDS = 300
# With the gate. Half as many come before it, and half as many after.
_LAUNCHES = 12
# Karpenter recounts a pool every 5 s, so this long without a patch shows that a launch has had all its effects.
_QUIET_SECONDS = 8
_RECHECK_AFTER = (300, 310)
_PROBE = "probe"


@dataclass
class Measured:
    ready_seconds: float
    # Karpenter's patches of any claim, from the new pod until they had stopped.
    patches: int
    window_seconds: float
    # Whether the pool's counters changed.
    refreshed: bool
    load: float


@dataclass
class Result:
    claims: int
    held: list[Measured]
    ungated: list[Measured]


def run(claims: int, folder: Path) -> Result:
    with standalone_rig(folder) as (fleet, runner), closing(LiveFleet(fleet, folder)) as live:
        subnets = fleet.aws.add_network().subnets
        fleet.aws.add_role()
        first = karpenter.start_launching(runner, DISABLE_LEADER_ELECTION="true")
        live.add_class(POOL_NAME)
        live.add_pool(POOL_NAME, 0, POOL_NAME, disruption=karpenter.NO_DISRUPTION)
        # The stored nodes are all in another zone, so each of these pods needs a launch.
        zone = {"topology.kubernetes.io/zone": f"{REGION}b"}
        live.add_workload(_PROBE, POOL_NAME, 0, requests={"cpu": "5"}, nodeSelector=zone)
        fleet.wait_ready(POOL_NAME, 600)
        eventually(lambda: POOL_HASH in fleet.cluster.get(POOL, POOL_NAME)["metadata"].get("annotations", {}))
        first.stop()
        world.add_claims(fleet, claims)
        live.push_image(node_class=POOL_NAME)
        karpenter.start_launching(runner, DISABLE_LEADER_ELECTION="true")

        def arm(mark: str, count: int) -> list[Measured]:
            print(f"{time.strftime('%H:%M:%S')} launches: {count} with every mark {mark}", file=sys.stderr, flush=True)
            marks = [mark] * claims
            eventually(lambda: list(live.marks(POOL_NAME).values()) == marks, f"marks to be {mark}", 1800, every=3)
            _wait_quiet(live, time.time())
            measured = [_launch(live, subnets) for _ in range(count)]
            assert list(live.marks(POOL_NAME).values()) == marks
            return measured

        before = arm("True", _LAUNCHES // 2)
        nodeward = Holder(runner).start("observe", claims, {})
        held = arm("Unknown", _LAUNCHES)
        nodeward.stop()
        succeeded(runner.command("rollout", "release-all", timeout=1800))
        result = Result(claims, held, before + arm("True", _LAUNCHES // 2))
        assert len(live.launches()) == len(result.held + result.ungated)
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=2))
    return result


def _launch(live: LiveFleet, subnets: list[str]) -> Measured:
    def counters() -> Json:
        status = live.cluster.get(POOL, POOL_NAME)["status"]
        return {key: status.get(key) for key in ("nodes", "resources")}

    wanted, before = len(live.pods_of(_PROBE)) + 1, counters()
    # In a real account launches change which subnet has most room, and Karpenter sorts the class's subnets by that.
    live.aws.account.free_addresses = {subnet: 200 + (wanted + index) % 3 for index, subnet in enumerate(subnets)}
    start = time.time()
    live.scale(_PROBE, wanted)
    eventually(lambda: sum(is_true(pod, "Ready") for pod in live.pods_of(_PROBE)) == wanted, "a pod", 600, every=0.02)
    ready = time.time()
    _wait_quiet(live, ready)
    patches = len(_patched_at(live, start))
    return Measured(ready - start, patches, time.time() - start, counters() != before, os.getloadavg()[0])


def _patched_at(live: LiveFleet, since: float) -> list[float]:
    """Karpenter also patches each held claim five minutes after it last did, launch or no launch. Those are left out."""
    by_claim = defaultdict[str, list[float]](list)
    for write in live.cluster.writes("karpenter"):
        if write.verb == "patch" and write.resource.startswith(CLAIM.plural):
            by_claim[write.name].append(write.at)
    return [
        at
        for times in by_claim.values()
        for at in times
        if at >= since and not any(_RECHECK_AFTER[0] <= at - earlier <= _RECHECK_AFTER[1] for earlier in times)
    ]


def _wait_quiet(live: LiveFleet, since: float) -> None:
    def quiet() -> bool:
        return time.time() - max(_patched_at(live, since), default=since) > _QUIET_SECONDS

    eventually(quiet, "Karpenter to stop patching claims", 900, every=1)
