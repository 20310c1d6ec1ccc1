"""Accidents to the install that must free no held node, and must not keep new pods from starting."""

import pytest

from e2e.shipped import CHART, NAME
from e2e.test_rollout_install import drift_of, entries, hold, mark, may
from e2e.webhooks import SECRET, launch_in
from rig.common import eventually
from rig.fleet import Fleet, Launched
from rig.nodeward import Nodeward
from rollouts.release import Release
from rollouts.rollout import Rollout

STRICT = {"enabled": True, "pools": ["web"], "secretName": "tls", "caBundle": "Y2E="}


@pytest.fixture
def held(release: Release, fleet: Fleet, nodeward: Nodeward) -> Launched:
    """A node whose drift awaits approval. The revision of the chart before this one only observes."""
    resolver = nodeward.start("manage", name="resolver")
    (node,) = launch_in(fleet, "web")
    resolver.stop()
    release.install({"rollout": {"mode": "observe"}})
    release.install()
    release.start()
    hold(nodeward, "web")
    assert mark(fleet, node) == "Unknown"
    Rollout(nodeward, "held").wait_status(phase="AwaitingApproval", held=1)
    return node


def test_a_helm_rollback_to_observe_frees_nothing_until_a_resume(
    held: Launched, release: Release, fleet: Fleet, nodeward: Nodeward
) -> None:
    rollout = Rollout(nodeward, "held")
    release.stop()
    release.helm.roll_back()
    release.start()

    (event,) = eventually(lambda: rollout.events("HeldWhileObserving"), "the Event")
    assert "the drift of web stays held" in event["message"]
    assert drift_of(fleet.claim(held)) == mark(fleet, held) == "Unknown"
    assert "1 pool held" in rollout.run("status", expect=2)

    assert "web" in rollout.run("resume")
    eventually(lambda: not entries(fleet.cluster) and drift_of(fleet.claim(held)) == "True", "the node to be freed")
    release.assert_no_failures()


def test_a_deleted_secret_is_made_again_and_a_switch_to_the_strict_form_is_refused_while_a_node_is_held(
    held: Launched, release: Release, fleet: Fleet
) -> None:
    cluster = fleet.cluster
    release.stop()
    cluster.delete(SECRET, "nodeward-admission", NAME)
    release.start()
    assert cluster.get(SECRET, "nodeward-admission", NAME)["data"]
    assert not may(cluster, "create", SECRET) and not may(cluster, "create", SECRET, "another")
    release.install()

    refused = release.helm.run("upgrade", NAME, CHART, values={"rollout": {"enabled": True, "strict": STRICT}})
    assert refused.returncode != 0 and "The NodeRollout held holds drifted nodes" in refused.stderr
    assert may(cluster, "patch", SECRET, "nodeward-admission") and drift_of(fleet.claim(held)) == "Unknown"


def test_the_strict_form_keeps_the_gate_and_the_hold_on_images_in_observe(release: Release) -> None:
    strict = STRICT | {"imageClasses": ["default"], "crowdedPools": ["web"]}
    rendered = release.helm.render({"rollout": {"enabled": True, "mode": "observe", "strict": strict}})
    (gate,) = [item for item in rendered if item["kind"] == "MutatingWebhookConfiguration"]
    assert [entry["name"] for entry in gate["webhooks"]] == ["drift.nodeward.io", "images.nodeward.io"]
