"""How soon a standby answers an edit that reaches every claim, and the memory that it keeps for that."""

import json
import os
import statistics
from dataclasses import asdict, dataclass
from itertools import cycle, islice
from pathlib import Path

from bench import measures, reviews, world
from rig.common import REGION, Json, eventually, merged
from rig.fleet import Fleet
from rig.kinds import CLASS, POOL
from rig.standalone import standalone_rig
from rollouts.edits import edit_entries, install_warnings, warning_for

_NAME = "web"
_REVIEWS, _REVIEWS_A_SECOND = 1000, 10


@dataclass
class Result:
    claims: int
    shapes: int
    median_ms: float
    p99_ms: float
    # A standby's heap and stacks, with warnings and without.
    memory_mib: float
    plain_memory_mib: float
    load: float


def run(claims: int, folder: Path) -> Result:
    with standalone_rig(folder) as (fleet, runner):
        world.add_lone_pool(fleet, runner, _NAME)
        warning = {"admission": {"port": install_warnings(runner), "warn_on_edits": True}}
        registrar = runner.start("off", warning, base={}, name="registrar")
        (entry,) = eventually(lambda: edit_entries(fleet.cluster), "the entry")
        registrar.stop()
        world.add_claims(fleet, claims, labels=world.SHAPES)
        replicas = {}
        # The first only holds the Lease.
        for name, config in (("leader", None), ("standby", warning), ("plain", None)):
            replicas[name] = runner.start("off", config, base={}, name=name, wait=False)
            replicas[name].wait_ready(timeout=900)
        retagged = fleet.class_manifest(_NAME, tags={"team": "b"})
        eventually(lambda: f"drifts {claims} of" in warning_for(fleet.cluster, retagged), "a warning", 900, every=2)

        cases = list(islice(cycle(_cases(fleet, claims)), _REVIEWS))
        seconds, responses = reviews.send(entry, (review for review, _ in cases), _REVIEWS_A_SECOND)
        for (_, words), response in zip(cases, responses, strict=True):
            assert response["allowed"] and words in response["warnings"][0], (words, response)
        result = Result(
            claims=claims,
            shapes=len(world.SHAPES),
            median_ms=1000 * statistics.median(seconds),
            p99_ms=1000 * statistics.quantiles(seconds, n=100)[-1],
            memory_mib=measures.memory_mib(replicas["standby"], "RssAnon"),
            plain_memory_mib=measures.memory_mib(replicas["plain"], "RssAnon"),
            load=os.getloadavg()[0],
        )
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=2))
    return result


def _cases(fleet: Fleet, claims: int) -> list[tuple[str, str]]:
    """Reviews, each with the words that its warning must have."""
    node_class, pool = fleet.node_class(_NAME), fleet.cluster.get(POOL, _NAME)
    in_one_zone = [{"key": world.ZONE, "operator": "In", "values": [f"{REGION}a"]}]
    elsewhere = sum(shape[world.ZONE] != f"{REGION}a" for shape in islice(cycle(world.SHAPES), claims))

    def of_class(**spec: object) -> str:
        return reviews.of(CLASS, node_class, merged(node_class, {"spec": spec}))

    narrowed: Json = merged(pool, {"spec": {"template": {"spec": {"requirements": in_one_zone}}}})
    return [
        (of_class(tags={"team": "b"}), f"drifts {claims} of {claims} "),
        (of_class(subnetSelectorTerms=[{"tags": {"tier": "new"}}]), f"may drift up to {claims} of {claims} "),
        (reviews.of(POOL, pool, narrowed), f"drifts {elsewhere} of {claims} "),
        (reviews.of(POOL, pool, None), f"deletes {claims} of {claims} "),
    ]
