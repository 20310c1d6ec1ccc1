"""A watch or a job that stops after a good start. `alerts_test.yaml` takes these metrics on to their alerts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event
from unittest.mock import patch

from e2e.relay import relayed
from rig.cluster import Cluster
from rig.common import Json, eventually
from rig.fleet import Fleet
from rig.kinds import CLAIM, CLASS, POOL, Kind
from rig.nodeward import Controller, Nodeward

RBAC = "rbac.authorization.k8s.io/v1"
ROLE, BINDING = Kind(RBAC, "ClusterRole"), Kind(RBAC, "ClusterRoleBinding")
ALONE: Json = {"leader_election": {"enabled": False}}


@contextmanager
def hanging(cluster: Cluster, flowing: Event) -> Iterator[Path]:
    """The kubeconfig of a read-only relay. While `flowing` is clear, watches of claims stay open and say nothing."""

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            may_hang = "/nodeclaims?" in self.path and "watch=true" in self.path
            with suppress(OSError), cluster.servers.admin.get(cluster.servers.url + self.path, stream=True) as answer:
                self.send_response_only(answer.status_code)
                self.end_headers()
                for chunk in answer.iter_content(None):
                    if may_hang:
                        flowing.wait()
                    self.wfile.write(chunk)
            if may_hang:
                flowing.wait()

    with relayed(cluster, Relay) as kubeconfig:
        try:
            yield kubeconfig
        finally:
            flowing.set()


def reader_rules(*verbs: str) -> Json:
    return {"rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", *verbs]}]}


def verdicts(controller: Controller) -> tuple[float | None, ...]:
    return tuple(controller.metric("nodeward_claims", verdict=verdict) for verdict in ("current", "unknown"))


def silence(controller: Controller, kind: Kind) -> float:
    return controller.metric("nodeward_watch_silence_seconds", kind=kind.name) or 0


def test_a_watch_that_is_denied_or_hangs_fails_readiness_until_it_works(fleet: Fleet, nodeward: Nodeward) -> None:
    """One test, because each case takes two minutes."""
    cluster, flowing = fleet.cluster, Event()
    flowing.set()
    fleet.add_class()
    fleet.add_pool()
    sound = nodeward.start("manage", ALONE)
    fleet.wait_ready()
    fleet.launch()
    cluster.create(ROLE.new("reader", **reader_rules("watch")))
    subject = {"kind": "ServiceAccount", "name": "denied", "namespace": "readers"}
    cluster.create(BINDING.new("reader", subjects=[subject], roleRef={"kind": ROLE.name, "name": "reader"}))

    with hanging(cluster, flowing) as through_relay:
        stricken = [
            nodeward.start("observe", ALONE, base={}, name=name, kubeconfig=kubeconfig)
            for name, kubeconfig in {"denied": cluster.kubeconfig("denied", "readers"), "hung": through_relay}.items()
        ]
        eventually(lambda: [verdicts(controller) for controller in stricken] == [(1, 0)] * 2, "the claim to be judged")

        flowing.clear()
        cluster.patch(ROLE, "reader", reader_rules())
        # An open watch outlives its permission.
        cluster.stop_api_server()
        cluster.start_api_server()
        fleet.launch()

        for controller in stricken:
            controller.wait_until(lambda: controller.probe("/readyz") == 503, f"{controller.name} to be unready", 240)
            # Where every watch is denied, the kind whose last sign of life came first makes it unready.
            assert max(silence(controller, kind) for kind in (CLASS, POOL, CLAIM)) >= 120
            controller.wait_until(lambda: silence(controller, CLAIM) >= 120, "the watch of claims to be silent", 60)
            probes = controller.probe("/readyz"), controller.probe("/healthz")
            assert (verdicts(controller), probes) == ((0, 1), (503, 200))
        assert (verdicts(sound), sound.probe("/readyz")) == ((2, 0), 200)

        flowing.set()
        cluster.patch(ROLE, "reader", reader_rules("watch"))
        for controller in stricken:
            controller.wait_ready()
            controller.wait_until(lambda: verdicts(controller) == (2, 0), f"{controller.name} to catch up")


def test_a_job_that_fails_is_overdue_at_once_whatever_its_interval(fleet: Fleet, nodeward: Nodeward) -> None:
    fleet.add_class()
    daily = {job: {"interval": "24h"} for job in ("resolver", "collector", "drift", "reaper")}
    with fleet.aws.deny("iam:ListInstanceProfiles"):
        controller = nodeward.start("manage", daily)

        def overdue() -> dict[str, float | None]:
            return {job: controller.metric("nodeward_actor_overdue_seconds", actor=job) for job in daily}

        eventually(lambda: (overdue()["collector"] or 0) >= 5, "the collector to be overdue")
        eventually(lambda: [job for job, seconds in overdue().items() if seconds != 0] == ["collector"], "it alone")


def test_a_pass_that_does_not_end_is_overdue_until_it_does(fleet: Fleet, nodeward: Nodeward) -> None:
    fleet.add_class()
    controller = nodeward.start("manage", ALONE | {"resolver": {"interval": "24h"}})
    fleet.wait_ready()

    def overdue() -> float | None:
        return controller.metric("nodeward_actor_overdue_seconds", actor="resolver")

    eventually(lambda: overdue() == 0, "the first passes to end")
    failed = controller.metric("nodeward_actor_passes_total", actor="resolver", result="failed")
    answering, serve = Event(), fleet.aws.serve
    with patch.object(fleet.aws, "serve", lambda *request: answering.wait(60) and serve(*request)):
        fleet.edit_class(subnetSelectorTerms=[{"tags": {"never": "asked for"}}])
        eventually(lambda: (overdue() or 0) >= 3, "the resolver to be overdue")
        assert controller.metric("nodeward_actor_passes_total", actor="resolver", result="failed") == failed
        answering.set()
    eventually(lambda: overdue() == 0, "the pass to end")
