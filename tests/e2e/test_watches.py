"""nodeward watches what it needs, and polls only where a watch is denied."""

import os
import time
from collections import Counter
from collections.abc import Callable

from e2e.shipped import NAME
from e2e.test_rollout_install import drift_of, entries, mark
from e2e.webhooks import CRD_NAME, launch_in, start_outside
from rig.cluster import Cluster, Request
from rig.common import consistently, eventually
from rig.fleet import Fleet
from rig.kinds import CRD, Kind
from rig.nodeward import Nodeward
from rollouts.edits import edit_entries
from rollouts.release import Release
from rollouts.rollout import ROLLOUT, Rollout

# The long form of the check is 300.
REST_SECONDS = int(os.environ.get("NODEWARD_REST_SECONDS", "20"))
# Discovery is read once more, 10 seconds after a watch starts.
SETTLE_SECONDS = 12
WATCHED = {"noderollouts", "configmaps", "secrets", "mutatingwebhookconfigurations", "validatingwebhookconfigurations"}


def reads(cluster: Cluster) -> list[Request]:
    return [it for it in cluster.requests(NAME) if it.verb in ("get", "list") and it.resource != "leases"]


def reads_during(cluster: Cluster, wait: Callable[[], None]) -> list[Request]:
    """Goes by when a request arrived, since the API server logs it only after its answer."""
    began = time.time()
    wait()
    return [it for it in reads(cluster) if it.at >= began]


def start_with_everything_on(release: Release, fleet: Fleet, nodeward: Nodeward) -> None:
    often = {"interval": "1s"}
    release.install(
        {"admission": {"warnOnEdits": True}, "config": {"resolver": often, "drift": often, "history": often}}
    )
    release.start()
    Rollout(nodeward, "prod").create(pools=["web"], approval={"above": 0}, images={"classes": ["default"]})
    eventually(lambda: edit_entries(fleet.cluster), "edits to be checked")


def test_two_replicas_at_rest_read_nothing_but_leases(release: Release, fleet: Fleet, nodeward: Nodeward) -> None:
    cluster, resolver = fleet.cluster, nodeward.start("manage", name="resolver")
    fleet.aws.add_image("node-1")
    launch_in(fleet, "web", amiFamily="AL2023", amiSelectorTerms=[{"name": "node-*"}])
    resolver.stop()
    start_with_everything_on(release, fleet, nodeward)
    eventually(lambda: time.time() - reads(cluster)[-1].at > SETTLE_SECONDS, "the reads of the start to end", every=1)

    assert Counter(request.uri for request in reads_during(cluster, lambda: time.sleep(REST_SECONDS))) == {}
    assert {request.resource for request in cluster.requests(NAME) if request.verb == "watch"} >= WATCHED
    release.assert_no_failures()


def test_the_rbac_of_an_earlier_release_keeps_the_hold_and_the_missing_permission_is_named(
    release: Release, fleet: Fleet, nodeward: Nodeward
) -> None:
    cluster, resolver = fleet.cluster, nodeward.start("manage", name="resolver")
    (node,) = launch_in(fleet, "web")
    resolver.stop()
    start_with_everything_on(release, fleet, nodeward)
    assert mark(fleet, node) == "Unknown"
    release.stop()

    for kind, namespace in (("ClusterRole", ""), ("Role", NAME)):
        roles = Kind("rbac.authorization.k8s.io/v1", kind)
        for name in (NAME, f"{NAME}-rollouts", f"{NAME}-admission"):
            rules = [it for it in cluster.get(roles, name, namespace)["rules"] if it["resources"] != [CRD.plural]]
            for rule in (it for it in rules if it["resources"][0] in WATCHED):
                added = {"watch"} if rule["resources"] == [ROLLOUT.plural] else {"list", "watch"}
                rule["verbs"] = [verb for verb in rule["verbs"] if verb not in added]
            cluster.patch(roles, name, {"rules": rules}, namespace)
    release.start()

    for resource in (*WATCHED, CRD.plural):
        words = f"polling until RBAC allows nodeward to list and watch {resource}"
        eventually(lambda: any(words in replica.log() for replica in release.replicas), words)
    consistently(lambda: entries(cluster) and drift_of(fleet.claim(node)) == "Unknown", seconds=3)
    rollout = Rollout(nodeward, "prod")
    rollout.wait_status(phase="AwaitingApproval", held=1)
    rollout.run("approve")
    eventually(lambda: drift_of(fleet.claim(node)) == "True" or rollout.status()["released"], "the node's release")


def test_a_crd_that_is_installed_later_is_noticed_without_polling(port: int, fleet: Fleet, nodeward: Nodeward) -> None:
    cluster = fleet.cluster
    crd = cluster.get(CRD, CRD_NAME)
    cluster.delete(CRD, CRD_NAME)
    eventually(lambda: not cluster.find(CRD, CRD_NAME), "the CRD to go")
    controller = start_outside(nodeward, port)
    launch_in(fleet, "web")
    # nodeward relies on a watch only after a live read has agreed with it, so the next pass still reads.
    eventually(lambda: any(it.verb == "watch" and it.name == CRD_NAME for it in cluster.requests(NAME)), "its watch")
    controller.wait_passes("rollout", 3)
    at_rest = reads_during(cluster, lambda: controller.wait_passes("rollout", 5))
    assert [request for request in at_rest if "noderollouts" in request.uri] == []

    cluster.create(CRD.new(CRD_NAME, spec=crd["spec"]))
    eventually(lambda: cluster.items(ROLLOUT) == [], "the CRD to be served")
    Rollout(nodeward, "late").create(pools=["web"])
