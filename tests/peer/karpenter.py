"""Runs Karpenter's controller on the rig, and answers the AWS calls that only its launcher needs."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from moto.ec2.models.instance_types import INSTANCE_TYPE_OFFERINGS, INSTANCE_TYPES

from rig.aws.query import page
from rig.cluster import RIG_NAMESPACE
from rig.common import CLUSTER_NAME, REGION, Json, now
from rig.live.fleet import ARM_INSTANCE_TYPE, INSTANCE_TYPE
from rig.nodeward import Controller, Nodeward

NOT_SET = "KARPENTER_BIN is not set: point it at the controller binary of Karpenter's AWS provider, v1.14.1"

# Karpenter would replace a drifted node, and the evidence with it.
NO_DISRUPTION = {"budgets": [{"nodes": "0"}]}

# The types that `Fleet.launch` uses.
FEW_TYPES = ("m6i.2xlarge", "m6g.2xlarge", "g5.2xlarge", "g5g.2xlarge")

_LAUNCHING = {
    "BATCH_IDLE_DURATION": "300ms",
    "BATCH_MAX_DURATION": "1s",
    "FEATURE_GATES": "StaticCapacity=true",
    "DISABLE_CLUSTER_STATE_OBSERVABILITY": "true",
}


def binary() -> Path | None:
    return Path(path).resolve() if (path := os.environ.get("KARPENTER_BIN")) else None


def start(runner: Nodeward, instance_types: tuple[str, ...] = FEW_TYPES, **settings: str) -> Controller:
    """Starts Karpenter with these environment variables. EC2 offers it only these instance types."""
    program = binary()
    assert program, NOT_SET
    runner.aws.account.overrides |= _launcher_answers(instance_types, runner.cluster.servers.url)
    settings |= {"CLUSTER_NAME": CLUSTER_NAME, "LEADER_ELECTION_NAMESPACE": RIG_NAMESPACE}
    controller = Controller("karpenter", [program], runner.folder, runner.environment("karpenter", env=settings))
    runner.started.append(controller)
    controller.wait_ready(timeout=600)
    return controller


def start_launching(runner: Nodeward, **settings: str) -> Controller:
    """For a `LiveFleet`: with static pools, and quick to act on a pending pod."""
    return start(runner, (INSTANCE_TYPE, ARM_INSTANCE_TYPE), **_LAUNCHING | settings)


def _launcher_answers(wanted: tuple[str, ...], endpoint: str) -> dict[str, Callable[[Json], Json]]:
    offerings = [
        offering
        for offering in INSTANCE_TYPE_OFFERINGS["availability-zone"][REGION]
        if offering["InstanceType"] in wanted
    ]
    spot_prices = [
        {"InstanceType": o["InstanceType"], "AvailabilityZone": o["Location"], "SpotPrice": "0.1", "Timestamp": now()}
        for o in offerings
    ]
    cluster = {"endpoint": endpoint, "kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.100.0.0/16"}}
    return {
        "ec2:DescribeInstanceTypes": _paged("InstanceTypes", [INSTANCE_TYPES[name] for name in wanted]),
        "ec2:DescribeInstanceTypeOfferings": _paged("InstanceTypeOfferings", offerings),
        "ec2:DescribeSpotPriceHistory": _paged("SpotPriceHistory", spot_prices),
        "ec2:DescribeInstanceStatus": _paged("InstanceStatuses", []),
        "eks:DescribeCluster": lambda _: {"cluster": cluster},
        # Karpenter has built-in prices for the types that this leaves out.
        "pricing:GetProducts": lambda _: {"PriceList": [_price(FEW_TYPES[0])]},
    }


def _paged(key: str, records: list[Json]) -> Callable[[Json], Json]:
    def answer(params: Json) -> Json:
        items, token = page(records, params.get("MaxResults"), params.get("NextToken"))
        return {key: items, "NextToken": token}

    return answer


def _price(instance_type: str) -> str:
    terms = {"OnDemand": {"term": {"priceDimensions": {"hour": {"pricePerUnit": {"USD": "0.4"}}}}}}
    return json.dumps({"product": {"attributes": {"instanceType": instance_type}}, "terms": terms})
