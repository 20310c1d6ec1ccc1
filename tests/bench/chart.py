"""Draws figures as an SVG, with one panel of bars for each measure."""

from collections.abc import Callable, Iterator, Sequence

from bench import game_day
from bench.measures import Rest
from bench.report import figure, five_job_calls_an_hour, millicores
from bench.trial import Result
from rig.common import Json

# For each row of the chart, the value of each series.
Panel = list[list[float]]

_AT_REST: dict[str, Callable[[str, Rest], float]] = {
    "Resident memory, MiB": lambda _, rest: rest.resident_mib,
    "CPU, millicores": lambda _, rest: millicores(rest),
    "AWS calls an hour, the five jobs": five_job_calls_an_hour,
}
_OURS, _KARPENTER, _LATEST = "#0969da", "#9a6700", "#8c959f"
_LABELS, _PANEL, _LONGEST_BAR, _BAR, _TOP = 150, 250, 170, 16, 68
# Of a letter, on average.
_LETTER = 7


def svg(results: list[Result]) -> str:
    series = {"nodeward": _OURS, "Karpenter, whose memory and CPU also serve its other jobs": _KARPENTER}
    panels = {
        name: [[read(controller, rest) for controller, rest in result.rest.items()] for result in results]
        for name, read in _AT_REST.items()
    }
    rows = [f"{result.shape.claims:,} claims" for result in results]
    return _draw("What nodeward and Karpenter use at rest", series, rows, panels)


def game_day_svg(days: Json) -> str:
    series = {
        "Karpenter, reverted after 30 minutes": _KARPENTER,
        "launches: Latest, reverted too": _LATEST,
        "nodeward, with no revert": _OURS,
    }
    measures: dict[str, Callable[[Json], float]] = {
        "Nodes where a workload met it": lambda day: day["nodes_reached"],
        "Pod-minutes unavailable": lambda day: game_day.cost(day, days),
        "Minutes to recover": lambda day: day["minutes_to_recover"],
    }
    panels: dict[str, Panel] = {
        name: [[round(read(day)) for day in setups] for _, setups in days["bad"]] for name, read in measures.items()
    }
    return _draw(f"What a bad change costs {days['nodes']} busy nodes", series, [k for k, _ in days["bad"]], panels)


def _draw(title: str, series: dict[str, str], rows: list[str], panels: dict[str, Panel]) -> str:
    """`series` has the colour of each, by its label."""
    group = _BAR * len(series) + 14
    width, height = _LABELS + _PANEL * len(panels), _TOP + group * len(rows)
    lines = [
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
            ' font-family="sans-serif" font-size="13" fill="#1f2328">'
        ),
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *_legend(series),
        *(_text(10, _TOP + group * index + _BAR * len(series) // 2 + 3, row) for index, row in enumerate(rows)),
    ]
    for column, (name, panel) in enumerate(panels.items()):
        lines += _panel(name, _LABELS + _PANEL * column, panel, list(series.values()), group)
    return "\n".join([*lines, "</svg>\n"])


def _legend(series: dict[str, str]) -> Iterator[str]:
    x = _LABELS
    for label, colour in series.items():
        yield f'<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/>'
        yield _text(x + 18, 23, label)
        x += 30 + _LETTER * len(label)


def _panel(name: str, x: int, panel: Panel, colours: Sequence[str], group: int) -> Iterator[str]:
    largest = max(value for row in panel for value in row)
    yield f'<g font-weight="bold">{_text(x, _TOP - 12, name)}</g>'
    for row, values in enumerate(panel):
        for index, value in enumerate(values):
            y, length = _TOP + group * row + _BAR * index, max(1, round(_LONGEST_BAR * value / largest))
            yield f'<rect x="{x}" y="{y}" width="{length}" height="{_BAR - 3}" fill="{colours[index]}"/>'
            yield _text(x + length + 5, y + 11, figure(value))


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}">{text}</text>'
