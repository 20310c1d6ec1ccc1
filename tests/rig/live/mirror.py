"""Collections kept in memory by watches, and threads that act on them. Waiting on these costs the server nothing."""

import json
import threading
import time
import traceback
from collections.abc import Callable

import requests

from rig.cluster import ApiError, Cluster
from rig.common import Json
from rig.kinds import Kind


class Mirror:
    """Every object of a kind, a moment behind the API server."""

    def __init__(self, cluster: Cluster, kind: Kind) -> None:
        self._cluster, self._kind = cluster, kind
        self._objects: dict[str, Json] = {}
        self._closed = False
        # Called on the watch's thread with each version of each object, the last one too.
        self.listeners: list[Callable[[Json], object]] = []
        threading.Thread(target=self._follow, args=[self._list()], daemon=True).start()

    def items(self) -> list[Json]:
        return list(self._objects.values())

    def by_name(self) -> dict[str, Json]:
        return {name_of(item): item for item in self.items()}

    def close(self) -> None:
        self._closed = True

    def _list(self) -> str:
        listed = self._cluster.send("GET", self._kind.path())
        self._objects = {item["metadata"]["uid"]: item for item in listed["items"]}
        for item in listed["items"]:
            self._notify(item)
        return str(listed["metadata"]["resourceVersion"])

    def _follow(self, version: str) -> None:
        while not self._closed:
            try:
                self._watch(version or self._list())
            except (OSError, ApiError):
                time.sleep(1)
            version = ""

    def _watch(self, version: str) -> None:
        servers = self._cluster.servers
        url = f"{servers.url}{self._kind.path()}?watch=true&resourceVersion={version}"
        with servers.admin.get(url, stream=True, timeout=(10, None)) as watch:
            watch.raise_for_status()
            for event in map(json.loads, filter(None, watch.iter_lines(chunk_size=None))):
                if self._closed or event["type"] == "ERROR":
                    return
                item = event["object"]
                if event["type"] == "DELETED":
                    self._objects.pop(item["metadata"]["uid"], None)
                else:
                    self._objects[item["metadata"]["uid"]] = item
                self._notify(item)

    def _notify(self, item: Json) -> None:
        for listener in self.listeners:
            listener(item)


class Loop:
    """Runs `step` a few times a second on its own thread. What `step` raises ends up in `crashes`."""

    def __init__(self, step: Callable[[], None], every: float = 0.25) -> None:
        self.crashes: list[str] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[step, every], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self, step: Callable[[], None], every: float) -> None:
        while not self._stop.wait(every):
            try:
                step()
            except Exception:  # noqa: BLE001 - the test is failed with it at its end
                self.crashes.append(traceback.format_exc())
                return


def attempt(action: Callable[[], object]) -> bool:
    """False for what a controller tries again: a stale view, a PDB, a webhook that is down, or no server."""
    try:
        action()
    except ApiError as error:
        if error.status not in (404, 409, 429) and error.status < 500:
            raise
        return False
    except requests.ConnectionError:
        return False
    return True


def name_of(resource: Json) -> str:
    return str(resource["metadata"]["name"])


def version_of(resource: Json) -> str:
    return str(resource["metadata"]["resourceVersion"])


def deleting(resource: Json) -> bool:
    return "deletionTimestamp" in resource["metadata"]
