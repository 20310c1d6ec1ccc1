"""Runs the nodeward binary against the rig, with nothing inherited from the environment."""

import os
import subprocess
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from rig.aws.builders import Aws
from rig.cluster import Cluster
from rig.common import CLUSTER_NAME, ROOT, Json, Process, free_port, merged

# A variable set to None is removed.
Env = Mapping[str, str | None]

# Every period at its shortest, so that a test sees many passes.
QUICK: Json = {
    "resolver": {"interval": "1s", "alias_interval": "1s"},
    "guard": {"protection": "3s"},
    "collector": {"interval": "1s"},
    "drift": {"interval": "1s"},
    "reaper": {"interval": "1s"},
    "aws": {"requests_per_second": 100},
}


def binary() -> Path:
    path = Path(os.environ.get("NODEWARD_BIN", ROOT / "target/debug/nodeward")).resolve()
    assert path.is_file(), f"{path} does not exist: build it, or set NODEWARD_BIN"
    return path


class Controller(Process):
    """A long-running process with probes and metrics. `name` is its access key."""

    def __init__(self, name: str, command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> None:
        self.name = name
        self.metrics_port, self.probe_port = free_port(), free_port()
        ports = {"METRICS_PORT": str(self.metrics_port), "HEALTH_PROBE_PORT": str(self.probe_port)}
        super().__init__(command, folder / f"{name}.log", {**env, **ports})

    def probe(self, path: str) -> int | None:
        """The HTTP status of `/healthz` or `/readyz`, or None if nothing answers."""
        return _get(self.probe_port, path)[0]

    def wait_ready(self, timeout: float = 120) -> None:
        self.wait_until(lambda: self.probe("/readyz") == 200, f"{self.name} to be ready", timeout)

    def metrics(self) -> str:
        status, text = _get(self.metrics_port, "/metrics")
        assert status == 200, f"/metrics answered {status}"
        return text

    def metric(self, name: str, /, **labels: str) -> float | None:
        """The sum of the series with these labels, or None if there is none. Write `class_` for `class`."""
        wanted = {key.rstrip("_"): value for key, value in labels.items()}
        # Karpenter has tens of thousands of series, too many to parse.
        lines = "\n".join(line for line in self.metrics().splitlines() if line.startswith(name))
        values = [
            sample.value
            for family in text_string_to_metric_families(lines)
            for sample in family.samples
            if sample.name == name and wanted.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def wait_passes(self, actor: str, count: int = 2) -> None:
        """Waits for more passes of one of nodeward's actors. The second began after this call."""

        def passes() -> float:
            return self.metric("nodeward_actor_passes_total", actor=actor) or 0

        target = passes() + count
        self.wait_until(lambda: passes() >= target, f"{count} passes of the {actor}")


class Nodeward:
    """Each process has a `name`, which is its access key and, unless it is given a kubeconfig, its service account."""

    def __init__(self, cluster: Cluster, aws: Aws, folder: Path) -> None:
        self.cluster, self.aws, self.folder = cluster, aws, folder
        self.started: list[Controller] = []

    def environment(self, name: str, kubeconfig: Path | None = None, env: Env | None = None) -> dict[str, str]:
        own = {"HOME": str(self.folder), "KUBECONFIG": str(kubeconfig or self.cluster.kubeconfig(name))}
        return merged(self.aws.environment(name) | own, dict(env or {}))

    def start(
        self,
        mode: str | None = "manage",
        config: Json | None = None,
        *,
        base: Json = QUICK,
        name: str = "nodeward",
        args: Sequence[str | Path] = (),
        env: Env | None = None,
        kubeconfig: Path | None = None,
        wait: bool = True,
        program: Path | None = None,
    ) -> Controller:
        """Starts `nodeward run` on loopback. Its config file is `base` with `config` as a merge patch."""
        settings = merged({"cluster_name": CLUSTER_NAME} | base, config or {}) | {"bind_address": "127.0.0.1"}
        file = self.folder / f"{name}.toml"
        file.write_text(tomli_w.dumps(settings))
        command: list[str | Path] = [program or binary(), "run", "--config", file]
        command += [*(["--mode", mode] if mode else []), *args]
        controller = Controller(name, command, self.folder, self.environment(name, kubeconfig, env))
        self.started.append(controller)
        if wait:
            controller.wait_ready()
        return controller

    def command(
        self,
        *args: str | Path,
        stdin: str = "",
        name: str = "cli",
        env: Env | None = None,
        kubeconfig: Path | None = None,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command such as `plan` to its end."""
        variables = self.environment(name, kubeconfig, {"CLUSTER_NAME": CLUSTER_NAME, **(env or {})})
        return subprocess.run(
            [binary(), *args],
            input=stdin,
            check=False,
            env=variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def close(self) -> None:
        for controller in self.started:
            controller.kill()


def _get(port: int, path: str) -> tuple[int | None, str]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return None, ""
