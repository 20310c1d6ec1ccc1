"""The same classes, claims and edits under Karpenter and then under nodeward."""

from datetime import timedelta

from peer import karpenter, story
from peer.facts import Facts, settled
from rig.aws.builders import Network
from rig.common import Json, eventually
from rig.fleet import Fleet, K
from rig.kinds import CLASS
from rig.nodeward import Nodeward

# The facts on which nodeward departs from Karpenter on purpose. The run must differ in these and no others.
DELIBERATE = {
    # A lasting failure is False with a reason of its own, where Karpenter stays Unknown.
    "class/alias-unpublished/AMIsReady",
    "class/alias-unpublished/ValidationSucceeded",
    "class/alias-unpublished/Ready",
    "class/role-missing/InstanceProfileReady",
    "class/role-missing/ValidationSucceeded",
    "class/role-missing/Ready",
    # A half-made profile is kept for the next attempt, not deleted and made again.
    "iam/role-missing",
    # An unknown name is PlacementGroupNotFound, not PlacementGroupResolutionFailed.
    "class/placement-none/PlacementGroupReady",
    # `tags: {}` is refused, where Karpenter selects every subnet in the account.
    "class/subnet-everything/subnets",
    "class/subnet-everything/SubnetsReady",
    "class/subnet-everything/ValidationSucceeded",
    "class/subnet-everything/Ready",
}


def play(fleet: Fleet, specs: dict[str, Json], cases: dict[str, story.Case], blocks: tuple[str, str]) -> Facts:
    for name, spec in specs.items():
        fleet.cluster.create(CLASS.new(name, spec=spec))
    launched = story.populate(fleet, cases)
    fleet.add_class("doomed")
    fleet.add_class("blocks", capacityReservationSelectorTerms=[{"id": block} for block in blocks])
    fleet.add_pool("blocks", "blocks", disruption=karpenter.NO_DISRUPTION)
    fleet.wait_ready("doomed")
    fleet.wait_ready("blocks")
    assert fleet.drifted() == {}

    ending = fleet.launch("blocks", name="ending", reservation=blocks[0])
    lasting = fleet.launch("blocks", name="lasting", reservation=blocks[1])
    misplaced = fleet.launch("placed", name="misplaced", labels={K + "placement-group-id": "pg-0123456789abcdef0"})
    story.edit(fleet, cases)
    fleet.cluster.delete(CLASS, "doomed")

    eventually(lambda: fleet.deleted(ending), "the ending block's claim to be deleted", timeout=180)
    eventually(lambda: not fleet.cluster.find(CLASS, "doomed"), "the class to be finalized")
    # nodeward judges a node that is newer than its own look at the placement group only after the next look.
    eventually(lambda: fleet.drift(misplaced), "the misplaced claim to drift", timeout=180)
    outcome = settled(fleet)
    assert fleet.drifted() == story.expected_drift(cases, launched) | {misplaced.name: "PlacementGroupDrift"}
    assert not fleet.deleted(lasting)
    return outcome


def test_both_make_the_same_of_the_same_fleet(fleet: Fleet, network: Network, nodeward: Nodeward) -> None:
    aws = fleet.aws
    changes = story.selector_specs(aws, network)
    specs = story.example_specs() | {name: fleet.class_manifest(**change)["spec"] for name, change in changes.items()}
    cases = story.drift_cases(aws, network)
    blocks = aws.add_capacity_block(timedelta(minutes=39)), aws.add_capacity_block(timedelta(days=2))
    seeded = aws.profiles()

    peer = karpenter.start(nodeward)
    theirs = play(fleet, specs, cases, blocks)
    peer.stop()

    fleet.cluster.wipe()
    aws.account.instances.clear()
    for name, profile in aws.profiles().items():
        if name not in seeded:
            if profile.role:
                aws.call("iam:RemoveRoleFromInstanceProfile", InstanceProfileName=name, RoleName=profile.role)
            aws.call("iam:DeleteInstanceProfile", InstanceProfileName=name)

    nodeward.start("manage", base={})
    ours = play(fleet, specs, cases, blocks)

    differing = {key for key in theirs.keys() | ours.keys() if theirs.get(key) != ours.get(key)}
    print(f"{len(fleet.cluster.items(CLASS))} classes, {len(theirs)} facts, {len(differing)} differ")
    for key in sorted(differing):
        print(f"{key}\n  Karpenter: {theirs.get(key)}\n  nodeward:  {ours.get(key)}")
    assert differing == DELIBERATE
