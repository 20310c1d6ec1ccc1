"""A role or an instance profile that nobody made."""

import json
from pathlib import Path

import pytest

from e2e.reports import CLEAN, FOUND, plan, report
from rig.common import Json, eventually
from rig.fleet import Fleet
from rig.nodeward import Nodeward

NAMED: Json = {"role": None, "instanceProfile": "static-z"}


@pytest.fixture
def ready(fleet: Fleet, nodeward: Nodeward) -> Fleet:
    """Its classes' status says Ready, though IAM lacks the profile that one of them names."""
    fleet.add_class()
    fleet.add_class("named", **NAMED)
    controller = nodeward.start("manage", name="first")
    fleet.wait_ready()
    fleet.wait_ready("named")
    controller.stop()
    return fleet


def findings(audited: Json) -> list[tuple[str, str]]:
    return [(found["resource"], found["detail"]) for found in audited["findings"] if found["id"] == "unready-class"]


def test_a_profile_that_nobody_made(ready: Fleet, nodeward: Nodeward) -> None:
    manifest = ready.class_manifest("named", **NAMED)
    assert findings(report(nodeward, "audit")[1]) == [
        ("EC2NodeClass/named", "IAM has no instance profile named static-z")
    ]
    code, planned = plan(nodeward, manifest)
    [found] = planned["findings"]
    assert (code, found["id"], found["resource"]) == (FOUND, "missing-instance-profile", "EC2NodeClass/named")
    assert "static-z" in found["message"]

    ready.aws.add_profile("static-z")
    for code, said in (report(nodeward, "audit"), plan(nodeward, manifest)):
        assert code == CLEAN and "static-z" not in json.dumps(said)


def test_a_misspelt_role_shows_in_a_plan_live_and_from_a_snapshot(
    ready: Fleet, nodeward: Nodeward, tmp_path: Path
) -> None:
    manifest, snapshot = ready.class_manifest(role="KarpenterNodeRole-dmeo"), tmp_path / "snapshot.json"
    assert nodeward.command("snapshot", "-f", "-", "-o", snapshot, stdin=json.dumps(manifest)).returncode == 0
    for code, planned in (plan(nodeward, manifest), plan(nodeward, manifest, "--snapshot", snapshot)):
        assert (code, [found["id"] for found in planned["findings"]]) == (FOUND, ["missing-role"])
    assert len(findings(report(nodeward, "audit", "--snapshot", snapshot)[1])) == 1

    # The first release saved no such answers.
    snapshot.write_text(json.dumps(json.loads(snapshot.read_text()) | {"identities": []}))
    code, planned = plan(nodeward, manifest, "--snapshot", snapshot)
    assert code == CLEAN and "iam:GetRole is not in the snapshot" in planned["notChecked"][0]
    assert report(nodeward, "audit", "--snapshot", snapshot)[0] == CLEAN


def test_what_iam_will_not_tell_is_not_checked_and_changes_no_exit_code(ready: Fleet, nodeward: Nodeward) -> None:
    ready.aws.deny("iam:GetRole")
    ready.aws.deny("iam:GetInstanceProfile", match="static-z")
    code, audited = report(nodeward, "audit")
    assert code == CLEAN and [note.startswith("Not checked") for note in audited["notes"]] == [True, True]
    code, planned = plan(nodeward, ready.class_manifest(role="misspelt"))
    assert (code, planned["notChecked"]) == (CLEAN, ["whether IAM has the role named misspelt: iam:GetRole was denied"])

    controller = nodeward.start("manage")
    eventually(lambda: controller.metric("nodeward_class_identity", state="not_checked") == 2, "both to be unchecked")
    eventually(lambda: controller.metric("nodeward_classes", state="ready") == 2, "both to be ready")

    before = len(ready.aws.calls("cli", "iam:*"))
    code, planned = plan(nodeward, ready.class_manifest(role="misspelt"), env={"ISOLATED_VPC": "true"})
    assert code == CLEAN and "isolated_vpc" in planned["notChecked"][0]
    assert len(ready.aws.calls("cli", "iam:*")) == before


def test_an_observer_shows_it_in_the_metrics_and_its_recording(
    ready: Fleet, nodeward: Nodeward, tmp_path: Path
) -> None:
    ready.add_class("misspelt", role="nobody")
    recording = tmp_path / "recording.yaml"
    controller = nodeward.start("observe", args=["--record", recording])

    def missing(name: str) -> float | None:
        return controller.metric("nodeward_class_identity", class_=name, state="missing")

    eventually(lambda: missing("named") and missing("misspelt"), "both to be missing")
    eventually(lambda: controller.metric("nodeward_classes") == 3, "a pass over each class")
    assert not missing("default") and controller.metric("nodeward_classes", state="not_ready") == 2
    ready.aws.add_role("nobody")
    eventually(lambda: not missing("misspelt"), "the role to be found")
    controller.stop()

    told = [line for line in nodeward.command("replay", recording).stdout.splitlines() if "IdentityNotFound" in line]
    assert len(told) == 2 and not any(" default:" in line for line in told), told
