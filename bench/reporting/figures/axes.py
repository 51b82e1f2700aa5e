"""What the plots of a column's scores share."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

from matplotlib import color_sequences
from matplotlib.axes import Axes

from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.wording import shortened


def looks() -> Iterator[dict[str, Any]]:
    """Colours, each with a marker, so that lines can be told apart in grey too."""
    for colour, marker in zip(cycle(color_sequences["tab10"]), cycle("osD^vPX")):
        yield {"color": colour, "marker": marker}


def label_scores(axes: Axes, column: Column, metric: Metric, title: str) -> None:
    """Name the vertical axis, with the classes that the metric counts as one, and give the plot a title."""
    unit = "%" if metric.measured_in == "percent" else metric.measured_in
    lines = [f"{metric.title} ({unit}), 95% interval"]
    if merged := column.merged_in(metric):
        lines.append(f"{shortened(merged)} as one class")
    axes.set_ylabel("\n".join(lines), fontsize=9, parse_math=False)
    axes.set_title(shortened(title, 70), fontsize=10, parse_math=False)
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
