"""Sends admission reviews straight to a webhook, as the API server would."""

import base64
import http.client
import json
import ssl
import time
import uuid
from collections.abc import Iterable
from contextlib import closing
from urllib.parse import urlsplit

from rig.common import Json
from rig.kinds import Kind


def of(kind: Kind, old: Json, new: Json | None, **more: str | None) -> str:
    """With no `new`, that of a deletion."""
    version = {"group": kind.group, "version": "v1"}
    request = {
        "uid": str(uuid.uuid4()),
        "kind": version | {"kind": kind.name},
        "resource": version | {"resource": kind.plural},
        "name": old["metadata"]["name"],
        "operation": "UPDATE" if new else "DELETE",
        "userInfo": {"username": "someone"},
        "object": new,
        "oldObject": old,
        "dryRun": False,
    }
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request | more})


def send(entry: Json, bodies: Iterable[str], each_second: float) -> tuple[list[float], list[Json]]:
    """The seconds and the response of each. It is timed from when it was due, so a stall counts against all it delays."""
    client = entry["clientConfig"]
    url = urlsplit(client["url"])
    trust = ssl.create_default_context(cadata=base64.b64decode(client["caBundle"]).decode())
    seconds, answers = [], []
    with closing(http.client.HTTPSConnection(url.netloc, context=trust, timeout=30)) as connection:
        connection.connect()
        start = time.monotonic()
        for index, body in enumerate(bodies):
            due = start + index / each_second
            time.sleep(max(0, due - time.monotonic()))
            connection.request("POST", url.path, body.encode(), {"Content-Type": "application/json"})
            answers.append(connection.getresponse().read())
            seconds.append(time.monotonic() - due)
    return seconds, [json.loads(answer)["response"] for answer in answers]
