"""Classes and claims that cover each selector, alias and drift reason, and the edits that set them off.

Changes come as class edits, because Karpenter sees a change in AWS only when its caches lapse.
"""

import os
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from string import Template

import yaml

from peer.karpenter import NO_DISRUPTION
from rig.aws.builders import AMAZON, DISCOVERY, Aws, Network
from rig.common import ACCOUNT, CLUSTER_NAME, Json, now
from rig.fleet import Fleet, K, Launched

ALIASES = ["al2@latest", "al2023@v20240625", "bottlerocket@latest", "bottlerocket@v1.30.0"]
ALIASES += ["windows2019@latest", "windows2022@latest", "windows2025@latest"]


def example_specs() -> dict[str, Json]:
    """The class of each example manifest that Karpenter ships, named after its file."""
    folder = os.environ.get("KARPENTER_EXAMPLES")
    assert folder, "KARPENTER_EXAMPLES is not set: point it at examples/v1 in Karpenter's repository"
    return {
        f"example-{file.stem}": document["spec"]
        for file in sorted(Path(folder).glob("*.yaml"))
        for document in yaml.safe_load_all(Template(file.read_text()).safe_substitute(CLUSTER_NAME=CLUSTER_NAME))
        if document and document["kind"] == "EC2NodeClass"
    }


def selector_specs(aws: Aws, network: Network) -> dict[str, Json]:
    """Seeds the account, and returns changes to the default class, by the name of the class to make."""
    for alias in ALIASES:
        aws.publish_alias(alias)
    aws.add_image("example-x86", image_id="ami-123")
    aws.add_image("example-arm", "arm64", image_id="ami-456")
    aws.add_image("corp-node-1", tags={"team": "a"})
    newest = aws.add_image("corp-node-2", tags={"team": "a"})
    aws.add_image("corp-node-3", tags={"team": "a"}, deprecated=now() - timedelta(days=1))
    aws.add_image("corp-node-arm", "arm64", tags={"team": "b"})
    aws.add_image("corp-node-mac", "x86_64_mac")
    aws.add_image("corp-node-foreign", owner="444455556666")
    retired = aws.add_image("retired", owner=AMAZON, deprecated=now() - timedelta(days=1))
    for name in ("twin-a", "twin-b"):
        aws.add_image(name, created=now().replace(hour=0, minute=0, second=0) - timedelta(days=2))
    aws.put_parameter("/corp/ami", newest)
    aws.tag(network.subnets[1], {"tier": "private-b"})
    aws.account.free_addresses[network.subnets[2]] = 4000
    extra = aws.add_group(network.vpc, "extra", {"tier": "edge"})
    reservation = aws.add_reservation({"team": "a"})
    aws.add_reservation({"team": "a"}, InstanceMatchCriteria="open", EndDate=now() + timedelta(days=3))
    aws.add_reservation({"team": "a"}, State="cancelled")
    placement = aws.add_placement_group("tight")
    aws.add_role("pathed", "/platform/")
    aws.add_profile("static")

    def images(*terms: Json) -> Json:
        return {"amiFamily": "AL2023", "amiSelectorTerms": list(terms)}

    return {f"alias-{alias.replace('@', '-')}": {"amiSelectorTerms": [{"alias": alias}]} for alias in ALIASES} | {
        "alias-unpublished": {"amiSelectorTerms": [{"alias": "al2023@v20200101"}]},
        "image-id": images({"id": newest}, {"id": "ami-456"}),
        "image-deprecated": images({"id": retired}),
        "image-name": images({"name": "corp-node-*"}),
        "image-owner": images({"name": "corp-node-*", "owner": "444455556666"}),
        "image-tags": images({"tags": {"team": "a"}}),
        "image-tag-key": images({"tags": {"team": "*"}}),
        "image-tie": images({"name": "twin-*"}),
        "image-parameter": images({"ssmParameter": "/corp/ami"}, {"ssmParameter": "/corp/absent"}),
        "image-none": images({"name": "absent"}),
        "subnet-id": {"subnetSelectorTerms": [{"id": subnet} for subnet in network.subnets[:2]]},
        "subnet-wildcard": {"subnetSelectorTerms": [{"tags": {"tier": "private-*"}}]},
        "subnet-overlap": {"subnetSelectorTerms": [{"tags": {"tier": "*"}}, {"tags": DISCOVERY}]},
        "subnet-none": {"subnetSelectorTerms": [{"tags": {"tier": "absent"}}]},
        "subnet-everything": {"subnetSelectorTerms": [{"tags": {}}]},
        "group-id": {"securityGroupSelectorTerms": [{"id": extra}]},
        "group-name": {"securityGroupSelectorTerms": [{"name": "extra"}, {"name": "nodes"}]},
        "group-none": {"securityGroupSelectorTerms": [{"name": "absent"}]},
        "reservation-id": {"capacityReservationSelectorTerms": [{"id": reservation}, {"id": "cr-0123456789abcdef0"}]},
        "reservation-tags": {"capacityReservationSelectorTerms": [{"tags": {"team": "a"}, "ownerID": ACCOUNT}]},
        "reservation-criteria": {"capacityReservationSelectorTerms": [{"instanceMatchCriteria": "open"}]},
        "placement-id": {"placementGroupSelector": {"id": placement}},
        "placement-name": {"placementGroupSelector": {"name": "tight"}},
        "placement-none": {"placementGroupSelector": {"name": "absent"}},
        "profile-static": {"role": None, "instanceProfile": "static"},
        "profile-tagged": {"tags": {"team": "a"}},
        "role-with-path": {"role": "platform/pathed"},
        "role-missing": {"role": "absent"},
    }


@dataclass
class Case:
    """A class with a pool of the same name, an edit to it, and the drift reason that its claims should then have."""

    reason: str | None
    edit: Json
    spec: Json = field(default_factory=dict)
    reservation: str = ""
    labels: dict[str, str] = field(default_factory=dict)


def drift_cases(aws: Aws, network: Network) -> dict[str, Case]:
    aws.publish_alias("al2023@v20250101")
    aws.add_role("successor")
    aws.add_profile("handed-over")
    other_group = aws.add_group(network.vpc, "other")
    first, second = aws.add_reservation(), aws.add_reservation()
    placement = {K + "placement-group-id": aws.add_placement_group("close")}
    pinned = {"amiSelectorTerms": [{"alias": "al2023@v20250101"}]}
    regrouped = {"securityGroupSelectorTerms": [{"tags": DISCOVERY}, {"id": other_group}]}

    def disk(size: str) -> Json:
        return {"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": {"volumeSize": size}}]}

    def reserved(reservation: str) -> Json:
        return {"capacityReservationSelectorTerms": [{"id": reservation}]}

    return {
        "tags": Case("NodeClassDrift", {"tags": {"Name": "b"}}, {"tags": {"Name": "a"}}),
        "role": Case("NodeClassDrift", {"role": "successor"}),
        "to-static": Case("NodeClassDrift", {"role": None, "instanceProfile": "handed-over"}),
        "disk": Case("NodeClassDrift", disk("200Gi"), disk("100Gi")),
        "same-disk": Case(None, disk("1Ti"), disk("1024Gi")),
        "image": Case("AMIDrift", pinned),
        "image-and-group": Case("AMIDrift", pinned | regrouped),
        "group": Case("SecurityGroupDrift", regrouped),
        "subnet": Case("SubnetDrift", {"subnetSelectorTerms": [{"id": network.subnets[1]}]}),
        "same-subnet": Case(None, {"subnetSelectorTerms": [{"id": network.subnets[0]}]}),
        "reservation": Case("CapacityReservationDrift", reserved(second), reserved(first), first),
        "placed": Case(None, {}, {"placementGroupSelector": {"name": "close"}}, labels=placement),
    }


def populate(fleet: Fleet, cases: dict[str, Case]) -> dict[str, list[Launched]]:
    """Makes each case's class and pool, and launches an x86, an Arm and a GPU claim from it."""
    for name, case in cases.items():
        fleet.add_class(name, **case.spec)
        fleet.add_pool(name, name, disruption=NO_DISRUPTION)
    launched = {}
    for name, case in cases.items():
        fleet.wait_ready(name, timeout=180)
        launched[name] = [
            fleet.launch(name, name=f"{name}-{i}", arch=arch, gpu=gpu, reservation=case.reservation, labels=case.labels)
            for i, (arch, gpu) in enumerate([("amd64", False), ("arm64", False), ("amd64", True)])
        ]
    return launched


def edit(fleet: Fleet, cases: dict[str, Case]) -> None:
    for name, case in cases.items():
        fleet.edit_class(name, **case.edit)


def expected_drift(cases: dict[str, Case], launched: dict[str, list[Launched]]) -> dict[str, str]:
    return {claim.name: case.reason for name, case in cases.items() if case.reason for claim in launched[name]}
