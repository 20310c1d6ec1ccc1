"""`run --record` writes a scenario, and `replay` reaches the same decisions from it."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from e2e.signals import frozen
from e2e.story import Sign, Story
from rig.aws.builders import DISCOVERY, Aws, Network
from rig.cluster import Cluster
from rig.common import eventually
from rig.fleet import HASH, Fleet, condition
from rig.kinds import CLASS, POOL
from rig.nodeward import Nodeward

RECORDED = "recorded: "
# The recorder takes reads that begin within 0.2 s as one batch.
PAST_ONE_BATCH = 0.25
SECRET = "join-token-8f14e45fceea167a"


def recorded_writes(file: Path) -> list[str]:
    steps = [json.loads(line[2:]) for line in file.read_text().splitlines() if line.startswith("- ")]
    return [step["say"].removeprefix(RECORDED) for step in steps if step.get("say", "").startswith(RECORDED)]


def replay(nodeward: Nodeward, file: Path) -> str:
    result = nodeward.command("replay", file)
    assert result.returncode == 0, result.stderr
    print(result.stdout)
    return result.stdout


def writes_in(transcript: str) -> list[str]:
    return re.findall(r"^\S+  write +(.*)$", transcript, re.MULTILINE)


def by_target(writes: list[str]) -> dict[str, list[str]]:
    """The order of writes to different things is no decision: the actors run side by side."""
    grouped = defaultdict(list)
    for write in writes:
        grouped[write.split()[1]].append(write)
    return dict(grouped)


def test_the_story_replays_to_the_same_decisions(
    fleet: Fleet, network: Network, aws: Aws, cluster: Cluster, nodeward: Nodeward, tmp_path: Path
) -> None:
    file = tmp_path / "story.yaml"
    controller = nodeward.start("manage", args=["--record", file])

    @contextmanager
    def at_a_quiet_moment(_: Sign | None) -> Iterator[None]:
        """A replay has no races: no edit may overtake a status write, and no change fall inside one batch of reads."""
        node_class = cluster.find(CLASS, "default")
        if node_class and "deletionTimestamp" not in node_class["metadata"]:
            fleet.wait_ready()
        with frozen(controller):
            time.sleep(PAST_ONE_BATCH)
            yield

    Story(fleet, network, controller, at_a_quiet_moment).play()
    assert controller.stop() == 0

    # The servers' own logs vouch for the recording's account of what was done.
    recorded = recorded_writes(file)
    done = [call.action for call in aws.writes("nodeward") if not call.error]
    done += [r.verb for r in cluster.writes("nodeward") if r.status == 200 and r.resource.startswith(("node", "ec2"))]
    assert sorted(write.split()[0] for write in recorded) == sorted(done)
    assert len({write.partition("Drifted=")[2] for write in recorded if "Drifted=" in write}) == 6

    assert by_target(writes_in(replay(nodeward, file))) == by_target(recorded)

    # None of those decisions is among the inputs.
    inputs = [line for line in file.read_text().splitlines() if RECORDED not in line]
    assert any("EC2NodeClass" in line for line in inputs)
    assert not [line for line in inputs if "Drifted" in line or "securityGroups" in line and "EC2NodeClass/" in line]


def test_a_killed_process_leaves_a_recording_with_its_faults_and_no_secret(
    fleet: Fleet, aws: Aws, nodeward: Nodeward, tmp_path: Path
) -> None:
    file = tmp_path / "incident.yaml"
    aws.put_parameter("/secret", SECRET)
    image = aws.add_image("custom", tags=DISCOVERY)
    manifest = fleet.class_manifest(
        userData=SECRET, amiFamily="Custom", amiSelectorTerms=[{"id": image}, {"ssmParameter": "/secret"}]
    )
    manifest["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}
    fleet.cluster.create(manifest)
    fleet.add_pool()

    with aws.deny("iam:CreateInstanceProfile"):
        controller = nodeward.start("manage", args=["--record", file])
        eventually(lambda: (condition(fleet.node_class(), "InstanceProfileReady") or {}).get("status") == "False")
    launched_with = fleet.wait_ready()["metadata"]["annotations"][HASH]
    node = fleet.launch()
    fleet.edit_class(userData=SECRET + "-rotated")
    eventually(lambda: fleet.drift(node) == "NodeClassDrift")
    controller.wait_passes("drift")
    controller.kill()

    assert SECRET not in file.read_text()
    assert file.stat().st_mode & 0o077 == 0
    transcript = replay(nodeward, file)
    assert by_target(writes_in(transcript)) == by_target(recorded_writes(file)) != {}
    assert "not allowed to call iam:CreateInstanceProfile" in transcript
    assert f"{launched_with} (v5) -> {fleet.node_class()['metadata']['annotations'][HASH]} (v5)" in transcript


def test_a_replay_yields_to_karpenter_for_as_long_as_the_controller_did(
    fleet: Fleet, nodeward: Nodeward, tmp_path: Path
) -> None:
    file = tmp_path / "takeover.yaml"
    fleet.add_class()
    fleet.renew_karpenter_lease()
    controller = nodeward.start("manage", {"karpenter": {"yield_for": "8s"}}, args=["--record", file])
    fleet.renew_karpenter_lease()
    fleet.wait_ready()
    controller.stop()

    before, found, after = replay(nodeward, file).partition("Karpenter is gone")
    assert found and "KarpenterIsLive" in before and not writes_in(before)
    assert by_target(writes_in(after)) == by_target(recorded_writes(file)) != {}


def test_a_full_recording_ends_cleanly_and_the_controller_carries_on(
    fleet: Fleet, cluster: Cluster, nodeward: Nodeward, tmp_path: Path
) -> None:
    file = tmp_path / "full.yaml"
    file.write_text("an earlier recording")
    controller = nodeward.start("manage", args=["--record", file, "--record-limit", "1"])
    fleet.add_pool()
    for letter in "abcdefgh":
        cluster.patch(POOL, "default", {"spec": {"template": {"metadata": {"annotations": {"a": letter * 200_000}}}}})
    eventually(lambda: "size limit" in controller.log() and "size limit" in file.read_text())
    size = file.stat().st_size
    fleet.add_class()
    fleet.wait_ready()

    assert 800_000 < size == file.stat().st_size <= 2**20
    assert replay(nodeward, file).endswith("the recording ends, because it has reached its size limit\n")
    assert (tmp_path / "full.yaml.previous").read_text() == "an earlier recording"


def test_a_file_that_cannot_be_made_stops_the_start(nodeward: Nodeward, tmp_path: Path) -> None:
    result = nodeward.command("run", "--record", tmp_path / "absent/file.yaml")
    assert result.returncode == 1
    assert result.stderr.startswith(f"error: cannot record to {tmp_path}/absent/file.yaml: No such file")
