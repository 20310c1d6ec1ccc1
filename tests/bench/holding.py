"""Sets nodeward up to hold a pool's drift, as `rollout manifests` does for one that runs outside the cluster."""

import yaml

from e2e.shipped import succeeded
from rig.common import Json, eventually, free_port
from rig.nodeward import Controller, Nodeward
from rollouts.rollout import ROLLOUT, Rollout

POOL_NAME = "web"


class Holder:
    def __init__(self, runner: Nodeward, launches: str = "Latest") -> None:
        self._runner, self._port = runner, free_port()
        manifests = succeeded(runner.command("rollout", "manifests", "--url", f"https://127.0.0.1:{self._port}"))
        for manifest in filter(None, yaml.safe_load_all(manifests)):
            runner.cluster.create(manifest)
        spec = {"pools": [POOL_NAME], "launches": launches, "approval": {"above": 0}}
        eventually(lambda: runner.cluster.create(ROLLOUT.new(POOL_NAME, spec=spec)), "NodeRollouts to be served")

    def start_idle(self, mode: str, base: Json) -> Controller:
        """`mode` is that of the other jobs."""
        config = {"rollout": {"mode": "manage"}, "admission": {"port": self._port}}
        controller = self._runner.start(mode, config, base=base, wait=False)
        controller.wait_ready(timeout=900)
        return controller

    def start(self, mode: str, claims: int, base: Json) -> Controller:
        """Waits until all the claims are held, for an approval that never comes."""
        controller = self.start_idle(mode, base)
        rollout = Rollout(self._runner, POOL_NAME)
        held = {"phase": "AwaitingApproval", "held": claims}
        eventually(lambda: held.items() <= rollout.status().items(), "every claim to be held", 1800, every=2)
        rollout.wait_ready()
        return controller
