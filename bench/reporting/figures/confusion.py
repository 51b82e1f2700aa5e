"""The picture of a run's confusion matrix."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.records.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_log = logging.getLogger(__name__)
_NUMBERED_UP_TO = 24
_LABEL_CHARACTERS = 36


def draw_confusion(run: Run) -> "Figure":
    """Each true class's row in percent, with its support."""
    from matplotlib.figure import Figure

    labels = [
        label if len(label) <= _LABEL_CHARACTERS else label[: _LABEL_CHARACTERS - 1] + "…"
        for label in run.confusion.labels
    ]
    counts = np.array(run.confusion.counts).reshape(len(labels), len(labels))
    support = counts.sum(axis=1)
    shares = 100 * counts / np.maximum(support, 1)[:, None]
    numbered = len(labels) <= _NUMBERED_UP_TO
    side = min(max(len(labels) * (0.4 if numbered else 0.16), 3.0), 24.0)
    margin = 0.9 + 0.07 * max(map(len, labels), default=0)
    figure = Figure((side + margin + 1.2, side + margin + 0.5), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
    rows = [f"{label} ({count:,})" for label, count in zip(labels, support, strict=True)]
    axes.set_xticks(
        range(len(labels)),
        labels,
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        fontsize=8,
        parse_math=False,
    )
    axes.set_yticks(range(len(labels)), rows, fontsize=8, parse_math=False)
    axes.set_xlabel("Predicted, in percent of the row")
    axes.set_ylabel(f"True ({'spans' if run.protocol.task == 'classify' else 'frames'})")
    for row, column in np.argwhere(shares >= 0.5) if numbered else ():
        share = shares[row, column]
        axes.text(
            column,
            row,
            f"{share:.0f}",
            ha="center",
            va="center",
            fontsize=8,
            color="w" if share > 55 else "k",
        )
    figure.suptitle(f"{run.label}\n{run.data_label}, {run.protocol.name}", fontsize=10, parse_math=False)
    return figure


def add_confusion(run: Run) -> None:
    """Draw `figures/confusion.png` if the run lacks it. A failure loses only the picture."""
    path = run.folder / "figures" / "confusion.png"
    if run.confusion.labels and not path.exists():
        try:
            with replacing(path) as temporary:
                draw_confusion(run).savefig(temporary)
        except BenchError as error:
            _log.warning("%s", error)
