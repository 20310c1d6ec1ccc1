"""One test's part of a shared cluster. Its checks rest on the instances that the rig started and ended."""

import json
import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Self

from rig.common import Json, consistently, eventually
from rig.kinds import CLASS, NODE, POOL
from rig.live.ec2 import Launch
from rig.live.kubelets import Flaw
from rig.live.mirror import name_of
from rollouts.barriers import Barriers
from rollouts.env import RolloutEnv
from rollouts.rollout import HALTED, WAIT_SECONDS, Rollout

RELEASE = "nodeward.io/release"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
# Karpenter looks for nodes to disrupt every 10 s, so this is two chances and some.
TWO_POLLS = 25

# A hundred launches at once starve a small machine's API server.
_FILLING = threading.Semaphore(5)
_SIGNALS = {Flaw.NEVER_REGISTERS: "NotRegistered", Flaw.NOT_READY: "NotReady", Flaw.CRASH_LOOP: "PodCrashLooping"}


class PoolUnderTest:
    """The NodePool, its EC2NodeClass, its workload and the NodeRollout all have the same name."""

    def __init__(self, env: RolloutEnv, name: str, barriers: Barriers | None = None) -> None:
        self._barriers = barriers or Barriers(name)
        self.env, self.live, self.cluster, self.name = env, env.live, env.live.cluster, name
        self.rollout = Rollout(env.runner, name)
        # The nodes that the pool began with.
        self.old: list[Launch] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, failure: BaseException | None, __: object) -> None:
        self._barriers.leave(self.name)
        if failure:
            failure.add_note(self._history())

    def alone(self) -> AbstractContextManager[None]:
        return self._barriers.alone(self.name)

    def another(self, suffix: str) -> "PoolUnderTest":
        return PoolUnderTest(self.env, f"{self.name}-{suffix}")

    def fill(self, nodes: int, node_class: str = "", static: bool = False, **spec: Any) -> None:
        """Makes the pool, with a budget of 100% and no PDB, and waits for its nodes."""
        with _FILLING:
            if not node_class:
                self.live.add_class(self.name)
            self.live.add_pool(self.name, nodes, node_class or self.name, static, **spec)
            self.old = self.wait_settled(nodes) if nodes else []

    def create_rollout(self, **spec: Any) -> None:
        """With `launches: Latest`, so that the first replacement is the canary. `last_good.protect` has the default."""
        self.rollout.create(**{"pools": [self.name], "launches": "Latest"} | spec)

    def wait_until_all_are_filled(self) -> None:
        self._barriers.wait_until_all_are_filled(self.name)

    def push_image(self, flaw: Flaw | None = None) -> str:
        self.wait_until_all_are_filled()
        return self.live.push_image(flaw, self.name)

    def revert(self) -> str:
        return self.live.use_image(self.live.first_image, self.name)

    def edit_pool(self, **spec: Any) -> None:
        self.wait_until_all_are_filled()
        self.cluster.patch(POOL, self.name, {"spec": spec})

    def stall(self, **spec: Any) -> str:
        """Starts a rollout that the user's own do-not-disrupt stalls, with one claim released and the rest held."""
        self._annotate_old({DO_NOT_DISRUPT: "true"})
        self.create_rollout(**spec)
        image = self.push_image()
        expected = ["True"] + ["Unknown"] * (len(self.old) - 1)
        eventually(lambda: self.nodeward_keys() and self.marks() == expected, "one release", WAIT_SECONDS)
        return image

    def new(self, image: str = "") -> list[Launch]:
        """Every instance that was started after the pool was filled, oldest first."""
        first = max((launch.at for launch in self.old), default=0)
        return [launch for launch in self.live.launches(self.name, image) if launch.at > first]

    def old_running(self) -> list[Launch]:
        return list(filter(self.live.ec2.is_running, self.old))

    def begun(self) -> set[Launch]:
        return set(self.live.begun(self.old))

    def released(self) -> list[Launch]:
        """The old nodes whose claim has a release now."""
        claims = [c for c in self.live.claims_of(self.name) if RELEASE in c["metadata"].get("annotations", {})]
        return [launch for launch in self.old if launch.provider_id in [c["status"]["providerID"] for c in claims]]

    def marks(self) -> list[str]:
        return sorted(self.live.marks(self.name).values())

    def nodeward_keys(self) -> list[str]:
        """Our annotations and labels on the pool, its class, its claims and its nodes."""
        own = {launch.node for launch in self.live.launches(self.name)}
        nodes = [node for node in self.live.nodes.items() if name_of(node) in own]
        owners = [self.cluster.get(kind, self.name) for kind in (POOL, CLASS)]
        return [
            f"{key} on {name_of(item)}"
            for item in [*self.live.claims_of(self.name), *nodes, *owners]
            for key in item["metadata"].get("annotations", {}) | item["metadata"].get("labels", {})
            if "nodeward.io/" in key
        ]

    def wait_settled(self, nodes: int, image: str = "") -> list[Launch]:
        return self.live.wait_settled(self.name, nodes, image, WAIT_SECONDS)

    def wait_new(self, count: int, image: str = "") -> list[Launch]:
        eventually(lambda: len(self.new(image)) >= count, f"{count} new nodes in {self.name}", WAIT_SECONDS)
        return self.new(image)

    def wait_marks(self, status: str, count: int) -> None:
        eventually(lambda: self.marks() == [status] * count, f"{count} marks to be {status}", WAIT_SECONDS)

    def wait_no_nodeward_keys(self) -> None:
        eventually(lambda: self.nodeward_keys() == [], f"our annotations to leave {self.name}", every=1)

    def wait_halted(self, image: str, flaw: Flaw) -> Launch:
        """Checks that the image reached one node, and that the halt names that node and its signal."""
        self.wait_new(1, image)
        self.rollout.wait(HALTED)
        (canary,) = self.new(image)
        status = self.rollout.status()
        (bad,) = status["badNodes"]
        claim, node = self.live.claim_name(canary), None if flaw is Flaw.NEVER_REGISTERS else canary.node
        assert (status["phase"], bad["claim"], bad.get("node"), bad["signal"]) == (
            "Halted",
            claim,
            node,
            _SIGNALS[flaw],
        )
        assert (node or claim) in self.rollout.run("status", expect=HALTED)
        eventually(lambda: any((node or claim) in e["message"] for e in self.rollout.events("Halted")), "its Event")
        return canary

    def assert_no_progress(self, new: int, seconds: float = TWO_POLLS) -> None:
        """The pool has had just so many launches, has no more, and begins to replace no further node."""
        begun = self.begun()
        assert len(begun) <= new
        consistently(lambda: len(self.new()) == new and self.begun() == begun, f"no progress in {self.name}", seconds)

    def soaked_at(self, launches: Sequence[Launch], soak: float) -> float:
        """The earliest time by which all of them can have run a pod for `soak` seconds."""
        return max(self.live.kubelets.first_pod_at[launch.node] for launch in launches) + soak

    def assert_rolled_in_steps(self, goals: Sequence[int], soak: float, image: str = "", static: bool = False) -> None:
        """Every old node was replaced by one launch, and no launch past a goal came before those up to it had soaked."""
        kept = self.wait_settled(len(self.old), image)
        # Karpenter may take a static node's replacement for one node too many, drop it unused, and launch another.
        new = [x for x in self.new(image) if not static or x in kept or x.node in self.live.kubelets.first_pod_at]
        assert (len(new), self.old_running()) == (len(self.old), [])
        for goal in goals:
            assert new[goal].at >= self.soaked_at(new[:goal], soak), f"launch {goal + 1} came before the soak's end"

    def assert_not_gated(self, image: str) -> None:
        """After `stall` and opting out: nothing of ours is left, and Karpenter needs nothing from us."""
        self.wait_marks("True", len(self.old))
        self.wait_no_nodeward_keys()
        assert self.name not in self.env.release.gated_pools()
        nodes = self.live.nodes.by_name()
        assert all(nodes[launch.node]["metadata"]["annotations"][DO_NOT_DISRUPT] == "true" for launch in self.old)
        assert self.new() == []
        self._annotate_old({DO_NOT_DISRUPT: None})
        self.wait_settled(len(self.old), image)
        self.wait_settled(len(self.old), self.push_image(Flaw.CRASH_LOOP))
        assert self.nodeward_keys() == []

    def _annotate_old(self, annotations: Json) -> None:
        for launch in self.old:
            self.cluster.patch(NODE, launch.node, {"metadata": {"annotations": annotations}})

    def _history(self) -> str:
        def at(moment: float | None) -> str:
            return time.strftime("%H:%M:%S", time.gmtime(moment)) if moment else "never"

        def line(event: Json) -> str:
            return f"{event.get('eventTime') or event['lastTimestamp']} {event['reason']}: {event['message']}"

        launches = self.live.launches(self.name)
        begun, pods = self.live.begun(launches), self.live.kubelets.first_pod_at
        lines = [
            f"{at(x.at)} {x.instance} {x.image} from {x.node_class}: first pod {at(pods.get(x.node))}, begun {at(begun.get(x))}"
            for x in launches
        ]
        lines += sorted(map(line, self.rollout.events()))
        heading = f"--- {self.name} at {at(time.time())}; the logs are in {self.env.runner.folder}"
        return "\n".join([heading, *lines, json.dumps(self.live.marks(self.name)), json.dumps(self.rollout.status())])
