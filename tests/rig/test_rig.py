"""The rig's own promises. A test that relies on a denial or a filter proves nothing if the rig ignores it."""

import time
from datetime import timedelta
from typing import Any

import botocore.session
import pytest
import requests
import yaml
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.parsers import ResponseParserError

from rig.aws.builders import AMAZON, ROLE, Aws, Network, profile_tags
from rig.aws.query import tag_list
from rig.cluster import Cluster
from rig.common import ACCOUNT, REGION, eventually, now
from rig.fleet import HASH, Fleet
from rig.kinds import V1, V1ALPHA, V1BETA1, Api


def client(aws: Aws, service: str) -> Any:
    return botocore.session.get_session().create_client(
        service,
        REGION,
        endpoint_url=aws.environment("sdk")["AWS_ENDPOINT_URL"],
        aws_access_key_id="sdk",
        aws_secret_access_key="dummy",
        config=Config(retries={"total_max_attempts": 1}, proxies={}),
    )


def test_every_tag_key_filter_counts_and_answers_are_paged(aws: Aws, network: Network) -> None:
    aws.tag(network.subnets[0], {"a": "1", "b": "1"})
    aws.tag(network.subnets[1], {"a": "1", "b": "1"})
    aws.tag(network.subnets[2], {"b": "1"})
    aws.account.longest_page = 1
    filters = [{"Name": "tag-key", "Values": [key]} for key in "ab"]
    pages = client(aws, "ec2").get_paginator("describe_subnets").paginate(Filters=filters)
    assert sorted(pages.search("Subnets[].SubnetId")) == sorted(network.subnets[:2])
    assert aws.counts("sdk") == {"ec2:DescribeSubnets": 2}


def test_a_search_can_be_slow_and_page_before_it_filters(aws: Aws) -> None:
    image = aws.add_image("ours")
    aws.account.unmatched["Images"] = 10
    aws.slow("ec2:DescribeImages", 0.1)
    ec2 = client(aws, "ec2")
    started = time.monotonic()
    pages = ec2.get_paginator("describe_images").paginate(Owners=["self"], MaxResults=5)
    assert [len(page["Images"]) for page in pages] == [0, 0, 1]
    assert time.monotonic() - started >= 0.3
    assert len(ec2.describe_images(Filters=[{"Name": "image-id", "Values": [image]}], MaxResults=5)["Images"]) == 1


def test_an_answer_can_be_cut_short_with_status_200(aws: Aws, network: Network) -> None:
    aws.cut_short("ec2:DescribeSubnets", before="<item>", times=1)
    with pytest.raises(ResponseParserError, match="<subnetSet>'"):
        client(aws, "ec2").describe_subnets()
    assert client(aws, "ec2").describe_subnets()["Subnets"]


def test_another_accounts_deprecated_image_is_hidden_unless_asked_for(aws: Aws) -> None:
    aws.add_image("old", "arm64", owner=AMAZON, deprecated=now() - timedelta(days=1))
    ec2 = client(aws, "ec2")
    assert ec2.describe_images(Owners=["amazon"])["Images"] == []
    [image] = ec2.describe_images(Owners=["amazon"], IncludeDeprecated=True)["Images"]
    assert image["Architecture"] == "arm64" and image["DeprecationTime"]


def test_instances_are_found_by_profile_and_carry_their_reservation(aws: Aws, network: Network) -> None:
    aws.add_role()
    block = aws.add_capacity_block(timedelta(hours=1))
    aws.add_instance("ami-1", network.subnets[0], network.groups)
    aws.add_instance("ami-1", network.subnets[0], network.groups, profile=aws.add_orphan("old"), reservation=block)
    ec2 = client(aws, "ec2")
    filters = [{"Name": "iam-instance-profile.arn", "Values": ["*/karpenter/*/old"]}]
    [launch] = ec2.describe_instances(Filters=filters)["Reservations"]
    assert launch["Instances"][0]["CapacityReservationId"] == block
    [reservation] = ec2.describe_capacity_reservations(CapacityReservationIds=[block])["CapacityReservations"]
    assert reservation["EndDate"] > now()


def test_profile_listing_honours_the_prefix_and_omits_tags(aws: Aws) -> None:
    aws.add_role()
    aws.add_profile("foreign")
    aws.add_orphan("old", age=timedelta(days=2))
    [profile] = client(aws, "iam").list_instance_profiles(PathPrefix="/karpenter/")["InstanceProfiles"]
    assert profile["InstanceProfileName"] == "old" and "Tags" not in profile
    assert profile["CreateDate"] < now() - timedelta(days=1)


def test_a_fault_applies_only_to_matching_calls_and_then_ends(aws: Aws) -> None:
    images = aws.publish_alias("al2@latest")
    standard, arm, _ = aws.account.public_parameters
    aws.throttle("ssm:*", match="arm64", times=1)
    ssm = client(aws, "ssm")
    assert ssm.get_parameter(Name=standard)["Parameter"]["Value"] == images["x86_64/standard"]
    with pytest.raises(ClientError, match="ThrottlingException"):
        ssm.get_parameter(Name=arm)
    assert ssm.get_parameter(Name=arm)["Parameter"]["Value"] == images["arm64/standard"]


def test_a_policy_is_judged_on_tags_and_implied_actions(aws: Aws) -> None:
    aws.add_role()
    owned = {"StringEquals": {"aws:RequestTag/eks:eks-cluster-name": "demo"}}
    statements = [
        {"Effect": "Allow", "Action": "iam:CreateInstanceProfile", "Resource": "*", "Condition": owned},
        {"Effect": "Allow", "Action": "iam:AddRole*", "Resource": f"arn:aws:iam::{ACCOUNT}:instance-profile/*"},
    ]
    aws.enforce({"Statement": statements})
    iam, tags = client(aws, "iam"), tag_list(profile_tags("default"))
    with pytest.raises(ClientError, match="perform: iam:CreateInstanceProfile"):
        iam.create_instance_profile(InstanceProfileName="new")
    with pytest.raises(ClientError, match="perform: iam:TagInstanceProfile"):
        iam.create_instance_profile(InstanceProfileName="new", Tags=tags)
    statements.append({"Effect": "Allow", "Action": ["iam:TagInstanceProfile"], "Resource": "*"})
    iam.create_instance_profile(InstanceProfileName="new", Tags=tags)
    with pytest.raises(ClientError, match="perform: iam:PassRole"):
        iam.add_role_to_instance_profile(InstanceProfileName="new", RoleName=ROLE)
    assert aws.profiles()["new"].role is None
    assert [call.denied for call in aws.writes("sdk")] == [True, True, False, True]


@pytest.mark.parametrize("apis", [(V1ALPHA,), (V1BETA1,), (V1,)], ids=lambda apis: apis[0].name)
def test_a_launched_claim_follows_its_class(fleet: Fleet, network: Network, apis: tuple[Api, ...]) -> None:
    fleet.add_class()
    fleet.add_pool()
    fleet.cluster.patch(fleet.api.node_class, "default", {"metadata": {"annotations": {HASH: "7"}}})
    amis = [
        {"id": f"ami-{arch}", "requirements": [{"key": "kubernetes.io/arch", "operator": "In", "values": [arch]}]}
        for arch in ("amd64", "arm64")
    ]
    subnets = [{"id": network.subnets[0], "zone": f"{REGION}a"}]
    fleet.cluster.patch_status(fleet.api.node_class, "default", {"amis": amis, "subnets": subnets})
    launched = fleet.launch(arch="arm64")
    assert fleet.aws.account.instances[launched.instance]["ImageId"] == "ami-arm64"
    assert fleet.claim(launched)["metadata"]["annotations"][HASH] == "7"
    assert fleet.claim(launched)["status"]["providerID"].endswith(launched.instance)


def test_a_service_account_is_audited_and_bound_by_rbac_across_a_restart(cluster: Cluster) -> None:
    token = yaml.safe_load(cluster.kubeconfig("nobody", "default").read_text())["users"][0]["user"]["token"]
    cluster.stop_api_server()
    cluster.start_api_server()
    with requests.Session() as session:
        session.trust_env, session.verify = False, str(cluster.servers.ca_file)
        session.delete(cluster.servers.url + V1.claim.path("any"), headers={"Authorization": f"Bearer {token}"})
    [write] = eventually(lambda: cluster.writes("nobody"))
    assert (write.verb, write.resource, write.status) == ("delete", "nodeclaims", 403)
