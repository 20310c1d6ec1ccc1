"""AWSNodeTemplates with Machines, the v1beta1 kinds, and CRDs that come and go."""

import json
import re
from collections.abc import Callable

import pytest

from e2e.shipped import Helm, assert_no_failures, deploy
from rig.aws.builders import DISCOVERY, ROLE, Network
from rig.common import CLUSTER_NAME, eventually
from rig.fleet import Fleet, K
from rig.kinds import V1, V1ALPHA, V1BETA1
from rig.nodeward import Nodeward

OLD_KINDS = re.compile("awsnodetemplate|machine|provisioner|v1alpha|v1beta1", re.IGNORECASE)


@pytest.mark.parametrize(
    "hash_reason",
    [
        pytest.param("NodeTemplateDrift", marks=pytest.mark.apis(V1ALPHA), id="v1alpha"),
        pytest.param("NodeClassDrift", marks=pytest.mark.apis(V1BETA1), id="v1beta1"),
    ],
)
def test_status_is_written_and_each_drift_reason_is_set_and_cleared(
    fleet: Fleet, network: Network, images: dict[str, str], helm: Helm, nodeward: Nodeward, hash_reason: str
) -> None:
    aws = fleet.aws
    aws.account.free_addresses.update(zip(network.subnets, (20, 30, 10)))
    fleet.add_class()
    fleet.add_pool()
    controller = deploy(helm, nodeward, "manage")

    status = fleet.wait_ready()["status"]
    assert [subnet["id"] for subnet in status["subnets"]] == [network.subnets[index] for index in (1, 0, 2)]
    assert status["securityGroups"] == [{"id": network.groups[0], "name": "nodes"}]
    assert {image["id"] for image in status["amis"]} == set(images.values())
    if fleet.api is V1BETA1:
        profile = aws.profiles()[eventually(lambda: fleet.node_class()["status"].get("instanceProfile"))]
        assert (profile.path, profile.role) == ("/", ROLE)
    else:
        assert aws.writes() == []

    node = fleet.launch(subnet=network.subnets[0])
    released = dict(aws.account.public_parameters)
    changes: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        hash_reason: (lambda: fleet.edit_class(tags={"team": "search"}), lambda: fleet.edit_class(tags=None)),
        "AMIDrift": (lambda: aws.publish_alias("al2@latest"), lambda: aws.account.public_parameters.update(released)),
        "SecurityGroupDrift": (
            lambda: aws.set_groups(node.instance, [aws.add_group(network.vpc, "other")]),
            lambda: aws.set_groups(node.instance, network.groups),
        ),
        "SubnetDrift": (
            lambda: aws.untag(network.subnets[0], *DISCOVERY),
            lambda: aws.tag(network.subnets[0], DISCOVERY),
        ),
    }
    eventually(lambda: controller.metric("nodeward_claims", verdict="current") == 1, "the claim to be judged")
    conditions = fleet.claim(node)["status"]["conditions"]
    for reason, (do, undo) in changes.items():
        do()
        eventually(lambda: fleet.drift(node) == reason, reason)
        eventually(lambda: controller.metric("nodeward_drifted_claims", pool="default", reason=reason) == 1)
        undo()
        eventually(lambda: fleet.drift(node) is None, f"{reason} to be cleared")
    assert fleet.claim(node)["status"]["conditions"] == conditions
    assert_no_failures(nodeward, controller)


@pytest.mark.apis(V1BETA1)
def test_a_v1beta1_class_is_finalized_under_the_shipped_policy(fleet: Fleet, helm: Helm, nodeward: Nodeward) -> None:
    tags = {
        f"kubernetes.io/cluster/{CLUSTER_NAME}": "owned",
        K + "cluster": CLUSTER_NAME,
        K + "ec2nodeclass": "default",
    }
    fleet.aws.add_launch_template("of-this-class", tags)
    fleet.add_class()
    controller = deploy(helm, nodeward, "manage")
    eventually(lambda: fleet.wait_ready()["status"].get("instanceProfile") in fleet.aws.profiles(), "its profile")

    fleet.cluster.delete(V1BETA1.node_class, "default")

    eventually(lambda: not fleet.cluster.find(V1BETA1.node_class, "default"), "the class to go")
    assert (fleet.aws.profiles(), fleet.aws.launch_templates()) == ({}, [])
    assert_no_failures(nodeward, controller)


def test_a_v1_cluster_hears_nothing_of_old_kinds(fleet: Fleet, nodeward: Nodeward) -> None:
    fleet.add_class()
    controller = nodeward.start("manage")
    fleet.wait_ready()

    def discovery_rounds() -> int:
        uris = [request.uri for request in fleet.cluster.requests("nodeward") if not request.resource]
        return max(uris.count(uri) for uri in uris if uri.startswith("/apis"))

    eventually(lambda: discovery_rounds() >= 2, "discovery to repeat", 120)
    controller.wait_passes("resolver")

    # It watches for their CRDs, which is no request for a kind that is not served.
    asked = [
        request.uri for request in fleet.cluster.requests("nodeward") if request.resource != "customresourcedefinitions"
    ]
    assert [uri for uri in asked if OLD_KINDS.search(uri)] == []
    lines = [json.loads(line) for line in controller.log().splitlines()]
    assert lines
    assert [line for line in lines if line["level"] in ("WARN", "ERROR")] == []


def test_crds_come_and_go_under_a_running_controller(fleet: Fleet, nodeward: Nodeward) -> None:
    cluster, old = fleet.cluster, Fleet(fleet.cluster, fleet.aws, V1ALPHA)
    fleet.aws.publish_alias("al2@latest")
    fleet.add_class()
    fleet.add_pool()
    controller = nodeward.start("manage")
    profile = fleet.wait_ready()["status"]["instanceProfile"]
    claim = fleet.launch()

    cluster.use_apis(V1, V1ALPHA)
    # The same names as the class and the pool, which must not be confused with them.
    old.add_class()
    old.add_pool()
    old.wait_ready(timeout=120)
    machine = old.launch()
    old.edit_class(tags={"team": "search"})
    eventually(lambda: old.drift(machine) == "NodeTemplateDrift")
    eventually(lambda: controller.metric("nodeward_claims") == 2, "both kinds of claim to be counted")
    assert fleet.drift(claim) is None

    cluster.use_apis(V1)
    eventually(lambda: controller.metric("nodeward_claims") == 1, "the Machine to be forgotten", 120)
    fleet.edit_class(tags={"team": "search"})
    eventually(lambda: fleet.drift(claim) == "NodeClassDrift", timeout=120)
    assert controller.probe("/readyz") == 200
    assert fleet.aws.profiles()[profile].role == ROLE
