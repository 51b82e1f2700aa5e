"""The picture of score against cost."""

from matplotlib.figure import Figure

from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.figures.axes import label_scores, looks
from bench.reporting.figures.legend import add_legend
from bench.reporting.wording import natural_order

_MOST_METHODS = 20
_LEAST_S = 0.01


def draw_cost(column: Column, metric: Metric) -> Figure | None:
    """The best methods' scores and intervals against CPU time. None if no cost is known."""
    ranked = [(result, score) for result, score in column.ranked(metric) if result.cost][:_MOST_METHODS]
    if not ranked:
        return None
    ranked.sort(key=lambda pair: natural_order(pair[0].name))
    figure = Figure((8, max(3.2, 0.8 + 0.22 * len(ranked))), dpi=100, layout="constrained")
    axes = figure.subplots()
    for (result, score), look in zip(ranked, looks(), strict=False):
        cpu_s = max(result.cost["cpu_s"], _LEAST_S)
        axes.plot(cpu_s, score, linestyle="", clip_on=False, **look)
        if interval := result.interval(metric):
            axes.vlines(cpu_s, *interval, color=look["color"], linewidth=1)
    in_percent = metric.measured_in == "percent"
    axes.set(
        xscale="log",
        xlim=(axes.dataLim.x0 / 3.2, axes.dataLim.x1 * 3.2),
        ylim=(0, max(100, axes.dataLim.y1)) if in_percent and axes.dataLim.y0 >= 0 else None,
        xlabel="CPU seconds: extracting, fitting and predicting",
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    label_scores(axes, column, metric, column.title)
    add_legend(figure, axes.lines, [result.name for result, _ in ranked], loc="outside right upper")
    return figure
