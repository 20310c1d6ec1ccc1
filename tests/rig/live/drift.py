"""What the stand-in for Karpenter writes on classes and pools, and when it finds that a claim has drifted from them."""

import json
import subprocess
import zlib
from pathlib import Path

from rig.cluster import Cluster
from rig.common import Json
from rig.fleet import HASH, HASH_VERSION, POOL_HASH, POOL_HASH_VERSION, Fleet, condition, true_condition
from rig.kinds import CLASS, POOL, Kind
from rig.live.mirror import name_of
from rig.nodeward import binary

_AMD64 = [{"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]}]


def resolve_class(fleet: Fleet, node_class: Json) -> None:
    """A term selects by id, name or tags. Only the newest image counts."""
    spec, generation = node_class["spec"], node_class["metadata"]["generation"]

    def found(kind: str, terms: str) -> list[Json]:
        return [item for term in spec[terms] for item in found_by(kind, term)]

    def found_by(kind: str, term: Json) -> list[Json]:
        id_filter = {"Images": "image-id", "SecurityGroups": "group-id", "Subnets": "subnet-id"}[kind]
        values = {f"tag:{key}": value for key, value in term.get("tags", {}).items()}
        values |= {name: term[key] for key, name in (("id", id_filter), ("name", "name")) if key in term}
        filters = [{"Name": name, "Values": [value]} for name, value in values.items()]
        return list(fleet.aws.call(f"ec2:Describe{kind}", Filters=filters)[kind])

    image = max(found("Images", "amiSelectorTerms"), key=lambda image: image["CreationDate"])
    groups, subnets = found("SecurityGroups", "securityGroupSelectorTerms"), found("Subnets", "subnetSelectorTerms")
    status = {
        "amis": [{"id": image["ImageId"], "name": image["Name"], "requirements": _AMD64}],
        "securityGroups": [{"id": group["GroupId"], "name": group["GroupName"]} for group in groups],
        "subnets": [{"id": subnet["SubnetId"], "zone": subnet["AvailabilityZone"]} for subnet in subnets],
    }
    _annotate(fleet.cluster, CLASS, node_class, {HASH: _class_hash(node_class), HASH_VERSION: "v5"})
    if not _is_observed(node_class) or any(node_class["status"][key] != value for key, value in status.items()):
        stages = ("AMIsReady", "SecurityGroupsReady", "SubnetsReady", "Ready")
        conditions = [true_condition(stage) | {"observedGeneration": generation} for stage in stages]
        fleet.cluster.patch_status(CLASS, name_of(node_class), status | {"conditions": conditions})


def stamp_pool(fleet: Fleet, pool: Json) -> None:
    if not _is_observed(pool):
        _annotate(fleet.cluster, POOL, pool, {POOL_HASH: _pool_hash(fleet, pool), POOL_HASH_VERSION: "v3"})
        ready = true_condition("Ready") | {"observedGeneration": pool["metadata"]["generation"]}
        fleet.cluster.patch_status(POOL, name_of(pool), {"conditions": [ready]})


def is_resolved(node_class: Json, pool: Json) -> bool:
    return _is_observed(node_class) and _is_observed(pool)


def reason(claim: Json, pool: Json, node_class: Json) -> str | None:
    if _annotations(claim)[POOL_HASH] != _annotations(pool)[POOL_HASH]:
        return "NodePoolDrifted"
    if _annotations(claim)[HASH] != _annotations(node_class)[HASH]:
        return "NodeClassDrift"
    if claim["status"]["imageID"] not in [image["id"] for image in node_class["status"]["amis"]]:
        return "AMIDrift"
    return None


def _is_observed(resource: Json) -> bool:
    return bool((condition(resource, "Ready") or {}).get("observedGeneration") == resource["metadata"]["generation"])


def _class_hash(node_class: Json) -> str:
    static = {key: value for key, value in node_class["spec"].items() if not key.endswith("SelectorTerms")}
    return str(zlib.crc32(json.dumps(static, sort_keys=True).encode()))


def _pool_hash(fleet: Fleet, pool: Json) -> str:
    """It must be Karpenter's, or a rollout waits for the marks that a difference should bring."""
    command: list[str | Path] = [binary(), "hash", "--kind", "nodepool", "-f", "-"]
    printed = subprocess.check_output(command, input=json.dumps(pool), env=fleet.aws.environment("hash"), text=True)
    return printed.split()[-1]


def _annotations(resource: Json) -> dict[str, str]:
    return dict(resource["metadata"].get("annotations", {}))


def _annotate(cluster: Cluster, kind: Kind, resource: Json, annotations: dict[str, str]) -> None:
    if not annotations.items() <= _annotations(resource).items():
        cluster.patch(kind, name_of(resource), {"metadata": {"annotations": annotations}})
