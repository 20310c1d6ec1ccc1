"""What deploy/release makes, unpacked and run outside the checkout."""

import base64
import hashlib
import json
import os
import re
import shlex
import stat
import subprocess
import sys
import tarfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from e2e.shipped import CONFIG_MAP, NAME, POD_NAME, Helm, run_tool, succeeded
from rig.common import ROOT, Json, free_port, tool
from rig.fleet import Fleet
from rig.nodeward import Controller, Nodeward, binary

ACCOUNT_FILES = "var/run/secrets/kubernetes.io/serviceaccount"


def release(*args: str | Path, root: Path = ROOT) -> subprocess.CompletedProcess[str]:
    path = os.pathsep.join([str(tool("helm").parent), str(tool("umoci").parent), os.environ["PATH"]])
    command = [root / "deploy/release", *args]
    return subprocess.run(command, env={"PATH": path}, capture_output=True, text=True, timeout=900, check=False)


@pytest.fixture(scope="module")
def dist(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("dist")
    succeeded(release("--out", folder, "--binaries", binary().parent))
    return folder


def unpacked(dist: Path, pattern: str, folder: Path) -> Path:
    (archive,) = dist.glob(pattern)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def blob_path(layout: Path, descriptor: Json) -> Path:
    return layout / "blobs" / str(descriptor["digest"]).replace(":", "/")


def blob(layout: Path, descriptor: Json) -> Json:
    content = blob_path(layout, descriptor).read_bytes()
    assert (descriptor["digest"], descriptor["size"]) == (f"sha256:{hashlib.sha256(content).hexdigest()}", len(content))
    return dict(json.loads(content))


def only_entry(layout: Path) -> Json:
    (descriptor,) = json.loads((layout / "index.json").read_text())["manifests"]
    return blob(layout, descriptor)


def test_gnu_tar_reads_the_layer_and_root_owns_its_files(dist: Path, tmp_path: Path) -> None:
    layout = unpacked(dist, "*.oci.tar", tmp_path)
    (layer,) = only_entry(layout)["layers"]
    command: list[str | Path] = ["tar", "--numeric-owner", "-tvzf", blob_path(layout, layer)]
    listed = succeeded(subprocess.run(command, capture_output=True, text=True, check=False)).splitlines()
    assert any(line.endswith("usr/bin/nodeward") for line in listed) and all(" 0/0 " in line for line in listed)


def test_the_images_of_two_architectures_are_joined_in_one_index(dist: Path, tmp_path: Path) -> None:
    (own,), other, joined = dist.glob("*.oci.tar"), tmp_path / "other.tar", tmp_path / "joined.tar"
    layout = unpacked(dist, own.name, tmp_path / "other")
    architecture = blob(layout, only_entry(layout)["config"])["architecture"]
    tag = succeeded(run_tool("umoci", "list", "--layout", layout)).strip()
    succeeded(run_tool("umoci", "config", "--image", f"{layout}:{tag}", "--architecture", "riscv64"))
    subprocess.run(["tar", "-cf", other, "-C", layout, "."], check=True)

    def join(*images: Path) -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = [sys.executable, ROOT / "deploy/join_images.py", "--out", joined, *images]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert "the same architecture" in join(own, own).stderr and not joined.exists()
    succeeded(join(own, other))
    layout = unpacked(tmp_path, joined.name, tmp_path / "joined")
    images = {entry["platform"]["architecture"]: blob(layout, entry) for entry in only_entry(layout)["manifests"]}
    assert list(images) == [architecture, "riscv64"]
    for name, manifest in images.items():
        assert blob(layout, manifest["config"])["architecture"] == name
        assert [blob_path(layout, layer).stat().st_size == layer["size"] for layer in manifest["layers"]] == [True]


def test_the_checksums_are_those_of_an_archive_an_image_and_a_chart(dist: Path, helm: Helm) -> None:
    listed = {name: digest for digest, name in map(str.split, (dist / "SHA256SUMS").read_text().splitlines())}
    built = [file for file in dist.iterdir() if file.name != "SHA256SUMS"]
    assert len(built) == 3
    assert listed == {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in built}
    (chart,) = dist.glob("*.tgz")
    assert "kind: CustomResourceDefinition" in succeeded(
        helm.run("template", chart, values={"rollout": {"enabled": True}})
    )


def test_the_archive_runs_the_demo_and_the_offline_examples_of_its_readme(dist: Path, tmp_path: Path) -> None:
    (folder,) = unpacked(dist, "*.tar.gz", tmp_path).iterdir()

    def run(program: str, *args: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [folder / program, *args], cwd=folder, env={}, capture_output=True, text=True, check=False
        )

    assert succeeded(run("kubectl-nodeward", "demo")) == succeeded(run("nodeward", "demo")) != ""
    examples = re.findall(r"^\$ (nodeward .* --snapshot .*)\n(.*)", (folder / "README.md").read_text(), re.MULTILINE)
    assert len(examples) >= 3
    for command, headline in examples:
        assert run(*shlex.split(command)).stdout.startswith(headline), command
    assert "Apache License" in (folder / "LICENSE").read_text()
    assert ["plan" in script.read_text() for script in (folder / "completions").iterdir()] == [True] * 3


def test_the_image_becomes_ready_as_its_own_user_on_a_read_only_root(
    dist: Path, tmp_path: Path, helm: Helm, fleet: Fleet, nodeward: Nodeward
) -> None:
    layout, bundle = unpacked(dist, "*.oci.tar", tmp_path / "layout"), tmp_path / "bundle"
    tag = succeeded(run_tool("umoci", "list", "--layout", layout)).strip()
    succeeded(run_tool("umoci", "unpack", "--rootless", "--image", f"{layout}:{tag}", bundle))

    image, root = blob(layout, only_entry(layout)["config"])["config"], bundle / "rootfs"
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    # In a user namespace our own files are the user's, so the run below would not show this.
    assert [file for file in root.rglob("*") if not file.stat().st_mode & stat.S_IROTH] == []

    fleet.add_class()
    helm.install({"rollout": {"enabled": True}, "config": {"bind_address": "127.0.0.1"}})
    pod = helm.pod_template()["spec"]
    (container,), (user, group) = pod["containers"], image["User"].split(":")
    assert int(user) == pod["securityContext"]["runAsUser"] != 0
    access = json.loads(fleet.cluster.kubeconfig(pod["serviceAccountName"], NAME).read_text())
    mounted = {
        f"{ACCOUNT_FILES}/token": access["users"][0]["user"]["token"],
        f"{ACCOUNT_FILES}/ca.crt": base64.b64decode(fleet.cluster.ca_bundle()).decode(),
        f"{ACCOUNT_FILES}/namespace": NAME,
    }
    for name, text in fleet.cluster.get(CONFIG_MAP, NAME, NAME)["data"].items():
        mounted[f".{container['volumeMounts'][0]['mountPath']}/{name}"] = text
    for path, text in mounted.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    for mount_point in ("dev", "proc"):
        (root / mount_point).mkdir()

    server = urlsplit(fleet.cluster.servers.url)
    env = fleet.aws.environment(NAME) | {"POD_NAME": POD_NAME, "ADMISSION_PORT": str(free_port())}
    env |= {"KUBERNETES_SERVICE_HOST": str(server.hostname), "KUBERNETES_SERVICE_PORT": str(server.port)}
    sandbox: list[str | Path] = [tool("bwrap"), "--unshare-user", "--uid", user, "--gid", group, "--die-with-parent"]
    mounts: list[str | Path] = ["--ro-bind", root, "/", "--dev", "/dev", "--ro-bind", "/proc", "/proc", "--chdir", "/"]
    controller = Controller(NAME, [*sandbox, *mounts, *image["Entrypoint"], *container["args"]], tmp_path, env)
    nodeward.started.append(controller)
    controller.wait_ready()
    controller.wait_passes("resolver", 1)
    assert fleet.aws.calls(NAME) and fleet.cluster.writes(NAME)


def test_a_checkout_with_changes_is_refused_before_the_build(tmp_path: Path) -> None:
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    subprocess.run(["cp", "-R", ROOT / "deploy", tmp_path], check=True)
    refused = release(root=tmp_path)
    assert refused.returncode == 1 and "clean checkout" in refused.stderr and "deploy/" in refused.stderr


def test_the_workflow_passes_actionlint() -> None:
    succeeded(run_tool("actionlint", ROOT / ".github/workflows/release.yaml"))
