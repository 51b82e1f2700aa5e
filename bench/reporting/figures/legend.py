"""A legend whose labels are users' text."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import FigureBase

from bench.reporting.wording import shortened


def add_legend(figure: FigureBase, handles: Iterable[Artist], labels: Sequence[str], **layout: Any) -> None:
    """Matplotlib would read `$` as mathematics, and skip a label that begins with `_`."""
    legend = figure.legend(list(handles), ["-"] * len(labels), fontsize=8, frameon=False, **layout)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=shortened(label), parse_math=False)
