"""This binary on a real API server that holds what release b73a497 stored. `tests/stored` checks the decisions."""

import base64
import json
import ssl
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import pytest
from prometheus_client.parser import text_string_to_metric_families

from e2e.reports import FOUND, report
from e2e.shipped import CONFIG_MAP, NAME
from e2e.webhooks import SECRET
from rig.cluster import RIG_NAMESPACE, ApiError, Cluster
from rig.common import ROOT, Json, consistently, eventually, merged, now
from rig.fleet import HASH, Fleet, condition, joined_node
from rig.kinds import CLAIM, CLASS, POOL, Kind
from rig.nodeward import Controller, Nodeward
from rollouts.edits import warning_for
from rollouts.rollout import ROLLOUT, Rollout

STORED = ROOT / "tests/stored/b73a497"
LEDGER = (CONFIG_MAP, "nodeward-rollouts", RIG_NAMESPACE)
CERTIFICATES = (SECRET, "nodeward-admission", RIG_NAMESPACE)
# The classes were hashed with this.
CA_BUNDLE = "ZXhhbXBsZQo="
# A field that only a later release knows.
LATER = "fromALaterRelease"
# The keys of these are names, not fields.
MAPS = {"pools", "classes", "releases", "variants", "atRest"}
# Dashboards and alerts select on the values of these labels. The other labels hold names.
FIXED_LABELS = {"actor", "kind", "mode", "phase", "result", "verdict", "webhook", "state"}
# One value for the whole run, so that files read on either side of midnight agree.
YESTERDAY = f"{now() - timedelta(days=1):%Y-%m-%d}"


def stored(name: str) -> Any:
    return json.loads((STORED / name).read_text())


def as_of_yesterday(name: str) -> Any:
    """History is kept for only two weeks."""
    return json.loads((STORED / name).read_text().replace("2027-01-02", YESTERDAY))


def kind_of(item: Json) -> Kind:
    return Kind(item["apiVersion"], item["kind"])


def create_again(cluster: Cluster, item: Json) -> None:
    cluster.create(merged(item, {"metadata": {"resourceVersion": None, "uid": None}}))


@pytest.fixture
def restored(cluster: Cluster, port: int) -> None:
    """The cluster as b73a497 left it, without the history and the certificate, which expire. The webhooks lead to `port`."""
    for kind in (CLASS, POOL, CLAIM, ROLLOUT):
        file = "nodeclasses" if kind == CLASS else kind.plural
        cluster.restore(kind, stored(f"cluster/{file}.json"))
    cluster.add_namespace(RIG_NAMESPACE)
    for item in [stored("cluster/ledger.json"), *stored("cluster/past-specs.json")]:
        create_again(cluster, item)
    for configuration in stored("cluster/webhook-configurations.json"):
        old_url = configuration["metadata"]["annotations"]["nodeward.io/url"]
        entries = json.dumps(configuration["webhooks"]).replace(old_url, f"https://127.0.0.1:{port}")
        cluster.patch(kind_of(configuration), NAME, {"webhooks": json.loads(entries)})


def start(nodeward: Nodeward, port: int, mode: str = "off") -> Controller:
    # A held image that the account lacks would count as deregistered.
    for read in stored("cluster/reads.json"):
        for image in read.get("cloud", {}).get("images", []):
            nodeward.aws.add_image(
                image["name"], image_id=image["id"], created=datetime.fromisoformat(image["created"])
            )
    config = {
        "cluster_ca_bundle": CA_BUNDLE,
        "rollout": {"mode": "manage", "interval": "1s"},
        "history": {"interval": "1s"},
        "admission": {"port": port, "linger": "1s", "warn_on_edits": True},
    }
    return nodeward.start(mode, config)


def objects_in(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Json]]:
    """Each JSON object that has fields, with its path."""
    if isinstance(value, dict) and not (path and path[-1] in MAPS):
        yield "/".join(path), value
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in list(children):
        yield from objects_in(child, (*path, str(key)))


def with_later_fields(value: Json) -> Json:
    for _, item in objects_in(value):
        item[LATER] = "kept"
    return value


def later_fields(value: Json) -> dict[str, str | None]:
    return {path: item.get(LATER) for path, item in objects_in(value)}


def ledger(cluster: Cluster) -> Json:
    return dict(json.loads(cluster.get(*LEDGER)["data"]["ledger.json"]))


def certificates(cluster: Cluster) -> Json:
    return dict(json.loads(base64.b64decode(cluster.get(*CERTIFICATES)["data"]["certificates.json"])))


def patch_secret(cluster: Cluster, data: dict[str, Json]) -> None:
    encoded = {key: base64.b64encode(json.dumps(value).encode()).decode() for key, value in data.items()}
    cluster.patch(SECRET, "nodeward-admission", {"data": encoded}, RIG_NAMESPACE)


@pytest.mark.usefixtures("restored")
def test_the_commands_find_the_stored_rollouts_history_and_past_specs(cluster: Cluster, nodeward: Nodeward) -> None:
    code, status = report(nodeward, "rollout", "status")
    expected = stored("reports/rollout-status.json")
    assert (code, status["orphans"]) == (FOUND, expected["orphans"])
    for old, new in zip(expected["rollouts"], status["rollouts"], strict=True):
        assert old.items() <= new.items()

    lease, (first, last) = as_of_yesterday("cluster/lease.json"), as_of_yesterday("cluster/history-pages.json")
    create_again(cluster, lease)
    create_again(cluster, first)
    # Without the last page, only the Lease's annotation covers this time.
    quiet = json.loads(lease["metadata"]["annotations"]["nodeward.io/quiet"])
    *_, before, after = report(nodeward, "history", "--since", "3d")[1]["gaps"]
    assert (before["to"][:19], after["from"][:19]) == (quiet["from"][:19], quiet["to"][:19])

    create_again(cluster, last)
    history = report(nodeward, "history", "--since", "3d")[1]
    for old, new in zip(as_of_yesterday("reports/history.json")["nodes"], history["nodes"], strict=True):
        assert old.items() <= new.items()

    notes = report(nodeward, "explain", "adopted-00013", "--ca-bundle", CA_BUNDLE)[1]["notes"]
    assert any("spec.tags.team: (unset) -> a" in note and "example.com/team: (unset) -> a" in note for note in notes)


@pytest.mark.usefixtures("restored")
def test_a_save_of_the_ledger_keeps_every_unknown_field(cluster: Cluster, nodeward: Nodeward, port: int) -> None:
    for claim in stored("cluster/nodeclaims.json"):
        status = claim["status"]
        cluster.create(joined_node(status["nodeName"], status["providerID"], claim["metadata"]["labels"]))
    before = with_later_fields(ledger(cluster))
    others = {"metadata": {"annotations": {"example.com/note": "kept"}}, "data": {"later.json": "{}"}}
    cluster.patch(*LEDGER[:2], merged(others, {"data": {"ledger.json": json.dumps(before)}}), RIG_NAMESPACE)
    controller = start(nodeward, port)

    Rollout(nodeward, "guarded").run("pause")
    eventually(lambda: ledger(cluster)["pools"]["guarded"]["paused"], "the pause to be saved", 30)
    # This release adds records of its own, which must not get a copy of the field.
    assert {path: kept for path, kept in later_fields(ledger(cluster)).items() if kept} == later_fields(before)
    saved = cluster.get(*LEDGER)
    assert merged(saved, others) == saved

    phases = {item["metadata"]["name"]: item["status"]["phase"] for item in stored("cluster/noderollouts.json")}
    Rollout(nodeward, "guarded").wait_status(phase="Paused")
    shown = {item["metadata"]["name"]: item["status"]["phase"] for item in cluster.items(ROLLOUT)}
    assert shown == phases | {"guarded": "Paused"}

    # The API server prunes an unknown field from a status, so one that is copied there is written in every pass.
    def writes_nothing_to_the_halted_rollout() -> bool:
        earlier = len(cluster.writes(NAME))
        controller.wait_passes("rollout")
        return all(
            (write.resource, write.name) != ("noderollouts/status", "halted")
            for write in cluster.writes(NAME)[earlier:]
        )

    eventually(writes_nothing_to_the_halted_rollout, timeout=20)


@pytest.mark.usefixtures("restored")
def test_the_stored_certificate_is_served_and_a_renewal_keeps_the_rest_of_the_secret(
    cluster: Cluster, nodeward: Nodeward, port: int
) -> None:
    """The stored key is a throwaway that was made for this test. It has never protected anything."""
    create_again(cluster, stored("cluster/secret.json"))
    before = with_later_fields(certificates(cluster))
    (old,) = before["issued"]
    # So that the test does not depend on today's date.
    old |= {"renewAt": "2999-01-01T00:00:00Z", "expires": "2999-01-01T00:00:00Z"}
    patch_secret(cluster, {"certificates.json": before, "later.json": {}})
    start(nodeward, port)
    assert ssl.get_server_certificate(("127.0.0.1", port)).split() == old["certificate"].split()
    assert certificates(cluster) == before

    old["renewAt"] = "2000-01-01T00:00:00Z"
    patch_secret(cluster, {"certificates.json": before})
    eventually(lambda: len(certificates(cluster)["issued"]) == 2, "a renewal")
    after = certificates(cluster)
    assert after == before | {"issued": [after["issued"][0], old]}
    assert after["issued"][0].keys() >= old.keys() - {LATER}
    assert "later.json" in cluster.get(*CERTIFICATES)["data"]


@pytest.mark.usefixtures("restored")
def test_the_stored_allow_and_released_all_annotations_still_count(
    cluster: Cluster, nodeward: Nodeward, port: int
) -> None:
    start(nodeward, port)

    def is_refused(tag: str) -> bool:
        try:
            warning_for(cluster, merged(cluster.get(CLASS, "guarded"), {"spec": {"tags": {"team": tag}}}))
        except ApiError as error:
            assert "nodeward.io/allow=" in str(error)
            return True
        return False

    eventually(lambda: is_refused("another"), "an edit that is not allowed to be refused")
    assert not is_refused("allowed")
    cluster.send("DELETE", POOL.path("guarded") + "?dryRun=All")
    cluster.patch(POOL, "guarded", {"metadata": {"annotations": {"nodeward.io/allow": None}}})
    with pytest.raises(ApiError, match="nodeward.io/allow=delete-"):
        consistently(lambda: cluster.send("DELETE", POOL.path("guarded") + "?dryRun=All"), seconds=10)

    for configuration in stored("webhook-configurations-released-all.json"):
        annotations = configuration["metadata"]["annotations"]
        released = {"nodeward.io/released-all": annotations["nodeward.io/released-all"]}
        cluster.patch(kind_of(configuration), NAME, {"metadata": {"annotations": released}})
    eventually(lambda: (condition(cluster.get(ROLLOUT, "halted"), "Ready") or {})["reason"] == "ReleasedAll")


def series(page: str) -> set[tuple[str, str, tuple[str, ...]]]:
    """The name, type and labels of each series."""
    return {
        (
            sample.name,
            family.type,
            tuple(f"{k}={v}" if k in FIXED_LABELS else k for k, v in sorted(sample.labels.items())),
        )
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


@pytest.mark.usefixtures("restored")
def test_every_metric_is_still_served_with_its_type_and_labels(fleet: Fleet, nodeward: Nodeward, port: int) -> None:
    # Some metrics exist only with a hash mismatch, a class that resolves, a missing role or a capacity block.
    fleet.cluster.patch(CLASS, "adopted", {"metadata": {"annotations": {HASH: "1"}}})
    fleet.add_class()
    fleet.add_class("no-role", role="missing")
    fleet.add_pool("block", "guarded")
    fleet.launch("block", reservation=fleet.aws.add_capacity_block(timedelta(days=2)))
    controller = start(nodeward, port, "observe")

    expected = series((STORED / "metrics.txt").read_text())

    def has_them_all() -> bool:
        assert expected - series(controller.metrics()) == set()
        return True

    eventually(has_them_all, "every stored series", timeout=30, every=1)
