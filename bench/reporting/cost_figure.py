"""The picture of score against cost."""

from itertools import cycle
from typing import TYPE_CHECKING

from bench.reporting.columns import Column
from bench.reporting.legend import add_legend
from bench.reporting.wording import metric_title, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_METHODS = 20
_LEAST_S = 0.01


def draw_cost(column: Column, metric: str) -> "Figure | None":
    """The best methods' scores and intervals against CPU time and memory. None if no cost is known."""
    from matplotlib import color_sequences
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, NullFormatter

    ranked = [(result, score) for result, score in column.ranked(metric) if result.cost][:_MOST_METHODS]
    if not ranked:
        return None
    figure = Figure((10, max(3.2, 0.8 + 0.22 * len(ranked))), dpi=100, layout="constrained")
    time, memory = figure.subplots(1, 2, sharey=True)
    looks = zip(cycle(color_sequences["tab10"]), cycle("osD^vPX"), ranked, strict=False)
    for colour, marker, (result, score) in looks:
        places = (time, max(result.cost["cpu_s"], _LEAST_S)), (memory, result.cost["peak_memory_mb"])
        for axes, cost in places:
            axes.plot(cost, score, marker, color=colour, clip_on=False)
            if interval := result.interval(metric):
                axes.vlines(cost, *interval, color=colour, linewidth=1)
    time.set(xscale="log", xlabel="CPU seconds: extracting, fitting and predicting")
    time.xaxis.set(
        major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_formatter=NullFormatter()
    )
    time.set_xlim(time.get_xlim()[0] / 3.2, time.get_xlim()[1] * 3.2)
    time.set_ylim(0, max(100, time.dataLim.y1))
    time.set_ylabel(f"{metric_title(metric)} (%), with 95% interval", parse_math=False)
    memory.set(xlabel="Peak memory (MB)", xlim=(0, 1.1 * memory.dataLim.x1 + 1))
    for axes in (time, memory):
        axes.grid(color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    add_legend(figure, time.lines, [result.method for result, _ in ranked], loc="outside right upper")
    figure.suptitle(shortened(column.title, 80), fontsize=10, parse_math=False)
    return figure
