"""The story in both modes, with the chart's token, config and arguments, and under the shipped IAM policy."""

from collections.abc import Iterator
from contextlib import contextmanager

from e2e.shipped import NAME, Helm, assert_no_failures, deploy
from e2e.signals import frozen
from e2e.story import Sign, Story
from rig.aws.builders import Network
from rig.common import eventually
from rig.fleet import Fleet
from rig.nodeward import Nodeward


def test_a_managing_install_does_every_job(fleet: Fleet, network: Network, helm: Helm, nodeward: Nodeward) -> None:
    manager = deploy(helm, nodeward, "manage")

    Story(fleet, network, manager).play()

    assert_no_failures(nodeward, manager)


def test_an_observing_install_changes_nothing(fleet: Fleet, network: Network, helm: Helm, nodeward: Nodeward) -> None:
    """Another process moves the story on. It is frozen at each change, so the observer meets all the work undone."""
    observer = deploy(helm, nodeward, "observe")
    other = nodeward.start("manage", {"leader_election": {"enabled": False}}, name="other")

    @contextmanager
    def observed_first(sign: Sign | None) -> Iterator[None]:
        with frozen(other):
            yield
            if sign:
                eventually(lambda: sign(observer), f"the observer to show that it {sign.__name__}")
            else:
                observer.wait_passes("resolver")

    Story(fleet, network, other, observed_first).play()

    assert_no_failures(nodeward, observer)
    assert fleet.aws.writes(NAME) == []
    assert {write.resource for write in fleet.cluster.writes(NAME)} == {"events", "controllerrevisions"}
