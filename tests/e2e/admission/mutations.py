"""Seeded edits of a manifest, of the kinds that people make by mistake and on purpose."""

import copy
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import yaml

from rig.common import Json

Steps = tuple[str | int, ...]
Texts = dict[str, list[str]]

EVERY_FIELD: list[Json] = list(yaml.safe_load_all(Path(__file__).with_name("every_field.yaml").read_text()))
NUMBERS = [-1, 0, 1, 2, 29, 50, 51, 59, 61, 64, 65, 100, 101, 181, 301, 432_001, 2**31, 1.5]
OTHER_TYPES: list[object] = [None, "", "x", "5", 5, True, [], {}, ["x"], [None], {"x": "z"}]
KEYS = [
    *("", "Team", "a b", "a/b/c", "Example.com/a", "a" * 64, "cpu", "nodes", "pid.available", "kubernetes.io/hostname"),
    *("karpenter.sh/nodepool", "karpenter.sh/capacity-type", "my.karpenter.sh/a", "kubernetes.io/cluster/demo"),
    *("karpenter.k8s.aws/instance-size", "karpenter.k8s.aws/instance-pods", "node-role.kubernetes.io/web"),
]
DURATIONS = ["Never", "never", "30d", "1h30m", "90s", "1.5h", "0s", "1h0m0s", "1h30s", "30m1h", "-1h"]
QUANTITIES = ["1Ti", "18Ti", "59001Gi", "64000G", "65T", "020Gi", "20GB", "512Mi", "1e3", "-1", ".5", "100%", "101%"]
WORDS = ["a b", "-a", "a_B.c", "a/b", "a" * 64, "caf\u00e9"]
# Texts that are close to a rule of the field with this name.
TEXTS: Texts = {
    "key": KEYS,
    "operator": ["In", "in", "NotIn", "Exists", "DoesNotExist", "Gt", "Gte", "Lte", "Equals"],
    "values": ["-1", "+1", "007", "1.5", "9" * 19, "a b"],
    "effect": ["PreferNoSchedule", "noSchedule"],
    "timeAdded": ["2026-01-05", "2026-02-30T00:00:00Z", "2026-01-05T09:00:00.5+01:00", "2026-01-05T24:00:00Z"],
    "nodes": ["0", "007", "0%", "100%", "101%", "1.5%", "-1"],
    "reasons": ["Empty", "Underutilized", "Expired"],
    "schedule": ["@daily", "@every 1h", "@dailyish", "0 9 * *", "0 9 * * 7", "0 0 9 * * *", "a b c d e"],
    "consolidationPolicy": ["Balanced", "WhenEmptyOrUnderutilized", "WhenUnderutilized"],
    "group": ["karpenter.k8s.aws/v1", "karpenter.sh"],
    "alias": ["al2023", "al2023@", "al2@v1", "AL2023@latest", "windows2022@v1", "ubuntu@latest", "al2023@" + "1" * 24],
    "amiFamily": ["AL2", "Custom", "Ubuntu"],
    "id": ["ami-1", "sg-1", "subnet-1", "my-subnet-1", "subnet-", "cr-1", "cr-1!", "pg-1"],
    **dict.fromkeys(["expireAfter", "consolidateAfter", "terminationGracePeriod", "duration"], DURATIONS),
    **dict.fromkeys(["volumeSize", "cpu", "memory", "memory.available"], QUANTITIES),
}
FIELDS: Json = {"kubelet": {}, "replicas": 1, "weight": 1, "instanceProfile": "a", "id": "sg-1", "tags": {"a": "b"}}


@dataclass(frozen=True)
class Mutant:
    what: str
    manifest: Json


def sample(manifests: list[Json], count: int, seed: int = 1, texts: Texts = TEXTS) -> list[Mutant]:
    """Each kind of edit is as likely as any other that the chosen place allows."""
    random = Random(seed)
    mutants = []
    for _ in range(count):
        manifest = random.choice(manifests)
        steps = random.choice(list(places(manifest)))
        mutants.append(edited(manifest, *random.choice(random.choice(edits(manifest, steps, texts)))))
    return mutants


def places(manifest: Json) -> Iterator[Steps]:
    def below(value: object, steps: Steps) -> Iterator[Steps]:
        yield steps
        children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else []
        for step, child in children:
            yield from below(child, (*steps, step))

    yield from below(manifest["metadata"], ("metadata",))
    yield from list(below(manifest["spec"], ("spec",)))[1:]


def edits(manifest: Json, steps: Steps, texts: Texts) -> list[list[tuple[Steps, object]]]:
    """The new values for a place or its parent, by kind of edit."""
    parent, last = value_at(manifest, steps[:-1]), steps[-1]
    value = parent[last]
    kinds: list[list[tuple[Steps, object]]] = [[(steps, other) for other in OTHER_TYPES]]
    if isinstance(last, str) and len(steps) > 1:
        rest = {key: kept for key, kept in parent.items() if key != last}
        kinds.append([(steps[:-1], rest)])
        kinds.append([(steps[:-1], rest | {key: value}) for key in [last[:-1], *KEYS]])
        kinds.append([((*steps[:-1], key), field) for key, field in FIELDS.items()])
    if isinstance(value, str):
        name = next(step for step in reversed(steps) if isinstance(step, str))
        kinds += [[(steps, text) for text in texts.get(name, WORDS)]] * 2
    elif isinstance(value, list):
        kinds.append([(steps, items) for items in (value[1:], value * 2, value[:1] * 31, value[:1] * 101)])
    elif isinstance(value, dict):
        # What another manifest has at this place, so that examples gain the fields that they lack.
        models = [value_at(model, steps) for model in EVERY_FIELD if steps in places(model)]
        kinds.append([((*steps, key), field) for model in models for key, field in model.items()])
    elif not isinstance(value, bool):
        kinds += [[(steps, number) for number in NUMBERS]] * 2
    return [kind for kind in kinds if kind]


def edited(manifest: Json, steps: Steps, value: object) -> Mutant:
    mutant = copy.deepcopy(manifest)
    value_at(mutant, steps[:-1])[steps[-1]] = copy.deepcopy(value)
    shown = json.dumps(value) if len(json.dumps(value)) < 60 else summary(value)
    return Mutant(f"{manifest['kind']}/{manifest['metadata']['name']} {'.'.join(map(str, steps))} = {shown}", mutant)


def summary(value: Any) -> str:
    return "{" + ", ".join(value) + "}" if isinstance(value, dict) else f"{type(value).__name__} of {len(value)}"


def value_at(value: Any, steps: Steps) -> Any:
    for step in steps:
        value = value[step]
    return value
