from collections.abc import Iterator

import pytest

from peer import karpenter
from rig.common import Json
from rig.fleet import Fleet
from rollouts.env import RolloutEnv, rollout_env


@pytest.fixture(scope="session", autouse=True)
def karpenter_is_named() -> None:
    if not karpenter.binary():
        pytest.exit(karpenter.NOT_SET, returncode=1)


class PrelaunchedFleet(Fleet):
    def add_claim(self, claim: Json) -> None:
        """In one write, or Karpenter would see a claim without a status and launch it."""
        self.cluster.store(self.api.claim, [claim])


@pytest.fixture
def fleet(fleet: Fleet) -> Fleet:
    return PrelaunchedFleet(fleet.cluster, fleet.aws)


@pytest.fixture(scope="module")
def env(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RolloutEnv]:
    with rollout_env(tmp_path_factory.mktemp("rollouts"), "5s") as running:
        # A busy machine can cost it its lease, and it then exits.
        karpenter.start_launching(running.runner, DISABLE_LEADER_ELECTION="true")
        yield running
