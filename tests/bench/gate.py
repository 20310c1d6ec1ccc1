"""nodeward alone with a large pool held: how soon the gate answers, and what the controller uses at rest."""

import json
import os
import statistics
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import measures, reviews, world
from bench.holding import POOL_NAME, Holder
from rig.common import Json, eventually, merged
from rig.fleet import Fleet, condition, true_condition
from rig.kinds import CLAIM
from rig.standalone import standalone_rig
from rollouts.release import WEBHOOKS

# The most that Karpenter sends.
_REVIEWS_A_SECOND = 200
_MARK = true_condition("Drifted", "AMIDrift")
_MANAGING = {"karpenter": {"jobs_removed": True}}


@dataclass
class Result:
    claims: int
    rest: measures.Rest
    # Those of `rest.writes` that were not dry runs.
    writes: int
    median_ms: float
    p99_ms: float
    peak_mib: float
    load: float


def run(claims: int, window: float, folder: Path) -> Result:
    with standalone_rig(folder) as (fleet, runner):
        world.add_lone_pool(fleet, runner, POOL_NAME)
        names = world.add_claims(fleet, claims, _MARK | {"status": "Unknown"})
        # The claims' image is no longer the class's. Until the gate is there, no job may mark them.
        fleet.aws.publish_alias()
        holder = Holder(runner)
        holder.start("observe", claims, {"resolver": {"mode": "manage"}} | _MANAGING).stop()
        nodeward = holder.start("manage", claims, _MANAGING)
        eventually(lambda: nodeward.metric("nodeward_claims", verdict="drifted") == claims, "verdicts", 900, every=2)
        nodeward.wait_passes("rollout", 3)

        rested = time.time()
        rest = measures.at_rest(fleet, [nodeward], window)[nodeward.name]
        writes = [w for w in fleet.cluster.writes(nodeward.name) if 0 <= w.at - rested < window]
        seconds = _time_reviews(fleet, names)
        result = Result(
            claims=claims,
            rest=rest,
            writes=sum("dryRun=All" not in write.uri for write in writes),
            median_ms=1000 * statistics.median(seconds),
            p99_ms=1000 * statistics.quantiles(seconds, n=100)[-1],
            peak_mib=measures.memory_mib(nodeward, "VmHWM"),
            load=os.getloadavg()[0],
        )
        # The same write, made through the API server, is held.
        marked = fleet.cluster.patch_status(CLAIM, names[0], _marked(fleet.cluster.get(CLAIM, names[0]))["status"])
        assert (condition(marked, "Drifted") or {})["status"] == "Unknown"
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=2))
    return result


def _time_reviews(fleet: Fleet, names: list[str]) -> list[float]:
    """One review for each claim."""
    entries = [entry for found in fleet.cluster.items(WEBHOOKS) for entry in found["webhooks"]]
    (gate,) = [entry for entry in entries if entry["failurePolicy"] == "Fail"]
    claim = fleet.cluster.get(CLAIM, names[0])
    template = reviews.of(CLAIM, claim, _marked(claim), subResource="status")
    seconds, responses = reviews.send(gate, (template.replace(names[0], name) for name in names), _REVIEWS_A_SECOND)
    for response in responses:
        assert response["allowed"] and b'"Unknown"' in bytes(response["patch"]), response
    return seconds


def _marked(claim: Json) -> Json:
    others = [found for found in claim["status"]["conditions"] if found["type"] != "Drifted"]
    return merged(claim, {"status": {"conditions": [*others, _MARK]}})
