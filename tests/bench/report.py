"""Turns the trials into a table of figures, each beside its target."""

import os
import platform
import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.measures import Rest
from bench.trial import Result

# Karpenter lists instances for its other jobs and its drift check only reads the result, so those are left out here.
_FIVE_JOBS = re.compile(
    r"iam:.*|ssm:.*|ec2:Describe(Subnets|SecurityGroups|Images|CapacityReservations|PlacementGroups)"
)

# nodeward's calls an hour on timers longer than the window: five alias paths once, and the collector's listing twice.
SLOW_TIMER_CALLS = 7


@dataclass(frozen=True)
class Row:
    measure: str
    nodeward: str
    karpenter: str = ""
    target: str = ""
    met: bool | None = None


def calls_an_hour(rest: Rest, counted: Callable[[str], object] = bool) -> float:
    return sum(count for action, count in rest.aws_calls.items() if counted(action)) * 3600 / rest.seconds


def five_job_calls_an_hour(controller: str, rest: Rest) -> float:
    return (
        calls_an_hour(rest) + SLOW_TIMER_CALLS
        if controller == "nodeward"
        else calls_an_hour(rest, _FIVE_JOBS.fullmatch)
    )


def millicores(rest: Rest) -> float:
    return 1000 * rest.cpu_seconds / rest.seconds


def rows(result: Result) -> Iterator[Row]:
    ours, theirs = result.rest["nodeward"], result.rest.get("karpenter")
    calls = five_job_calls_an_hour("nodeward", ours)
    if not result.marking:
        yield Row("AWS calls an hour", f"{calls:,.0f}", "", "at most 450", calls <= 450)
        return

    memory, peak = ours.resident_mib, max(result.relist_peak_mib, ours.peak_mib)
    yield Row(
        "Resident memory at rest",
        f"{memory:,.0f} MiB",
        f"{theirs.resident_mib:,.0f} MiB" if theirs else "",
        "at most 60 MiB, and a tenth of Karpenter's",
        memory <= 60 and (not theirs or memory <= theirs.resident_mib / 10),
    )
    yield Row("Peak memory, through a relist", f"{peak:,.0f} MiB", "", "at most 100 MiB", peak <= 100)
    their_calls = five_job_calls_an_hour("karpenter", theirs) if theirs else None
    yield Row(
        "AWS calls an hour, the five jobs",
        f"{calls:,.0f}",
        f"{their_calls:,.0f}" if their_calls else "",
        "at most 2,000, and a tenth of Karpenter's",
        calls <= 2000 and (not theirs or calls <= calls_an_hour(theirs) / 10),
    )
    if theirs and their_calls:
        yield Row("AWS calls an hour, other jobs", "", f"{calls_an_hour(theirs) - their_calls:,.0f}")
    yield Row(
        "Kubernetes writes at rest, Lease aside",
        str(ours.writes),
        str(theirs.writes) if theirs else "",
        "0",
        not ours.writes,
    )
    yield Row(
        "CPU at rest",
        f"{millicores(ours):,.1f} millicores",
        f"{millicores(theirs):,.0f} millicores" if theirs else "",
        "at most a tenth of Karpenter's",
        millicores(ours) <= millicores(theirs) / 10 if theirs else None,
    )
    delays = {name: statistics.median(seconds) for name, seconds in result.first_drift_seconds.items()}
    yield Row(
        "Class edit to first `Drifted`",
        f"{1000 * delays['nodeward']:,.0f} ms",
        f"{1000 * delays['karpenter']:,.0f} ms" if theirs else "",
        "under 1 s, and no later than Karpenter",
        delays["nodeward"] < 1 and delays["nodeward"] == min(delays.values()),
    )
    rate, bare = result.marking.claims_per_second, statistics.mean(result.bare_rates)
    share = f"{rate:.0f} claims/s, {rate / bare:.0%} of a bare loop's {bare:.0f}"
    yield Row("Marking the fleet", share, "", "at least 90%", rate >= 0.9 * bare)
    late = result.marking.reaper_late_seconds
    yield Row(
        "A block's 10 claims deleted, while marking",
        f"{late:.1f} s after the deadline",
        "",
        "within 5 s",
        0 <= late <= 5,
    )
    yield Row("`plan` on a snapshot", f"{1000 * result.plan_seconds:,.0f} ms", "", "under 1 s", result.plan_seconds < 1)


def table(title: str, lines: list[Row]) -> str:
    verdicts = {True: "yes", False: "**no**", None: ""}
    body = [f"| {r.measure} | {r.nodeward} | {r.karpenter} | {r.target} | {verdicts[r.met]} |" for r in lines]
    return "\n".join(
        [f"### {title}", "", "| Measure | nodeward | Karpenter | Target | Met |", "|---" * 5 + "|", *body, ""]
    )


def title(result: Result) -> str:
    shape = result.shape
    selectors = "the same selectors" if shape.selector_sets == 1 else f"{shape.selector_sets} selector sets"
    return f"{shape.claims:,} claims, {shape.classes} classes, {selectors}"


def hardware() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    return f"{os.cpu_count()} cores of {model[0]}, {psutil.virtual_memory().total / 2**30:.0f} GiB"
