"""The Kubernetes kinds that tests use, and Karpenter's CRDs for them."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from rig.common import Json


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def plural(self) -> str:
        lower = self.name.lower()
        if lower.endswith("y"):
            return f"{lower[:-1]}ies"
        return f"{lower}es" if lower.endswith("s") else f"{lower}s"

    def path(self, name: str = "", namespace: str = "") -> str:
        parts = ["apis" if self.group else "api", self.api_version, namespace and f"namespaces/{namespace}"]
        return "/" + "/".join(filter(None, [*parts, self.plural, name]))

    def new(self, name: str, namespace: str = "", **fields: object) -> Json:
        metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}


@dataclass(frozen=True)
class Api:
    """One generation of Karpenter's API."""

    name: str
    node_class: Kind
    claim: Kind
    pool: Kind

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return (self.claim, self.pool, self.node_class)


CLASS = Kind("karpenter.k8s.aws/v1", "EC2NodeClass")
CLAIM = Kind("karpenter.sh/v1", "NodeClaim")
POOL = Kind("karpenter.sh/v1", "NodePool")

V1 = Api("v1", CLASS, CLAIM, POOL)
V1BETA1 = Api(
    "v1beta1",
    Kind("karpenter.k8s.aws/v1beta1", "EC2NodeClass"),
    Kind("karpenter.sh/v1beta1", "NodeClaim"),
    Kind("karpenter.sh/v1beta1", "NodePool"),
)
V1ALPHA = Api(
    "v1alpha",
    Kind("karpenter.k8s.aws/v1alpha1", "AWSNodeTemplate"),
    Kind("karpenter.sh/v1alpha5", "Machine"),
    Kind("karpenter.sh/v1alpha5", "Provisioner"),
)

CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
DAEMON_SET = Kind("apps/v1", "DaemonSet")
DEPLOYMENT = Kind("apps/v1", "Deployment")
EVENT = Kind("v1", "Event")
LEASE = Kind("coordination.k8s.io/v1", "Lease")
NAMESPACE = Kind("v1", "Namespace")
NODE = Kind("v1", "Node")
PDB = Kind("policy/v1", "PodDisruptionBudget")
POD = Kind("v1", "Pod")
REVISION = Kind("apps/v1", "ControllerRevision")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount")


@cache
def crds(api: Api) -> list[Json]:
    """Karpenter's own CRDs from `$KARPENTER_CRDS/<api>/` when that is set, else minimal ones."""
    folder = os.environ.get("KARPENTER_CRDS")
    if not folder:
        return [_minimal_crd(api, kind) for kind in api.kinds]
    files = sorted(Path(folder, api.name).glob("*.yaml"))
    assert files, f"KARPENTER_CRDS is set, but {folder}/{api.name} has no *.yaml"
    return [yaml.load(file.read_text(), yaml.CSafeLoader) for file in files]


def _open_object(**properties: Json) -> Json:
    return {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": properties}


def _minimal_crd(api: Api, kind: Kind) -> Json:
    """Takes any spec and status. It has the defaults that the hashes cover, and those of a pool's disruption."""
    anything, spec = _open_object(), _open_object()
    if kind.name == "EC2NodeClass":
        defaults = {
            "httpEndpoint": "enabled",
            "httpProtocolIPv6": "disabled",
            "httpPutResponseHopLimit": 1 if api is V1 else 2,
            "httpTokens": "required",
        }
        fields = {k: {"type": "string" if isinstance(v, str) else "integer", "default": v} for k, v in defaults.items()}
        spec["properties"] = {"metadataOptions": {"type": "object", "default": defaults, "properties": fields}}
    elif kind == POOL:
        disruption = _open_object(
            budgets={"type": "array", "items": anything, "default": [{"nodes": "10%"}]},
            consolidationPolicy={"type": "string", "default": "WhenEmptyOrUnderutilized"},
        )
        template = _open_object(spec=_open_object(expireAfter={"type": "string", "default": "720h"}))
        spec = _open_object(template=template, disruption=disruption | {"default": {"consolidateAfter": "0s"}})
    version = {
        "name": kind.api_version.partition("/")[2],
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": anything}}},
    }
    names = {"kind": kind.name, "plural": kind.plural}
    definition = {"group": kind.group, "scope": "Cluster", "names": names, "versions": [version]}
    return CRD.new(f"{kind.plural}.{kind.group}", spec=definition)
