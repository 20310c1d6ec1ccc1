"""A test's handle on the API server: objects, CRDs, identities, and who asked for what."""

import base64
import json
import threading
import uuid
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import requests

from rig.common import Json, eventually, merged, now, timestamp
from rig.kinds import CRD, EVENT, LEASE, NAMESPACE, NODE, REVISION, SERVICE_ACCOUNT, Api, Kind, crds
from rig.servers import Servers

# Every service account in this namespace may do anything.
RIG_NAMESPACE = "rig"


class ApiError(AssertionError):
    def __init__(self, response: requests.Response) -> None:
        super().__init__(f"{response.request.method} {response.url}: {response.status_code} {response.text[:2000]}")
        self.status = response.status_code


@dataclass(frozen=True)
class Request:
    """A line of the audit log. `resource` is like `nodeclaims/status`, and empty for discovery."""

    account: str
    verb: str
    resource: str
    name: str
    uri: str
    status: int
    at: float

    @property
    def is_write(self) -> bool:
        return self.verb not in ("get", "list", "watch")


class Cluster:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        self._apis: list[Api] = []
        self._created: list[tuple[Kind, str, str]] = []
        self._requests: list[Request] = []
        self._audit_offset = 0
        self._accounts_lock = threading.Lock()
        binding = Kind("rbac.authorization.k8s.io/v1", "ClusterRoleBinding")
        subjects = [{"kind": "Group", "name": f"system:serviceaccounts:{RIG_NAMESPACE}"}]
        role = {"kind": "ClusterRole", "name": "cluster-admin"}
        self.send("POST", binding.path(), binding.new("rig", subjects=subjects, roleRef=role))

    def send(self, method: str, path: str, body: object = None) -> Json:
        """A request as the administrator. A PATCH is a merge patch."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        response = self.servers.admin.request(
            method, self.servers.url + path, json=body, headers={"Content-Type": content_type}, timeout=120
        )
        if not response.ok:
            raise ApiError(response)
        answer: Json = response.json()
        return answer

    def create(self, manifest: Json) -> Json:
        kind, namespace = Kind(manifest["apiVersion"], manifest["kind"]), manifest["metadata"].get("namespace", "")
        created = self.send("POST", kind.path(namespace=namespace), manifest)
        if kind != NAMESPACE:
            self._created.append((kind, created["metadata"]["name"], namespace))
        return created

    def store(self, kind: Kind, manifests: list[Json]) -> None:
        """Writes up to 100 Nodes or custom resources straight to etcd, status included, without validation."""
        born = {"creationTimestamp": timestamp(now()), "generation": 1}
        self.restore(kind, [merged(item, {"metadata": born | {"uid": str(uuid.uuid4())}}) for item in manifests])

    def restore(self, kind: Kind, objects: list[Json]) -> None:
        """Like `store`, but each object keeps its UID, its creation time and its generation."""
        folder = "minions" if kind == NODE else f"{kind.group}/{kind.plural}"
        puts = []
        for item in objects:
            key = f"/registry/{folder}/{item['metadata']['name']}"
            value = json.dumps(merged(item, {"metadata": {"resourceVersion": None}}))
            puts.append({"requestPut": {"key": _base64(key.encode()), "value": _base64(value.encode())}})
        url = f"{self.servers.etcd_url}/v3/kv/txn"
        self.servers.admin.post(url, json={"success": puts}, headers={"Authorization": None}).raise_for_status()

    def get(self, kind: Kind, name: str, namespace: str = "") -> Json:
        return self.send("GET", kind.path(name, namespace))

    def find(self, kind: Kind, name: str, namespace: str = "") -> Json | None:
        return self._unless_missing("GET", kind.path(name, namespace))

    def items(self, kind: Kind, namespace: str = "") -> list[Json]:
        return list(self.send("GET", kind.path(namespace=namespace))["items"])

    def patch(self, kind: Kind, name: str, changes: Json, namespace: str = "") -> Json:
        return self.send("PATCH", kind.path(name, namespace), changes)

    def patch_status(self, kind: Kind, name: str, status: Json) -> Json:
        return self.send("PATCH", f"{kind.path(name)}/status", {"status": status})

    def delete(self, kind: Kind, name: str, namespace: str = "") -> None:
        self.send("DELETE", kind.path(name, namespace))

    def remove(self, kind: Kind, name: str, namespace: str = "") -> None:
        """Deletes an object if it exists, whatever its finalizers."""
        left = self._unless_missing("DELETE", kind.path(name, namespace))
        if left and left["metadata"].get("finalizers"):
            self._unless_missing("PATCH", kind.path(name, namespace), {"metadata": {"finalizers": None}})

    def _unless_missing(self, method: str, path: str, body: object = None) -> Json | None:
        try:
            return self.send(method, path, body)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def events(self, name: str = "*", reason: str = "*") -> list[Json]:
        """The Events about the object called `name`."""
        return [
            event
            for event in self.items(EVENT)
            if fnmatchcase(event["involvedObject"].get("name", ""), name) and fnmatchcase(event["reason"], reason)
        ]

    def past_specs(self) -> list[Json]:
        """The stored revisions of classes and pools."""
        return [item for item in self.items(REVISION) if "nodeward.io/history" in item["metadata"]["labels"]]

    def use_apis(self, *apis: Api) -> None:
        """Installs the CRDs of these APIs and removes the others, with their objects."""
        for api in [api for api in self._apis if api not in apis]:
            self._uninstall(api)
        for api in [api for api in apis if api not in self._apis]:
            for crd in crds(api):
                self.send("POST", CRD.path(), crd)
            self._apis.append(api)
        self._wait_until_served()

    def _uninstall(self, api: Api) -> None:
        self._remove_all(*api.kinds)
        names = [crd["metadata"]["name"] for crd in crds(api)]
        for name in names:
            self.delete(CRD, name)
        eventually(lambda: not any(self.find(CRD, name) for name in names), "CRDs to go")
        self._apis.remove(api)

    def _wait_until_served(self) -> None:
        def served(kind: Kind) -> bool:
            resources = self.send("GET", f"/apis/{kind.api_version}")["resources"]
            return any(r["name"] == kind.plural for r in resources) and "items" in self.send(
                "GET", kind.path() + "?limit=1"
            )

        eventually(lambda: all(served(kind) for api in self._apis for kind in api.kinds), "CRDs to be served")

    def add_namespace(self, name: str, labels: dict[str, str] | None = None) -> None:
        """Namespaces outlive a test: without a controller manager they cannot be deleted."""
        if not self.find(NAMESPACE, name):
            self.create(NAMESPACE.new(name))
        if labels:
            self.patch(NAMESPACE, name, {"metadata": {"labels": labels}})

    def ca_bundle(self) -> str:
        return _base64(self.servers.ca_file.read_bytes())

    def kubeconfig(self, account: str, namespace: str = RIG_NAMESPACE) -> Path:
        """A kubeconfig with the token of a service account, which is created if need be."""
        with self._accounts_lock:
            self.add_namespace(namespace)
            if not self.find(SERVICE_ACCOUNT, account, namespace):
                self.create(SERVICE_ACCOUNT.new(account, namespace))
        token = self.send(
            "POST", f"{SERVICE_ACCOUNT.path(account, namespace)}/token", {"spec": {"expirationSeconds": 86400}}
        )
        server = {"server": self.servers.url, "certificate-authority-data": self.ca_bundle()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "rig", "cluster": server}],
            "users": [{"name": account, "user": {"token": token["status"]["token"]}}],
            "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": account, "namespace": namespace}}],
            "current-context": "rig",
        }
        file = self.servers.folder / f"{namespace}.{account}.kubeconfig"
        # Another thread's command may be reading it.
        draft = file.with_suffix(f".{uuid.uuid4()}")
        draft.write_text(json.dumps(config))
        draft.replace(file)
        return file

    def requests(self, account: str = "*") -> list[Request]:
        """What service accounts have asked for during this test."""
        with self.servers.audit_file.open("rb") as log:
            log.seek(self._audit_offset)
            for line in log:
                if not line.endswith(b"\n"):
                    break
                self._audit_offset += len(line)
                entry = json.loads(line)
                # A watch is logged when it starts and again when it ends.
                if entry["verb"] != "watch" or entry["stage"] == "ResponseStarted":
                    self._requests.append(_request(entry))
        return [request for request in self._requests if fnmatchcase(request.account, account)]

    def writes(self, account: str = "*") -> list[Request]:
        """Attempts count too. Leases do not."""
        return [request for request in self.requests(account) if request.is_write and request.resource != "leases"]

    def stop_api_server(self) -> None:
        self.servers.api_server.kill()

    def start_api_server(self) -> None:
        self.servers.start_api_server()
        self._wait_until_served()

    def wipe(self) -> None:
        """Leaves only CRDs and namespaces, so that the next test can reuse the servers."""
        if not self.servers.api_server.running:
            self.start_api_server()
        while self._created:
            self.remove(*self._created.pop())
        self._remove_all(*(kind for api in self._apis for kind in api.kinds), NODE, LEASE, REVISION)
        for namespace in {event["metadata"]["namespace"] for event in self.items(EVENT)}:
            self.send("DELETE", EVENT.path(namespace=namespace))
        self.requests()
        self._requests.clear()

    def _remove_all(self, *kinds: Kind) -> None:
        for kind in kinds:
            for item in self.items(kind):
                if not item["metadata"]["name"].startswith("apiserver-"):
                    self.remove(kind, item["metadata"]["name"], item["metadata"].get("namespace", ""))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _request(entry: Json) -> Request:
    target = entry.get("objectRef", {})
    return Request(
        account=entry["user"]["username"].rpartition(":")[2],
        verb=entry["verb"],
        resource="/".join(filter(None, [target.get("resource"), target.get("subresource")])),
        name=target.get("name", ""),
        uri=entry["requestURI"],
        status=entry.get("responseStatus", {}).get("code", 0),
        at=datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp(),
    )
