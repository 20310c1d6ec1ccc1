"""A small stand-in for Karpenter, for where there is none. All that it does goes through the API server.

It resolves classes, creates a claim for each pending pod or static replica, launches each claim from the class that it
names, marks drift, and replaces marked nodes within the pool's first budget.
It does not consolidate or expire nodes, and its class hashes are its own.
"""

import itertools
import math
import time
from collections.abc import Callable, Hashable
from functools import partial

from rig.cluster import ApiError
from rig.common import Json, merged, now, timestamp
from rig.fleet import CANARY, POOL_LABEL, K, condition, instance_tags, is_true, pool_stamps, true_condition
from rig.kinds import CLAIM, CLASS, NODE, POD, POOL
from rig.live import drift
from rig.live.fleet import INSTANCE_TYPE, LiveFleet
from rig.live.kubelets import CAPACITY, UNREGISTERED, is_daemon
from rig.live.mirror import Loop, Mirror, attempt, deleting, name_of, version_of

DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
_RETRY_SECONDS = 1


class StandIn:
    def __init__(self, live: LiveFleet) -> None:
        self._live, self._cluster = live, live.cluster
        self._classes, self._pools = Mirror(live.cluster, CLASS), Mirror(live.cluster, POOL)
        self._serial = itertools.count(1)
        # The replacement of each claim that is being disrupted, or "" if it needs none.
        self._replacements: dict[str, str] = {}
        # Claims that were created and that the watch has yet to show.
        self._unseen: set[str] = set()
        self._launched: set[str] = set()
        self._done: dict[Hashable, Hashable] = {}
        self._not_before: dict[Hashable, float] = {}
        # How many of its marks have failed because a webhook did not answer.
        self.refused_marks = 0
        self._loop = Loop(self._step)

    def close(self) -> None:
        for part in (self._loop, self._classes, self._pools):
            part.close()
        assert not self._loop.crashes, self._loop.crashes[0]

    def _step(self) -> None:
        self._once("lease", time.time() // 5, self._live.fleet.renew_karpenter_lease)
        classes = self._classes.by_name()
        for name, node_class in classes.items():
            inputs = (version_of(node_class), time.time() // 5)
            self._once(("class", name), inputs, partial(drift.resolve_class, self._live.fleet, node_class))
        for name, pool in self._pools.by_name().items():
            self._once(("pool", name), version_of(pool), partial(drift.stamp_pool, self._live.fleet, pool))
            its_class = classes.get(pool["spec"]["template"]["spec"]["nodeClassRef"]["name"])
            if its_class and drift.is_resolved(its_class, pool):
                self._reconcile_pool(pool, its_class)

    def _once(self, job: Hashable, inputs: Hashable, action: Callable[[], object]) -> None:
        """Runs `action` when its inputs have changed, and again after a while if it fails."""
        if self._done.get(job) == inputs or time.time() < self._not_before.get(job, 0):
            return
        if attempt(action):
            self._done[job] = inputs
        else:
            self._not_before[job] = time.time() + _RETRY_SECONDS

    def _reconcile_pool(self, pool: Json, node_class: Json) -> None:
        claims = {name_of(claim): claim for claim in self._live.claims_of(name_of(pool))}
        nodes = {node["spec"].get("providerID"): node for node in self._live.nodes.items()}
        self._unseen -= claims.keys()
        for name, claim in claims.items():
            node = nodes.get(claim.get("status", {}).get("providerID", ""))
            if deleting(claim):
                self._once(("end", name), time.time() // 1, partial(self._terminate, claim, node))
                continue
            if name not in self._launched:
                attempt(partial(self._launch, claim))
                continue
            if node and not is_true(claim, "Initialized"):
                self._once(("join", name), (version_of(claim), version_of(node)), partial(self._join, claim, node))
            pods = tuple(map(version_of, self._pods_on(node)))
            inputs = (version_of(claim), version_of(pool), version_of(node_class), pods)
            self._once(("mark", name), inputs, partial(self._mark, claim, pool, node_class))
            if node and not self._unseen:
                attempt(partial(self._disrupt, claim, node, claims, pool))
        if not self._unseen:
            for _ in range(self._nodes_wanted(pool) - sum(map(self._stays, claims.values()))):
                attempt(partial(self._create_claim, pool))

    def _stays(self, claim: Json) -> bool:
        """A canary is of no use to pods. Karpenter sees that from its taint, and then from its cordon."""
        is_closed = CANARY in claim["metadata"]["labels"]
        return not deleting(claim) and name_of(claim) not in self._replacements and not is_closed

    def _nodes_wanted(self, pool: Json) -> int:
        """One for each pod that asks for CPU. Others fit beside those."""
        pods = [
            pod
            for pod in self._live.pods.items()
            if pod["spec"].get("nodeSelector", {}).get(POOL_LABEL) == name_of(pool)
            and pod["spec"]["containers"][0]["resources"].get("requests")
            and not deleting(pod)
        ]
        return int(pool["spec"].get("replicas", len(pods)))

    def _pods_on(self, node: Json | None) -> list[Json]:
        pods = [pod for pod in self._live.pods.items() if node and pod["spec"].get("nodeName") == name_of(node)]
        return [pod for pod in pods if not is_daemon(pod)]

    def _create_claim(self, pool: Json) -> str:
        name, template = f"{name_of(pool)}-{next(self._serial):05}", pool["spec"]["template"]
        labels = template.get("metadata", {}).get("labels", {}) | {POOL_LABEL: name_of(pool)}
        metadata = {"labels": labels, "annotations": pool_stamps(pool)}
        claim = merged(CLAIM.new(name, spec=template["spec"]), {"metadata": metadata})
        created = self._cluster.send("POST", CLAIM.path(), claim)
        self._unseen.add(name)
        self._launch(created)
        return name

    def _launch(self, claim: Json) -> None:
        """A webhook may have changed the class that the claim names."""
        name, node_class = name_of(claim), self._cluster.get(CLASS, claim["spec"]["nodeClassRef"]["name"])
        status = node_class["status"]
        subnet = status["subnets"][len(self._launched) % len(status["subnets"])]
        labels = {
            K + "ec2nodeclass": name_of(node_class),
            "karpenter.sh/capacity-type": "on-demand",
            "kubernetes.io/arch": "amd64",
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": INSTANCE_TYPE,
            "topology.kubernetes.io/zone": subnet["zone"],
        }
        metadata = {
            "labels": labels,
            "annotations": self._live.fleet.stamps(node_class),
            "finalizers": ["karpenter.sh/termination"],
        }
        self._cluster.patch(CLAIM, name, {"metadata": metadata})
        self._launched.add(name)
        image, groups = status["amis"][0]["id"], [group["id"] for group in status["securityGroups"]]
        tags = instance_tags(claim["metadata"]["labels"][POOL_LABEL], name_of(node_class), name)
        user_data = node_class["spec"].get("userData", "")
        launch = self._live.ec2.start(image, subnet["id"], subnet["zone"], groups, None, tags, user_data)
        waiting = [_unknown(kind, "NodeNotFound") for kind in ("Registered", "Initialized", "Ready")]
        launched = {"providerID": launch.provider_id, "imageID": image, "capacity": CAPACITY, "allocatable": CAPACITY}
        self._cluster.patch_status(CLAIM, name, launched | {"conditions": [true_condition("Launched"), *waiting]})

    def _join(self, claim: Json, node: Json) -> None:
        """Registers the node, and initializes it if it is Ready."""
        ready = is_true(node, "Ready")
        stages = {"karpenter.sh/registered": "true"} | ({"karpenter.sh/initialized": "true"} if ready else {})
        own = [] if is_true(claim, "Registered") else claim["spec"].get("taints", [])
        taints = [taint for taint in node["spec"].get("taints", []) if taint not in [UNREGISTERED, *own]] + own
        self._patch_node(node, taints, claim["metadata"]["labels"] | stages)
        later = [true_condition(kind) if ready else _unknown(kind, "NodeNotReady") for kind in ("Initialized", "Ready")]
        self._set_conditions(claim, true_condition("Registered"), *later, nodeName=name_of(node))

    def _mark(self, claim: Json, pool: Json, node_class: Json) -> None:
        """Like Karpenter, it writes `True` again whenever it looks and finds anything else."""
        if not is_true(claim, "Launched"):
            return
        if reason := drift.reason(claim, pool, node_class):
            try:
                self._set_conditions(claim, true_condition("Drifted", reason) | {"message": reason})
            except ApiError as error:
                self.refused_marks += error.status == 500
                raise
        elif condition(claim, "Drifted"):
            self._patch_claim(
                claim, {"conditions": [c for c in claim["status"]["conditions"] if c["type"] != "Drifted"]}
            )

    def _disrupt(self, claim: Json, node: Json, claims: dict[str, Json], pool: Json) -> None:
        name = name_of(claim)
        if name in self._replacements:
            self._finish(claim, node, claims)
        elif is_true(claim, "Drifted") and is_true(claim, "Initialized") and self._budget_left(pool, claims):
            self._set_conditions(claim, true_condition("DisruptionReason", "Drifted"))
            self._taint(node, disrupted=True)
            needed = "replicas" in pool["spec"] or self._pods_on(node)
            self._replacements[name] = (self._spare(claims) or self._create_claim(pool)) if needed else ""

    def _spare(self, claims: dict[str, Json]) -> str:
        """A current node that has no pod and is no replacement."""
        hosts = {pod["spec"].get("nodeName") for pod in self._live.pods.items() if not is_daemon(pod)}
        usable = [c for c in claims.values() if self._stays(c) and is_true(c, "Initialized")]
        empty = [name_of(c) for c in usable if c["status"]["nodeName"] not in hosts and not condition(c, "Drifted")]
        return next((name for name in empty if name not in self._replacements.values()), "")

    def _budget_left(self, pool: Json, claims: dict[str, Json]) -> bool:
        initialized = [claim for claim in claims.values() if is_true(claim, "Initialized")]
        budget: str = pool["spec"]["disruption"]["budgets"][0]["nodes"]
        allowed = math.ceil(len(initialized) * int(budget[:-1]) / 100) if budget.endswith("%") else int(budget)
        return sum(not self._stays(claim) for claim in initialized) < allowed

    def _finish(self, claim: Json, node: Json, claims: dict[str, Json]) -> None:
        """Deletes the claim once its replacement is initialized, and gives up if that has gone."""
        replacement = self._replacements[name_of(claim)]
        if replacement and replacement not in claims:
            self._taint(node, disrupted=False)
            kept = [c for c in claim["status"]["conditions"] if c["type"] != "DisruptionReason"]
            self._patch_claim(claim, {"conditions": kept})
            del self._replacements[name_of(claim)]
        elif not replacement or is_true(claims[replacement], "Initialized"):
            self._cluster.delete(CLAIM, name_of(claim))

    def _terminate(self, claim: Json, node: Json | None) -> None:
        """Drains through the eviction API, so PDBs count. Then it ends the instance and lets the claim go."""
        if node:
            self._taint(node, disrupted=True)
        if pods := self._pods_on(node):
            for pod in [pod for pod in pods if not deleting(pod)]:
                eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name_of(pod)}}
                path = f"{POD.path(name_of(pod), pod['metadata']['namespace'])}/eviction"
                attempt(partial(self._cluster.send, "POST", path, eviction))
            return
        # Karpenter too writes the status of a claim that is going, and a webhook that refuses it keeps the claim.
        self._set_conditions(claim, true_condition("InstanceTerminating"))
        self._live.aws.terminate(claim["status"]["providerID"].rpartition("/")[2])
        self._cluster.patch(CLAIM, name_of(claim), {"metadata": {"finalizers": None}})

    def _taint(self, node: Json, disrupted: bool) -> None:
        node = self._cluster.get(NODE, name_of(node))
        taints = node["spec"].get("taints", [])
        if (DISRUPTED in taints) != disrupted:
            self._patch_node(node, [taint for taint in taints if taint != DISRUPTED] + [DISRUPTED] * disrupted, {})

    def _patch_node(self, node: Json, taints: list[Json], labels: dict[str, str]) -> None:
        metadata = {"resourceVersion": version_of(node), "labels": labels}
        self._cluster.patch(NODE, name_of(node), {"metadata": metadata, "spec": {"taints": taints}})

    def _set_conditions(self, claim: Json, *wanted: Json, **status: str) -> None:
        """Writes nothing if the claim has them."""
        changed = {new["type"]: new for new in wanted if not _same(condition(claim, new["type"]), new)}
        if changed:
            kept = [old for old in claim["status"]["conditions"] if old["type"] not in changed]
            self._patch_claim(claim, status | {"conditions": [*kept, *changed.values()]})

    def _patch_claim(self, claim: Json, status: Json) -> None:
        patch = {"metadata": {"resourceVersion": version_of(claim)}, "status": status}
        self._cluster.send("PATCH", f"{CLAIM.path(name_of(claim))}/status", patch)


def _unknown(kind: str, reason: str) -> Json:
    return {"type": kind, "status": "Unknown", "reason": reason, "message": "", "lastTransitionTime": timestamp(now())}


def _same(old: Json | None, new: Json) -> bool:
    return old is not None and (old["status"], old["reason"]) == (new["status"], new["reason"])
