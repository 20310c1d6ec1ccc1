"""Makes classes and pools, and launches claims as Karpenter's launcher does."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from rig.aws.builders import DISCOVERY, ROLE, Aws
from rig.cluster import Cluster
from rig.common import CLUSTER_NAME, REGION, Json, eventually, merged, now, timestamp
from rig.kinds import LEASE, NODE, V1, V1ALPHA, V1BETA1, Api

K = "karpenter.k8s.aws/"
HASH = K + "ec2nodeclass-hash"
HASH_VERSION = K + "ec2nodeclass-hash-version"
TEMPLATE_HASH = K + "nodetemplate-hash"
POOL_LABEL = "karpenter.sh/nodepool"
POOL_HASH = "karpenter.sh/nodepool-hash"
POOL_HASH_VERSION = "karpenter.sh/nodepool-hash-version"
PROFILE_NAME = K + "instance-profile-name"
CANARY = "nodeward.io/canary"
KARPENTER_LEASE = "karpenter-leader-election"

_BY_TAG = {"subnetSelectorTerms": [{"tags": DISCOVERY}], "securityGroupSelectorTerms": [{"tags": DISCOVERY}]}
_DEFAULT_SPECS: dict[Api, Json] = {
    V1: {"role": ROLE, "amiSelectorTerms": [{"alias": "al2023@latest"}], **_BY_TAG},
    V1BETA1: {"role": ROLE, "amiFamily": "AL2", **_BY_TAG},
    V1ALPHA: {"subnetSelector": DISCOVERY, "securityGroupSelector": DISCOVERY},
}
_serial = itertools.count(1)


@dataclass(frozen=True)
class Launched:
    """`name` is the claim's."""

    name: str
    instance: str
    node: str


def condition(resource: Json, kind: str) -> Json | None:
    return next((c for c in resource.get("status", {}).get("conditions") or [] if c["type"] == kind), None)


def is_true(resource: Json, kind: str) -> bool:
    return (condition(resource, kind) or {}).get("status") == "True"


def true_condition(kind: str, reason: str = "") -> Json:
    return {
        "type": kind,
        "status": "True",
        "reason": reason or kind,
        "message": "",
        "lastTransitionTime": timestamp(now()),
    }


def expected_image(node_class: Json, labels: dict[str, str]) -> str:
    """The first image in the class's status whose requirements the labels meet."""

    def holds(requirement: Json) -> bool:
        if requirement["operator"] == "In":
            return labels.get(requirement["key"]) in requirement["values"]
        return (requirement["key"] in labels) == bool(requirement["operator"] == "Exists")

    fitting = [image for image in node_class["status"]["amis"] if all(map(holds, image["requirements"]))]
    assert fitting, f"no image of {node_class['metadata']['name']} fits {labels}"
    return str(fitting[0]["id"])


class Fleet:
    """Karpenter's objects of one API. For v1alpha, read template, Machine and Provisioner."""

    def __init__(self, cluster: Cluster, aws: Aws, api: Api = V1) -> None:
        self.cluster, self.aws, self.api = cluster, aws, api

    def class_manifest(self, name: str = "default", **spec: Any) -> Json:
        """A class that selects the seeded network, role and images. `spec` is a merge patch on that."""
        return self.api.node_class.new(name, spec=merged(_DEFAULT_SPECS[self.api], spec))

    def add_class(self, name: str = "default", **spec: Any) -> Json:
        return self.cluster.create(self.class_manifest(name, **spec))

    def edit_class(self, name: str = "default", **spec: Any) -> Json:
        return self.cluster.patch(self.api.node_class, name, {"spec": spec})

    def node_class(self, name: str = "default") -> Json:
        return self.cluster.get(self.api.node_class, name)

    def wait_ready(self, name: str = "default", timeout: float = 60) -> Json:
        """Waits until the launcher would accept the class, and returns it."""

        def ready() -> Json:
            found = self.node_class(name)
            status, annotations = found.get("status", {}), found["metadata"].get("annotations", {})
            assert HASH in annotations or TEMPLATE_HASH in annotations, f"no hash; status is {status}"
            if self.api is V1:
                state = condition(found, "Ready") or {}
                assert state.get("status") == "True", f"status is {status}"
                assert state.get("observedGeneration") == found["metadata"]["generation"], "Ready is stale"
            assert status.get("subnets") and status.get("amis"), f"status is {status}"
            return found

        return eventually(ready, f"class {name} to be ready", timeout)

    def pool_manifest(self, name: str = "default", node_class: str = "default", **spec: Any) -> Json:
        base: Json = {"template": {"spec": {"nodeClassRef": self._reference(node_class), "requirements": []}}}
        if self.api is V1ALPHA:
            base = {"providerRef": {"name": node_class}}
        elif self.api is V1:
            base["disruption"] = {"consolidateAfter": "Never"}
        return self.api.pool.new(name, spec=merged(base, spec))

    def add_pool(self, name: str = "default", node_class: str = "default", **spec: Any) -> Json:
        return self.cluster.create(self.pool_manifest(name, node_class, **spec))

    def _reference(self, name: str) -> Json:
        kind = self.api.node_class
        version = {"group": kind.group} if self.api is V1 else {"apiVersion": kind.api_version}
        return {"name": name, "kind": kind.name, **version}

    def launch(
        self,
        pool: str = "default",
        *,
        name: str = "",
        arch: str = "amd64",
        gpu: bool = False,
        image: str = "",
        subnet: str = "",
        groups: Sequence[str] | None = None,
        reservation: str = "",
        labels: dict[str, str] | None = None,
        annotations: dict[str, str] | None = None,
    ) -> Launched:
        """Starts an instance, and creates its claim and Node. What is not given comes from the class's status."""
        name = name or f"{pool}-{next(_serial):05}"
        live_pool = self.cluster.get(self.api.pool, pool)
        pool_spec = live_pool["spec"]
        class_name = (pool_spec.get("providerRef") or pool_spec["template"]["spec"]["nodeClassRef"])["name"]
        node_class = self.node_class(class_name)
        status = node_class["status"]
        subnet = subnet or min(status["subnets"], key=lambda entry: entry["zone"])["id"]
        zone = next((entry["zone"] for entry in status.get("subnets", []) if entry["id"] == subnet), f"{REGION}a")
        labels = self._labels(pool, class_name, zone, arch, gpu, reservation) | (labels or {})
        image = image or expected_image(node_class, labels)
        instance = self.aws.add_instance(
            image,
            subnet,
            [group["id"] for group in status.get("securityGroups", [])] if groups is None else groups,
            zone=zone,
            instance_type=labels["node.kubernetes.io/instance-type"],
            profile=status.get("instanceProfile"),
            reservation=reservation or None,
            tags=instance_tags(pool, class_name, name),
        )
        launched = Launched(name, instance, f"{instance}.{REGION}.compute.internal")
        provider_id = f"aws:///{zone}/{instance}"
        metadata = {
            "labels": labels,
            "annotations": self.stamps(node_class) | pool_stamps(live_pool) | (annotations or {}),
        }
        self._create_claim(launched, class_name, metadata, provider_id, image)
        self.cluster.create(joined_node(launched.node, provider_id, labels))
        return launched

    def _labels(self, pool: str, class_name: str, zone: str, arch: str, gpu: bool, reservation: str) -> dict[str, str]:
        family = {"amd64": ("m6i", "g5"), "arm64": ("m6g", "g5g")}[arch][gpu]
        labels = {
            "karpenter.sh/provisioner-name" if self.api is V1ALPHA else "karpenter.sh/nodepool": pool,
            "karpenter.sh/capacity-type": "reserved" if reservation else "on-demand",
            "kubernetes.io/arch": arch,
            "kubernetes.io/os": "linux",
            "node.kubernetes.io/instance-type": f"{family}.2xlarge",
            "topology.kubernetes.io/zone": zone,
        }
        if self.api is V1:
            labels[K + "ec2nodeclass"] = class_name
        if gpu:
            labels[K + "instance-gpu-count"] = "1"
        if reservation:
            labels[K + "capacity-reservation-id"] = reservation
            labels[K + "capacity-reservation-type"] = self.aws.account.reservations[reservation]["ReservationType"]
        return labels

    def stamps(self, node_class: Json) -> dict[str, str]:
        """The annotations that the launcher gives a claim of this class."""
        on_class = node_class["metadata"].get("annotations", {})
        stamps = {key: on_class[key] for key in (HASH, HASH_VERSION, TEMPLATE_HASH) if key in on_class}
        if self.api is V1 and (profile := node_class["status"].get("instanceProfile")):
            stamps[PROFILE_NAME] = profile
        return stamps

    def _create_claim(self, launched: Launched, class_name: str, metadata: Json, provider_id: str, image: str) -> None:
        status: Json = {"providerID": provider_id, "nodeName": launched.node}
        spec: Json
        if self.api is V1ALPHA:
            prefix, spec = "Machine", {"machineTemplateRef": {"name": class_name}}
        else:
            prefix, spec = "", {"nodeClassRef": self._reference(class_name), "requirements": []}
            status["imageID"] = image
        kinds = [prefix + stage for stage in ("Launched", "Registered", "Initialized")]
        status["conditions"] = [true_condition(kind) for kind in [*kinds, "Ready"]]
        claim = self.api.claim.new(launched.name, spec=spec, status=status)
        self.add_claim(merged(claim, {"metadata": metadata | {"finalizers": ["karpenter.sh/termination"]}}))

    def add_claim(self, claim: Json) -> None:
        self.cluster.create(claim)
        self.cluster.patch_status(self.api.claim, claim["metadata"]["name"], claim["status"])

    def retire(self, launched: Launched) -> None:
        """Ends the instance, the Node and the claim, as Karpenter's core does after draining."""
        self.aws.terminate(launched.instance)
        self.remove_objects(launched)

    def remove_objects(self, launched: Launched) -> None:
        self.cluster.remove(NODE, launched.node)
        self.cluster.remove(self.api.claim, launched.name)

    def claim(self, launched: Launched) -> Json:
        return self.cluster.get(self.api.claim, launched.name)

    def drift(self, launched: Launched) -> str | None:
        """The reason on the claim's drift condition, if it has one."""
        return self._drift_reason(self.claim(launched))

    def drifted(self) -> dict[str, str]:
        """The reason of each drifted claim, by name."""
        claims = self.cluster.items(self.api.claim)
        return {claim["metadata"]["name"]: reason for claim in claims if (reason := self._drift_reason(claim))}

    def _drift_reason(self, claim: Json) -> str | None:
        found = condition(claim, "MachineDrifted" if self.api is V1ALPHA else "Drifted")
        return found["reason"] if found else None

    def deleted(self, launched: Launched) -> bool:
        """A deleted claim lingers on its finalizer, since nothing drains it here."""
        claim = self.cluster.find(self.api.claim, launched.name)
        return claim is None or "deletionTimestamp" in claim["metadata"]

    def renew_karpenter_lease(self, namespace: str = "kube-system") -> None:
        """Makes it look as if Karpenter were running."""
        renewed = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = {"holderIdentity": "karpenter-0", "leaseDurationSeconds": 15, "renewTime": renewed}
        if self.cluster.find(LEASE, KARPENTER_LEASE, namespace):
            self.cluster.patch(LEASE, KARPENTER_LEASE, {"spec": spec}, namespace)
        else:
            self.cluster.create(LEASE.new(KARPENTER_LEASE, namespace, spec=spec))


def pool_stamps(pool: Json) -> dict[str, str]:
    """The annotations that the launcher gives a claim of this pool. Only Karpenter's core hashes a pool."""
    on_pool = pool["metadata"].get("annotations", {})
    return {key: on_pool[key] for key in (POOL_HASH, POOL_HASH_VERSION) if key in on_pool}


def instance_tags(pool: str, class_name: str, claim: str) -> dict[str, str]:
    return {
        "karpenter.sh/nodepool": pool,
        "karpenter.sh/nodeclaim": claim,
        K + "ec2nodeclass": class_name,
        "eks:eks-cluster-name": CLUSTER_NAME,
    }


def joined_node(name: str, provider_id: str, labels: dict[str, str]) -> Json:
    node = NODE.new(name, spec={"providerID": provider_id}, status={"conditions": [true_condition("Ready")]})
    joined = {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    return merged(node, {"metadata": {"labels": labels | joined}})
