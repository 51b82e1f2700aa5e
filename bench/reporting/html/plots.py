"""A column's plots, each drawn once for a wide screen or paper and once for a phone."""

import io
import textwrap
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from bench.io.figures import save_figure
from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.figures.cost import draw_cost
from bench.reporting.figures.sweep import draw_sweep

_DPI = 150
_NARROW_INCHES, _NARROW_HEIGHT_INCHES, _LEGEND_ROW_INCHES = 3.7, 3.2, 0.19
_NARROW_CHARACTERS = 40


class Plot(NamedTuple):
    """Two PNG files. The wide one is `width` pixels wide on the page."""

    wide: bytes
    narrow: bytes
    width: int


def plots_of(column: Column, metric: Metric) -> dict[str, Plot]:
    """The plots that the column allows, by caption."""
    figures = {
        f"{metric.title} against the swept parameter": draw_sweep(column, metric),
        f"{metric.title} against cost": draw_cost(column, metric),
    }
    return {caption: _plot(figure) for caption, figure in figures.items() if figure}


def _plot(figure: Figure) -> Plot:
    """In the narrow one, the legends stand below."""
    for axes in figure.axes:
        for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
            text.set(fontsize=9, text=textwrap.fill(text.get_text(), _NARROW_CHARACTERS))
    wide, width = _png(figure), round(100 * figure.get_figwidth())
    legend_rows = 0
    for legend in figure.findobj(Legend):
        legend.set_loc("outside lower center")
        legend_rows = max(legend_rows, len(legend.get_texts()))
    height = len(figure.axes) * (_NARROW_HEIGHT_INCHES + _LEGEND_ROW_INCHES * legend_rows)
    figure.set_size_inches(_NARROW_INCHES, height)
    return Plot(wide, _png(figure), width)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    with rc_context({"savefig.dpi": _DPI}):
        save_figure(figure, buffer)
    return buffer.getvalue()
