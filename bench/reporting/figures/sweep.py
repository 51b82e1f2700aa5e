"""The picture of score against a swept parameter."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import ScaledTranslation

from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.names import varied_settings
from bench.reporting.comparison.results import MethodResult
from bench.reporting.figures.axes import label_scores, looks
from bench.reporting.figures.legend import add_legend
from bench.reporting.wording import natural_order, shortened

_MOST_LINES = 10
_MOST_TICKS = 12
_LOGARITHMIC_FROM_RATIO = 30
_SHIFT_BETWEEN_LINES = 0.03
"""In inches, so that one line's intervals do not hide another's."""


def sweeps_of(column: Column, metric: Metric) -> dict[str, list[MethodResult]]:
    """By method, its rows in the column, the best first, if they differ in their settings.

    A tuned run has no one value of its parameter, and is no part of a sweep.
    """
    by_method = defaultdict(list)
    for result, _ in column.ranked(metric):
        if not result.runs[0].tuning:
            by_method[result.runs[0].method.name].append(result)
    return {method: results for method, results in sorted(by_method.items()) if _varied(results)}


def draw_sweep(column: Column, metric: Metric) -> Figure | None:
    """A plot for each swept method, or None if there is none.

    The parameter with the most values runs across, and each combination of the others has a line.
    """
    if not (sweeps := sweeps_of(column, metric)):
        return None
    figure = Figure((7, 3.4 * len(sweeps)), dpi=100, layout="constrained")
    panels = figure.subfigures(len(sweeps), squeeze=False)[:, 0]
    for panel, (method, results) in zip(panels, sweeps.items(), strict=True):
        axes = panel.subplots()
        _draw_lines(panel, axes, results, metric)
        (low, high), (least, most) = axes.get_ylim(), metric.limits
        margin = 0.03 * (high - low)
        axes.set_ylim(max(low, least - margin), min(high, most + margin))
        label_scores(axes, column, metric, f"{method} on {column.title}")
    return figure


def _varied(results: Sequence[MethodResult]) -> list[str]:
    return varied_settings([result.runs[0] for result in results])


def _value(result: MethodResult, key: str) -> Any:
    method = result.runs[0].method
    return method.settings.get(key, method.parameters.get(key, "not set"))


def _draw_lines(panel: SubFigure, axes: Axes, results: Sequence[MethodResult], metric: Metric) -> None:
    keys = _varied(results)
    across = max(keys, key=lambda key: len({str(_value(result, key)) for result in results}))
    places = _set_scale(axes, [_value(result, across) for result in results])
    axes.set_xlabel(shortened(across, 70), parse_math=False)
    lines = defaultdict(list)
    for result in results:
        name = " ".join(f"{key}={_value(result, key)}" for key in keys if key != across)
        lines[name].append((places[str(_value(result, across))], result))
    names = sorted(list(lines)[:_MOST_LINES], key=natural_order)
    for number, (name, look) in enumerate(zip(names, looks(), strict=False)):
        points = sorted(lines[name], key=lambda point: point[0])
        _draw_line(axes, points, metric, look, _SHIFT_BETWEEN_LINES * (number - (len(names) - 1) / 2))
    if len(lines) > 1:
        title = f"The best {len(names)} of {len(lines)}" if len(lines) > len(names) else None
        add_legend(panel, axes.lines, names, loc="outside right upper", title=title, title_fontsize=8)


def _draw_line(
    axes: Axes,
    points: Sequence[tuple[float, MethodResult]],
    metric: Metric,
    look: dict[str, Any],
    shift: float,
) -> None:
    """Points of several versions of a method at one value are not joined."""
    places = [place for place, _ in points]
    scores = [result.score(metric) or 0.0 for _, result in points]
    style = "-" if len(set(places)) == len(places) else ""
    drawn: list[Artist] = [*axes.plot(places, scores, linestyle=style, markersize=4, **look)]
    for place, result in points:
        if interval := result.interval(metric):
            drawn.append(axes.vlines(place, *interval, color=look["color"], linewidth=1, alpha=0.6))
    for artist in drawn:
        artist.set_transform(axes.transData + ScaledTranslation(shift, 0, axes.figure.dpi_scale_trans))


def _set_scale(axes: Axes, values: Sequence[Any]) -> dict[str, float]:
    """Lay out the horizontal axis, and give each value's place on it by the value's text."""
    texts = sorted(set(map(str, values)), key=natural_order)
    if all(type(value) in (int, float) and math.isfinite(value) for value in values):
        places = {text: float(text) for text in texts}
        if min(values) > 0 and max(values) >= _LOGARITHMIC_FROM_RATIO * min(values):
            axes.set_xscale("log")
        if len(places) <= _MOST_TICKS:
            axes.set_xticks(list(places.values()), [f"{place:g}" for place in places.values()])
            axes.set_xticks([], minor=True)
        return places
    labels = [shortened(text, 20) for text in texts]
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if sum(map(len, labels)) > 50 else {}
    axes.set_xticks(range(len(texts)), labels, parse_math=False, **slant)
    return {text: place for place, text in enumerate(texts)}
