"""The game day's tables: what each bad change costs with stock Karpenter, with `Latest` and with `LastGood`."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path

from bench import live_day
from bench.report import Row
from rig.common import Json
from rig.live.kubelets import Flaw

_SHOW_AT_BOOT = {"launchFails", "diesAtLaunch", "neverRegisters", "neverInitializes", "notReady", "daemonSetCrashes"}
_LIVE_KINDS = {"neverRegisters": Flaw.NEVER_REGISTERS, "notReady": Flaw.NOT_READY, "podsCrashLoop": Flaw.CRASH_LOOP}
_CLUSTERS_AT_ONCE = 5


def beside_karpenter(folder: Path) -> Json:
    """In the form of the `game_day` example's output. Each day has a cluster of its own."""
    # moto keeps its state in globals, so each account needs a process.
    with ProcessPoolExecutor(_CLUSTERS_AT_ONCE, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        quiet = pool.submit(live_day.run, live_day.STOCK, None, folder / "quiet")
        runs = {
            kind: [pool.submit(live_day.run, setup, flaw, folder / f"{kind}-{setup}") for setup in live_day.SETUPS]
            for kind, flaw in _LIVE_KINDS.items()
        }
        bad = [[kind, [asdict(day.result()) for day in days]] for kind, days in runs.items()]
        return {"nodes": live_day.NODES, "quiet": asdict(quiet.result()), "bad": bad}


def cost(day: Json, days: Json) -> float:
    """The pod-minutes above those of the day with no change."""
    return max(0.0, float(day["pod_minutes"] - days["quiet"]["pod_minutes"]))


def bad_rows(days: Json, is_exact: bool) -> Iterator[Row]:
    """On a real cluster no two days have just the same pod-minutes, so only an exact day can cost none."""

    def cell(day: Json) -> str:
        return f"{day['nodes_reached']}; {cost(day, days):,.{0 if is_exact else 1}f}; {day['minutes_to_recover']:.0f}"

    for kind, (stock, latest, last_good) in days["bad"]:
        is_free = is_exact and kind in _SHOW_AT_BOOT
        limit = 0 if is_free else cost(stock, days) / 20
        is_met = cost(last_good, days) <= limit and last_good["nodes_reached"] <= (kind not in _SHOW_AT_BOOT)
        target = "no pod-minute" if is_free else "a 20th of Karpenter's pod-minutes"
        yield Row(f"`{kind}`", cell(last_good), cell(stock), target, is_met, latest=cell(latest))


def good_rows(days: Json) -> Iterator[Row]:
    stock, latest, last_good = days["good"]

    def row(measure: str, key: str, less: int = 0) -> Row:
        theirs, plain, ours = (f"{day[key] - less:,.0f}" for day in days["good"])
        return Row(measure, ours, theirs, latest=plain)

    yield row("Minutes until no node is drifted", "minutes_to_roll")
    yield row("Launches above those of a day with no change", "launches", days["long_quiet"]["launches"])
    extra, canaries, held = last_good["launches"] - stock["launches"], last_good["canaries"], last_good["redirected"]
    target = f"at most its {canaries} canaries and {held} launches while held"
    plain = str(latest["launches"] - stock["launches"])
    yield Row("Launches above Karpenter's", str(extra), "", target, extra <= canaries + held, latest=plain)
