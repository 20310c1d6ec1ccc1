"""The benchmark's fleet: classes over a few selector sets, a pool for each, and many claims of realistic size."""

import json
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from pathlib import Path

from moto.ec2.models.instance_types import INSTANCE_TYPES as CATALOGUE

from peer.karpenter import NO_DISRUPTION
from rig.common import REGION, Json, eventually, merged
from rig.fleet import Fleet, K, expected_image, instance_tags, joined_node
from rig.kinds import CLAIM, CLASS, NODE, POOL
from rig.nodeward import Nodeward

_SAMPLE: Json = json.loads(Path(__file__).with_name("claim.json").read_text())
_POOL_HASH = ("karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version")
_BATCH = 100

# The types that the sample claim allows, as far as EC2 has them.
INSTANCE_TYPES = tuple(name for name in _SAMPLE["spec"]["requirements"][0]["values"] if name in CATALOGUE)
ZONE = "topology.kubernetes.io/zone"
# Labels for each instance type in each of three zones.
SHAPES = [
    {"node.kubernetes.io/instance-type": name, ZONE: REGION + zone} for name, zone in product(INSTANCE_TYPES, "abc")
]
# A pool's usual requirements, which the sample claim meets.
REQUIREMENTS = [
    {"key": key, "operator": "In", "values": [_SAMPLE["metadata"]["labels"][key]]}
    for key in ("kubernetes.io/arch", "kubernetes.io/os", "karpenter.sh/capacity-type", K + "instance-category")
] + [{"key": K + "instance-generation", "operator": "Gt", "values": ["2"]}]


def add_classes(fleet: Fleet, classes: int, selector_sets: int) -> list[str]:
    """Each set has its own subnets, group and images. The first takes images from an alias, the others by name."""
    aws = fleet.aws
    aws.add_role()
    aws.publish_alias()
    sets = []
    for index in range(selector_sets):
        tags = {"karpenter.sh/discovery": f"set-{index}"}
        aws.add_network(tags)
        selectors: Json = {"subnetSelectorTerms": [{"tags": tags}], "securityGroupSelectorTerms": [{"tags": tags}]}
        if index:
            aws.add_image(f"set-{index}-node-1")
            selectors |= {"amiFamily": "AL2023", "amiSelectorTerms": [{"name": f"set-{index}-node-*"}]}
        sets.append(selectors)
    names = [f"class-{index:03}" for index in range(classes)]
    for index, name in enumerate(names):
        fleet.add_class(name, **sets[index % selector_sets])
        fleet.add_pool(name, name, disruption=NO_DISRUPTION | {"consolidateAfter": "0s"})
    return names


def add_lone_pool(fleet: Fleet, runner: Nodeward, name: str) -> None:
    """With a class of the same name, which a controller has been over and left."""
    fleet.aws.add_network()
    fleet.aws.add_role()
    fleet.aws.publish_alias()
    fleet.add_class(name)
    fleet.add_pool(name, name, disruption=NO_DISRUPTION)
    resolver = runner.start("manage")
    fleet.wait_ready(name, 600)
    resolver.stop()


def add_claims(fleet: Fleet, count: int, *conditions: Json, labels: Sequence[Json] = ({},)) -> list[str]:
    """Writes the claims and their Nodes straight to etcd, in a fraction of the time that the API server takes.

    The claims take the `labels` in turn.
    """
    names = []
    status = {"conditions": [*_SAMPLE["status"]["conditions"], *conditions]}
    changes = cycle({"metadata": {"labels": own}, "status": status} for own in labels)
    launches = map(merged, launch_claims(fleet, count), changes)
    while claims := list(islice(launches, _BATCH)):
        fleet.cluster.store(CLAIM, claims)
        fleet.cluster.store(NODE, [node(claim) for claim in claims])
        names += [claim["metadata"]["name"] for claim in claims]
    cached = f"{CLAIM.path(names[-1])}?resourceVersion=0"
    eventually(lambda: fleet.cluster.send("GET", cached), "the API server's cache to fill", 600, every=1)
    return names


def launch_claims(fleet: Fleet, count: int) -> Iterator[Json]:
    """Starts instances for each class in turn, and yields their claims without storing them."""
    pools = {pool["metadata"]["name"]: pool for pool in fleet.cluster.items(POOL)}
    for index, owner in zip(range(count), cycle(fleet.cluster.items(CLASS))):
        yield _launch(fleet, owner, pools[owner["metadata"]["name"]], index)


def class_edits(fleet: Fleet, names: list[str]) -> list[Json]:
    """Manifests that drift every claim."""
    return [fleet.class_manifest(name, **fleet.node_class(name)["spec"], tags={"a": "b"}) for name in names]


def _launch(fleet: Fleet, node_class: Json, pool: Json, index: int) -> Json:
    class_name, status = node_class["metadata"]["name"], node_class["status"]
    name, zone = f"{class_name}-{index:06}", f"{REGION}a"
    image = expected_image(node_class, _SAMPLE["metadata"]["labels"])
    instance = fleet.aws.add_instance(
        image,
        next(subnet["id"] for subnet in status["subnets"] if subnet["zone"] == zone),
        [group["id"] for group in status["securityGroups"]],
        profile=status["instanceProfile"],
        tags=instance_tags(class_name, class_name, name),
    )
    pool_hash = {key: pool["metadata"].get("annotations", {}).get(key) for key in _POOL_HASH}
    owner = _SAMPLE["metadata"]["ownerReferences"][0] | {"name": class_name, "uid": pool["metadata"]["uid"]}
    metadata = {
        "name": name,
        "labels": {"karpenter.sh/nodepool": class_name, K + "ec2nodeclass": class_name},
        "annotations": fleet.stamps(node_class) | pool_hash,
        "ownerReferences": [owner],
    }
    launched = {
        "imageID": image,
        "providerID": f"aws:///{zone}/{instance}",
        "nodeName": f"{instance}.{REGION}.compute.internal",
    }
    return merged(_SAMPLE, {"metadata": metadata, "spec": {"nodeClassRef": {"name": class_name}}, "status": launched})


def node(claim: Json) -> Json:
    status = claim["status"]
    joined = joined_node(status["nodeName"], status["providerID"], claim["metadata"]["labels"])
    return merged(joined, {"status": {"capacity": status["capacity"], "allocatable": status["allocatable"]}})
