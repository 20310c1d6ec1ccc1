"""The memory of this build beside that of another, such as the last release, on the same fleet at the same time."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import measures, world
from rig.common import Json, eventually
from rig.nodeward import Controller, binary
from rig.standalone import standalone_rig

NOT_SET = "NODEWARD_BASELINE_BIN must name the nodeward binary to compare with"
_SELECTOR_SETS = 10
# Both manage and neither waits for the Lease, so both do all their work.
_CONFIG: Json = {"karpenter": {"jobs_removed": True}, "leader_election": {"enabled": False}}


@dataclass
class Memory:
    resident_mib: float
    # Its heap and stacks, without the binary's own pages.
    anonymous_mib: float
    peak_mib: float


@dataclass
class Result:
    claims: int
    ours: Memory
    baseline: Memory


def program() -> Path | None:
    path = os.environ.get("NODEWARD_BASELINE_BIN")
    return Path(path).resolve() if path else None


def run(claims: int, classes: int, labels: Sequence[Json], window: float, folder: Path) -> Result:
    with standalone_rig(folder) as (fleet, runner):
        names = world.add_classes(fleet, classes, _SELECTOR_SETS)
        resolver = runner.start("manage", base=_CONFIG, name="resolver")
        for name in names:
            fleet.wait_ready(name, timeout=600)
        resolver.stop()
        world.add_claims(fleet, claims, labels=labels)

        def start(name: str, path: Path | None) -> Controller:
            controller = runner.start("manage", base=_CONFIG, name=name, program=path, wait=False)
            controller.wait_ready(timeout=900)
            eventually(lambda: controller.metric("nodeward_claims", verdict="current") == claims, name, 900, every=2)
            eventually(lambda: time.time() - fleet.aws.calls(name)[-1].at > 10, "a pause in AWS calls", 600)
            return controller

        controllers = [start("ours", binary()), start("baseline", program())]
        rest = measures.at_rest(fleet, controllers, window)
        ours, baseline = (
            Memory(rest[it.name].resident_mib, measures.memory_mib(it, "RssAnon"), rest[it.name].peak_mib)
            for it in controllers
        )
    result = Result(claims, ours, baseline)
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=2))
    return result
