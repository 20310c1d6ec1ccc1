"""One thread that does the kubelet's part for every launched instance. Nothing really runs."""

import time
from datetime import datetime
from enum import Enum
from functools import partial

from rig.cluster import Cluster
from rig.common import KUBERNETES_VERSION, Json, merged, now, timestamp
from rig.kinds import NODE, POD
from rig.live.ec2 import Ec2, Launch
from rig.live.mirror import Loop, Mirror, attempt, deleting, name_of, version_of

# A container with this image crash-loops on every node.
CRASHING = "crashing"
# With this in its userData, the pods of DaemonSets crash-loop on a node.
BREAKS_AGENTS = "break-the-agents"
UNREGISTERED = {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}
# Those of an m6i.2xlarge.
CAPACITY = {"cpu": "8", "memory": "30Gi", "ephemeral-storage": "20Gi", "pods": "58"}
_BOOT_SECONDS = 1
# Seconds after a crash-looping container first ran at which it has been restarted, as the back-off doubles.
_RESTARTS_AT = (0, 10, 30, 70, 150, 310)


class Flaw(Enum):
    """What is wrong with a node image."""

    NEVER_REGISTERS = "never-registers"
    NOT_READY = "not-ready"
    # Of every pod but those of DaemonSets.
    CRASH_LOOP = "crash-loop"


def is_daemon(pod: Json) -> bool:
    return any(owner["kind"] == "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))


class Kubelets:
    def __init__(self, cluster: Cluster, ec2: Ec2, nodes: Mirror, pods: Mirror, every: float) -> None:
        self._cluster, self._ec2, self._nodes, self._pods = cluster, ec2, nodes, pods
        self._registered: set[Launch] = set()
        # By the id of an image, or of one instance.
        self.flaws: dict[str, Flaw] = {}
        # By image id, for those that take longer than usual to register.
        self.boot_seconds: dict[str, float] = {}
        # By node. The pods of DaemonSets do not count.
        self.first_pod_at: dict[str, float] = {}
        self.loop = Loop(self._step, every)

    def _step(self) -> None:
        nodes = self._nodes.by_name()
        running = {}
        for launch in list(self._ec2.launches):
            if self._ec2.is_running(launch):
                running[launch.node] = launch
                self._boot(launch)
            elif launch.node in nodes and not deleting(nodes[launch.node]):
                # The cloud controller manager's part.
                attempt(partial(self._cluster.delete, NODE, launch.node))
        for pod in self._pods.items():
            if (node := pod["spec"].get("nodeName")) in running:
                attempt(partial(self._sync_pod, pod, running[node]))

    def _flaw_of(self, launch: Launch) -> Flaw | None:
        return self.flaws.get(launch.instance) or self.flaws.get(launch.image)

    def _boot(self, launch: Launch) -> None:
        flaw, booted = self._flaw_of(launch), launch.at + self.boot_seconds.get(launch.image, _BOOT_SECONDS)
        if launch in self._registered or flaw is Flaw.NEVER_REGISTERS or time.time() < booted:
            return
        if attempt(partial(self._cluster.send, "POST", NODE.path(), _node(launch, ready=flaw is not Flaw.NOT_READY))):
            self._registered.add(launch)

    def _sync_pod(self, pod: Json, launch: Launch) -> None:
        path, flaw = POD.path(name_of(pod), pod["metadata"]["namespace"]), self._flaw_of(launch)
        node_breaks_it = BREAKS_AGENTS in launch.user_data if is_daemon(pod) else flaw is Flaw.CRASH_LOOP
        if deleting(pod):
            options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
            self._cluster.send("DELETE", path, options)
        elif flaw is not Flaw.NOT_READY and (status := _next_status(pod, node_breaks_it)):
            if not is_daemon(pod):
                self.first_pod_at.setdefault(pod["spec"]["nodeName"], time.time())
            patch = {"metadata": {"resourceVersion": version_of(pod)}, "status": status}
            self._cluster.send("PATCH", f"{path}/status", patch)


def _node(launch: Launch, ready: bool) -> Json:
    moment = timestamp(now())
    condition = {
        "type": "Ready",
        "status": str(ready),
        "reason": "KubeletReady" if ready else "KubeletNotReady",
        "message": "kubelet is posting ready status" if ready else "container runtime network not ready",
        "lastHeartbeatTime": moment,
        "lastTransitionTime": moment,
    }
    capacity = CAPACITY | {"ephemeral-storage": f"{launch.disk_gib}Gi"}
    status = {
        "conditions": [condition],
        "capacity": capacity,
        "allocatable": capacity,
        "nodeInfo": {"kubeletVersion": f"v{KUBERNETES_VERSION}.0"},
    }
    node = NODE.new(launch.node, spec={"providerID": launch.provider_id, "taints": [UNREGISTERED]}, status=status)
    labels = {"kubernetes.io/hostname": launch.node, "topology.kubernetes.io/zone": launch.zone}
    return merged(node, {"metadata": {"labels": labels}})


def _next_status(pod: Json, node_breaks_it: bool) -> Json | None:
    """None if the pod's status is up to date."""
    old, containers = pod["status"], pod["spec"]["containers"]
    started = old.get("startTime") or timestamp(now())
    crashing = node_breaks_it or any(container["image"] == CRASHING for container in containers)
    age = time.time() - datetime.fromisoformat(started).timestamp()
    restarts = sum(age >= seconds for seconds in _RESTARTS_AT) if crashing else 0
    if [status["restartCount"] for status in old.get("containerStatuses", [])] == [restarts] * len(containers):
        return None
    unready = {"status": "False", "reason": "ContainersNotReady"} if crashing else {}
    stages = {"PodScheduled": {}, "Initialized": {}, "ContainersReady": unready, "Ready": unready}
    conditions = [{"type": kind, "status": "True", "lastTransitionTime": started} | how for kind, how in stages.items()]
    statuses = [_container_status(container, started, restarts) for container in containers]
    return {"phase": "Running", "startTime": started, "conditions": conditions, "containerStatuses": statuses}


def _container_status(container: Json, started: str, restarts: int) -> Json:
    status = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": restarts}
    if not restarts:
        return status | {"ready": True, "started": True, "state": {"running": {"startedAt": started}}}
    moment = timestamp(now())
    waiting = {"reason": "CrashLoopBackOff", "message": f"back-off restarting failed container={container['name']}"}
    ended = {"exitCode": 1, "reason": "Error", "startedAt": moment, "finishedAt": moment}
    return status | {
        "ready": False,
        "started": False,
        "state": {"waiting": waiting},
        "lastState": {"terminated": ended},
    }
