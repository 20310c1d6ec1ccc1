"""What the redirect and the copies cost, beside Karpenter: the webhook's answer, a launch, AWS calls and writes."""

import json
import multiprocessing
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import measures, reviews
from bench.holding import POOL_NAME, Holder
from peer import karpenter
from rig.common import Json, eventually
from rig.fleet import is_true
from rig.kinds import CLAIM
from rig.live.fleet import LiveFleet
from rig.nodeward import Controller
from rig.standalone import standalone_rig
from rollouts.release import WEBHOOKS
from rollouts.rollout import Rollout

# With the redirect. Half as many come before it, and half as many after.
_LAUNCHES = 20
_REVIEWS, _REVIEWS_A_SECOND = 2000, 100
# A launch takes under 2 s here. Kubelets that poll every 0.25 s could add more than the 10% that the target allows.
_KUBELETS_EVERY = 0.02


@dataclass
class Result:
    redirected_seconds: list[float]
    plain_seconds: list[float]
    median_ms: float
    p99_ms: float
    # Karpenter's, with a class alone and with its one copy.
    without_copy: measures.Rest
    with_copy: measures.Rest
    # nodeward's, while it has that copy.
    writes: int


def run(window: float, folder: Path) -> Result:
    with standalone_rig(folder) as (fleet, runner), closing(LiveFleet(fleet, folder, _KUBELETS_EVERY)) as live:
        fleet.aws.add_network()
        fleet.aws.add_role()
        peer = karpenter.start_launching(runner, DISABLE_LEADER_ELECTION="true")
        live.add_class(POOL_NAME)
        live.add_pool(POOL_NAME, 1, POOL_NAME)
        live.wait_settled(POOL_NAME, 1)
        without_copy, _ = _rest(live, peer, window)

        holder, rollout = Holder(runner, "LastGood"), Rollout(runner, POOL_NAME)
        nodeward = holder.start_idle("observe", {})
        rollout.wait_ready()
        copy = eventually(lambda: _launch_status(rollout).get("copy"), "a copy", 120, every=1)
        fleet.wait_ready(copy, 120)
        with_copy, rested = _rest(live, peer, window)
        writes = [w for w in fleet.cluster.writes(nodeward.name) if w.at >= rested and "dryRun=All" not in w.uri]

        plain = [_launch(live, POOL_NAME) for _ in range(_LAUNCHES // 2)]
        live.push_image(node_class=POOL_NAME)
        rollout.wait_status(phase="AwaitingApproval")
        redirected = [_launch(live, copy) for _ in range(_LAUNCHES)]
        seconds = _time_reviews(live, copy)
        rollout.edit(launches="Latest")
        eventually(lambda: not _redirect_entries(live), "the webhook's entry to go")
        plain += [_launch(live, POOL_NAME) for _ in range(_LAUNCHES // 2)]

    median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=100)[-1]
    result = Result(redirected, plain, 1000 * median, 1000 * slow, without_copy, with_copy, len(writes))
    (folder / "result.json").write_text(json.dumps(asdict(result), indent=2))
    return result


def _launch_status(rollout: Rollout) -> Json:
    return dict(rollout.status()["pools"][0].get("launches", {}))


def _rest(live: LiveFleet, peer: Controller, window: float) -> tuple[measures.Rest, float]:
    """Also returns when the window began. What the last change has caused is over by then."""
    time.sleep(30)
    began = time.time()
    return measures.at_rest(live.fleet, [peer], window)[peer.name], began


def _launch(live: LiveFleet, node_class: str) -> float:
    """The seconds until one more pod is ready, on a new node of that class."""
    time.sleep(3)
    wanted, start = len(live.pods_of(POOL_NAME)) + 1, time.time()
    live.scale(POOL_NAME, wanted)
    eventually(lambda: sum(is_true(pod, "Ready") for pod in live.pods_of(POOL_NAME)) == wanted, "a pod", 120, 0.02)
    seconds = time.time() - start
    assert [launch.node_class for launch in live.launches(since=start)] == [node_class]
    return seconds


def _redirect_entries(live: LiveFleet) -> list[Json]:
    entries = [entry for found in live.cluster.items(WEBHOOKS) for entry in found["webhooks"]]
    return [entry for entry in entries if entry["name"] == "launches.nodeward.io"]


def _time_reviews(live: LiveFleet, copy: str) -> list[float]:
    (entry,) = _redirect_entries(live)
    claim = next(claim for claim in live.claims_of(POOL_NAME) if claim["spec"]["nodeClassRef"]["name"] == POOL_NAME)
    body = reviews.of(CLAIM, claim, claim | {"status": {}}, operation="CREATE", oldObject=None)
    # The stand-ins for AWS and the kubelets are threads of this process, and would delay the sender.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as sender:
        seconds, responses = sender.submit(reviews.send, entry, [body] * _REVIEWS, _REVIEWS_A_SECOND).result()
    for response in responses:
        assert response["allowed"] and copy.encode() in bytes(response["patch"]), response
    return seconds
