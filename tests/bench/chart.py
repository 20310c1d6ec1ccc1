"""Draws what the two controllers use at rest, as an SVG with one panel of bars for each measure."""

from collections.abc import Callable, Iterator

from bench.measures import Rest
from bench.report import figure, five_job_calls_an_hour, millicores
from bench.trial import Result

_PANELS: dict[str, Callable[[str, Rest], float]] = {
    "Resident memory, MiB": lambda _, rest: rest.resident_mib,
    "CPU, millicores": lambda _, rest: millicores(rest),
    "AWS calls an hour, the five jobs": five_job_calls_an_hour,
}
_SERIES = {
    "nodeward": ("nodeward", "#0969da"),
    "karpenter": ("Karpenter, whose memory and CPU also serve its other jobs", "#9a6700"),
}
_LABELS, _PANEL, _LONGEST_BAR, _BAR, _TOP = 110, 240, 170, 20, 68


def svg(results: list[Result]) -> str:
    group = _BAR * len(_SERIES) + 14
    width, height = _LABELS + _PANEL * len(_PANELS), _TOP + group * len(results)
    return "\n".join(
        [
            (
                f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
                ' font-family="sans-serif" font-size="13" fill="#1f2328">'
            ),
            "<title>What nodeward and Karpenter use at rest</title>",
            f'<rect width="{width}" height="{height}" fill="#fff"/>',
            *_legend(),
            *(_text(10, _TOP + group * row + _BAR + 4, f"{r.shape.claims:,} claims") for row, r in enumerate(results)),
            *(part for column, name in enumerate(_PANELS) for part in _panel(name, column, results, group)),
            "</svg>\n",
        ]
    )


def _legend() -> Iterator[str]:
    for index, (label, colour) in enumerate(_SERIES.values()):
        x = _LABELS + 110 * index
        yield f'<rect x="{x}" y="12" width="12" height="12" fill="{colour}"/>'
        yield _text(x + 18, 23, label)


def _panel(name: str, column: int, results: list[Result], group: int) -> Iterator[str]:
    x, read = _LABELS + _PANEL * column, _PANELS[name]
    largest = max(read(controller, rest) for result in results for controller, rest in result.rest.items())
    yield f'<g font-weight="bold">{_text(x, _TOP - 12, name)}</g>'
    for row, result in enumerate(results):
        for index, (controller, rest) in enumerate(result.rest.items()):
            value, y = read(controller, rest), _TOP + group * row + _BAR * index
            length = max(1, round(_LONGEST_BAR * value / largest))
            yield f'<rect x="{x}" y="{y}" width="{length}" height="{_BAR - 3}" fill="{_SERIES[controller][1]}"/>'
            yield _text(x + length + 5, y + 13, figure(value))


def _text(x: int, y: int, text: str) -> str:
    return f'<text x="{x}" y="{y}">{text}</text>'
