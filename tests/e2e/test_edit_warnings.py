"""What kubectl prints for an edit or a deletion."""

import json
import re
import shlex
import signal
import subprocess
import time
from dataclasses import replace

from e2e.shipped import run_tool, succeeded
from e2e.webhooks import CRD_NAME, launch_in, start_outside
from rig.common import Json, consistently, eventually, free_port
from rig.fleet import Fleet
from rig.kinds import CLAIM, CLASS, CRD, POOL
from rig.nodeward import Nodeward
from rollouts.edits import EDIT_WEBHOOKS, REVIEWS, edit_entries, warning_for
from rollouts.release import WEBHOOKS, Release
from rollouts.rollout import Rollout


class Kubectl:
    def __init__(self, nodeward: Nodeward) -> None:
        kubeconfig = nodeward.cluster.kubeconfig("kubectl")
        self._env = {"HOME": str(nodeward.folder), "KUBECONFIG": str(kubeconfig), "PATH": "/usr/bin:/bin"}

    def run(self, command: str, manifest: Json | None = None) -> subprocess.CompletedProcess[str]:
        args = shlex.split(command) + (["--filename", "-"] if manifest else [])
        return run_tool("kubectl", *args, stdin=json.dumps(manifest), env=self._env)

    def wait_for_output(
        self, words: str, command: str, manifest: Json | None = None
    ) -> subprocess.CompletedProcess[str]:
        """For dry runs, which can be tried again while a replica catches up."""

        def printed() -> subprocess.CompletedProcess[str]:
            ran = self.run(command, manifest)
            assert words in ran.stderr, ran.stderr
            return ran

        return eventually(printed, words)


def test_the_chart_warns_without_rollouts_and_never_stands_in_the_way(
    release: Release, fleet: Fleet, nodeward: Nodeward
) -> None:
    cluster, kubectl, resolver = fleet.cluster, Kubectl(nodeward), nodeward.start("manage", name="resolver")
    launch_in(fleet, "web", "web", "batch")
    resolver.stop()
    release.install({"rollout": {"enabled": False}, "admission": {"warnOnEdits": True}})
    release.start()
    assert not cluster.find(CRD, CRD_NAME) and cluster.items(WEBHOOKS) == []

    retagged = fleet.class_manifest(tags={"team\x1b[2J": "b"}, userData="password")
    warning = "EC2NodeClass/default: this drifts 3 of 3 nodes: spec.tags.team\\u{1b}[2J, spec.userData\n"
    for command in ("apply --dry-run=server", "apply --server-side --dry-run=server", "diff"):
        assert "password" not in kubectl.wait_for_output(f"Warning: {warning}", command, retagged).stderr
    narrowed = fleet.class_manifest(subnetSelectorTerms=[{"id": "subnet-0123456789abcdef0"}])
    kubectl.wait_for_output("this may drift up to 3 of 3 nodes", "apply --dry-run=server", narrowed)
    kubectl.wait_for_output("NodePool/web: this deletes 2 of 2 nodes", "delete nodepool web --dry-run=server")
    kubectl.wait_for_output("this leaves 2 pools with 3 nodes", "delete ec2nodeclass default --dry-run=server")
    assert warning_for(cluster, fleet.pool_manifest("web", weight=5)) == ""

    def reviews() -> float:
        return sum(replica.metric(REVIEWS) or 0 for replica in release.replicas)

    # What Karpenter writes: status, hashes and finalizers.
    asked = reviews()
    cluster.patch_status(POOL, "web", {"nodes": 2})
    cluster.patch_status(CLASS, "default", {"instanceProfile": "another"})
    for kind, name in ((POOL, "web"), (CLASS, "default")):
        cluster.patch(kind, name, {"metadata": {"annotations": {"a": "b"}, "finalizers": ["example.com/a"]}})
    assert reviews() == asked > 0
    release.assert_no_failures()

    def seconds_to_pass() -> float:
        began = time.monotonic()
        assert warning_for(cluster, retagged) == ""
        return time.monotonic() - began

    # The stand-in for kube-proxy would wait for a frozen pod's probe.
    pods = cluster.servers.services.pods
    pods[:] = [replace(pod, is_ready=lambda: True) for pod in pods[-2:]]
    for replica in release.replicas:
        replica.child.send_signal(signal.SIGSTOP)
    assert 0.9 < min(seconds_to_pass() for _ in range(3)) < 2
    release.kill()
    assert min(seconds_to_pass() for _ in range(3)) < 2
    pods.clear()
    succeeded(kubectl.run("apply", retagged))
    assert fleet.node_class()["spec"]["userData"] == "password"
    release.uninstall()
    assert cluster.items(EDIT_WEBHOOKS) == []


def test_a_standby_refuses_above_a_limit_until_the_annotation_is_given(
    port: int, fleet: Fleet, nodeward: Nodeward
) -> None:
    cluster, kubectl = fleet.cluster, Kubectl(nodeward)
    start_outside(nodeward, free_port(), "leader")
    standby = start_outside(nodeward, port, "standby")
    launch_in(fleet, "web", "web", "other", "other", "other")
    rollout = Rollout(nodeward, "guarded")
    rollout.create(pools=["web"])
    assert edit_entries(cluster) == []
    assert [request for request in cluster.requests("standby") if request.resource == CLAIM.plural] == []

    rollout.edit(edits={"denyAbove": 1})
    retagged = fleet.class_manifest(tags={"team": "b"})
    refusal = "drifts 5 of 5 nodes: spec.tags.team. NodeRollout/guarded has 2 of them in its pools"
    refused = kubectl.wait_for_output(refusal, "apply --dry-run=server", retagged)
    assert refused.returncode == 1 and standby.metric(REVIEWS, result="refused")
    succeeded(kubectl.run("delete nodepool other --dry-run=server"))
    succeeded(kubectl.run("delete nodepool web --cascade=orphan --dry-run=server"))

    def run_suggested_annotate(refused: subprocess.CompletedProcess[str]) -> None:
        (advice,) = re.findall(r"kubectl (annotate .*)", refused.stderr)
        succeeded(kubectl.run(advice))

    run_suggested_annotate(refused)
    kubectl.wait_for_output("denied the request", "apply --dry-run=server", fleet.class_manifest(tags={"team": "c"}))
    succeeded(kubectl.run("apply", retagged))
    run_suggested_annotate(kubectl.wait_for_output("To allow this deletion", "delete nodepool web --dry-run=server"))
    succeeded(kubectl.run("delete nodepool web --dry-run=server"))

    written, at_rest = edit_entries(cluster), len(cluster.writes("leader"))
    consistently(lambda: all("validating" not in write.resource for write in cluster.writes("leader")[at_rest:]))
    rollout.edit(edits=None)
    eventually(lambda: edit_entries(cluster) == [], "the entry to go with the last limit")
    rollout.edit(edits={"denyAbove": 1})
    eventually(lambda: edit_entries(cluster) == written, "the entry to come back")
    assert "Edits are no longer checked" in succeeded(nodeward.command("rollout", "release-all"))
    consistently(lambda: edit_entries(cluster) == [])
