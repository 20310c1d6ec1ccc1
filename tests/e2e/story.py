"""The life of one class, from its creation to its finalizer, with what a managing controller must do at each turn.

    Story(fleet, network, nodeward.start("manage")).play()

The controller must run at the rig's quick intervals.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

from rig.aws.aliases import parameter_paths
from rig.aws.builders import DISCOVERY, ROLE, Network, Profile, profile_tags
from rig.aws.query import tag_list
from rig.common import CLUSTER_NAME, REGION, consistently, eventually, now
from rig.fleet import Fleet, K, Launched
from rig.kinds import CLAIM, CLASS
from rig.nodeward import Controller

NEXT_ROLE = "KarpenterNodeRole-next"
# The guard's protection in the rig's quick config, and a sweep or two.
PAST_PROTECTION = 5

# Holds once a controller's metrics show that a change calls for action.
Sign = Callable[[Controller], bool]
# Encloses each change that the story makes to the world.
Around = Callable[[Sign | None], AbstractContextManager[object]]


def disagrees(controller: Controller) -> bool:
    return bool(controller.metric("nodeward_drift_disagreements"))


def sees_an_orphan(controller: Controller) -> bool:
    return controller.metric("nodeward_instance_profiles", state="orphaned") == 1


class Story:
    def __init__(self, fleet: Fleet, network: Network, manager: Controller, around: Around = nullcontext) -> None:
        self.fleet, self.network, self.manager, self.change = fleet, network, manager, around
        self.aws, self.cluster = fleet.aws, fleet.cluster
        self.nodes: list[Launched] = []
        self.aws.add_role(NEXT_ROLE)
        self.placement_group = self.aws.add_placement_group("rack")
        self.reservation = self.aws.add_reservation(DISCOVERY)
        self.blocks = [self.aws.add_capacity_block(timedelta(days=days), DISCOVERY) for days in (2, 9)]
        # Under the cluster's path and unused, but without its tags.
        self.foreign = self.aws.add_profile("foreign", path=f"/karpenter/{REGION}/{CLUSTER_NAME}/x/", age=timedelta(9))

    def play(self) -> None:
        self.class_turns_ready()
        self.profile_rotates_and_is_collected_once_free()
        self.each_drift_reason_is_set_and_cleared()
        self.ending_block_is_drained()
        self.class_is_finalized()

    def launch(self, arch: str = "amd64", subnet: int = 0, reservation: str = "") -> Launched:
        labels = {K + "placement-group-id": self.placement_group}
        node = self.fleet.launch(arch=arch, subnet=self.network.subnets[subnet], reservation=reservation, labels=labels)
        self.nodes.append(node)
        return node

    def profile_in_status(self, role: str) -> str:
        node_class = self.fleet.wait_ready()
        name = str(node_class["status"]["instanceProfile"])
        path = f"/karpenter/{REGION}/{CLUSTER_NAME}/{node_class['metadata']['uid']}/"
        assert self.aws.profiles()[name] == Profile(path, role, profile_tags("default"))
        return name

    def class_turns_ready(self) -> None:
        with self.change(None):
            self.fleet.add_class(
                capacityReservationSelectorTerms=[{"tags": DISCOVERY}], placementGroupSelector={"name": "rack"}
            )
            self.fleet.add_pool()
        node_class = self.fleet.wait_ready()
        expected = {
            "subnets": self.network.subnets,
            "securityGroups": self.network.groups,
            "amis": list(self.aws.account.public_parameters.values()),
            "capacityReservations": [self.reservation, *self.blocks],
        }
        for field, ids in expected.items():
            assert sorted(entry["id"] for entry in node_class["status"][field]) == sorted(ids), field
        assert node_class["metadata"]["finalizers"] == [K + "termination"]

    def profile_rotates_and_is_collected_once_free(self) -> None:
        old = self.profile_in_status(ROLE)
        node = self.launch()
        with self.change(None):
            self.fleet.edit_class(role=NEXT_ROLE)
        new = self.profile_in_status(NEXT_ROLE)
        assert new != old
        self.expect_drift("NodeClassDrift", node)

        self.expect_kept(old, "a claim names it")
        self.cluster.remove(CLAIM, node.name)
        self.expect_kept(old, "an instance has it")
        with self.change(sees_an_orphan):
            self.fleet.retire(self.nodes.pop())
        eventually(lambda: self.aws.profiles().keys() == {new, self.foreign}, "the old profile alone to go")

    def expect_kept(self, profile: str, why: str) -> None:
        def has_role() -> bool:
            found = self.aws.profiles().get(profile)
            return found is not None and found.role == ROLE

        consistently(has_role, f"the old profile keeping its role while {why}", PAST_PROTECTION)
        self.manager.wait_passes("collector")
        assert has_role(), why

    def each_drift_reason_is_set_and_cleared(self) -> None:
        aws, account = self.aws, self.aws.account
        node, other = self.launch(reservation=self.reservation), self.launch("arm64", subnet=1)
        self.manager.wait_passes("drift")
        assert self.fleet.drifted() == {}

        def drifts(
            reason: str, nodes: list[Launched], do: Callable[[], object], undo: Callable[[], object], sign: Sign | None
        ) -> None:
            for step, marked in ((do, nodes), (undo, [])):
                with self.change(sign):
                    step()
                self.expect_drift(reason, *marked)

        drifts(
            "NodeClassDrift",
            [node, other],
            lambda: self.fleet.edit_class(tags={"team": "search"}),
            lambda: self.fleet.edit_class(tags=None),
            None,
        )
        path = parameter_paths("al2023@latest")["x86_64/standard"]
        launched_with = account.public_parameters[path]
        drifts(
            "AMIDrift",
            [node],
            lambda: account.public_parameters.update({path: aws.add_image("next-release")}),
            lambda: account.public_parameters.update({path: launched_with}),
            None,
        )
        drifts(
            "SecurityGroupDrift",
            [node],
            lambda: aws.set_groups(node.instance, [*self.network.groups, aws.add_group(self.network.vpc, "debug")]),
            lambda: aws.set_groups(node.instance, self.network.groups),
            disagrees,
        )
        drifts(
            "SubnetDrift",
            [node],
            lambda: aws.untag(self.network.subnets[0], *DISCOVERY),
            lambda: aws.tag(self.network.subnets[0], DISCOVERY),
            None,
        )
        drifts(
            "CapacityReservationDrift",
            [node],
            lambda: aws.change_reservation(self.reservation, Tags=[]),
            lambda: aws.change_reservation(self.reservation, Tags=tag_list(DISCOVERY)),
            None,
        )
        rack = account.placement_groups[self.placement_group]
        drifts(
            "PlacementGroupDrift",
            [node, other],
            lambda: rack.update(GroupId="pg-0000000000000beef"),
            lambda: rack.update(GroupId=self.placement_group),
            disagrees,
        )

    def expect_drift(self, reason: str, *nodes: Launched) -> None:
        def exactly_those() -> bool:
            drifted = self.fleet.drifted()
            assert drifted == {node.name: reason for node in nodes}, f"the drifted claims are {drifted}"
            return True

        eventually(exactly_those, f"{reason} on {len(nodes)} claims")

    def ending_block_is_drained(self) -> None:
        ending, lasting = self.blocks
        doomed = [self.launch(reservation=ending), self.launch(reservation=ending)]
        self.launch(reservation=lasting)
        self.manager.wait_passes("reaper")
        assert not any(map(self.fleet.deleted, self.nodes))

        def is_due(controller: Controller) -> bool:
            return 0 < (controller.metric("nodeward_capacity_block_end_seconds", reservation=ending) or 0) < 40 * 60

        with self.change(is_due):
            for reservation in (ending, self.reservation):
                self.aws.change_reservation(reservation, EndDate=now() + timedelta(minutes=35))
        eventually(lambda: all(map(self.fleet.deleted, doomed)), "the block's claims to be deleted")
        self.manager.wait_passes("reaper")
        assert list(filter(self.fleet.deleted, self.nodes)) == doomed

    def class_is_finalized(self) -> None:
        profile = self.profile_in_status(NEXT_ROLE)
        self.aws.add_launch_template("of-this-class", profile_tags("default"))
        self.aws.add_launch_template("of-another-class", profile_tags("another"))
        with self.change(None):
            self.cluster.delete(CLASS, "default")
        eventually(lambda: self.cluster.events("default", "WaitingOnNodeClaimTermination"), "the finalizer to wait")
        assert self.cluster.find(CLASS, "default")
        assert self.aws.profiles()[profile].role == NEXT_ROLE

        # The instances end well before the last claim, or a replay's finalizer, which takes no time, still sees them.
        for node in self.nodes:
            self.aws.terminate(node.instance)
        self.manager.wait_passes("drift")
        with self.change(None):
            while self.nodes:
                self.fleet.remove_objects(self.nodes.pop())
        eventually(lambda: not self.cluster.find(CLASS, "default"), "the class to go")
        assert {name: left.role for name, left in self.aws.profiles().items()} == {self.foreign: ROLE}
        assert self.aws.launch_templates() == ["of-another-class"]
