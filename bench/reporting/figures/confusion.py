"""The picture of a run's confusion matrix."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bench.io.figures import legible
from bench.records.run import Run
from bench.reporting.wording import shortened

_NUMBERED_UP_TO = 24


def draw_confusion(run: Run) -> Figure:
    """Each true class's row in percent, with its support."""
    labels = [legible(shortened(label)) for label in run.confusion.labels]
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
    text: dict[str, Any] = {"fontsize": 8, "parse_math": False}
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor", **text)
    axes.set_yticks(range(len(labels)), rows, **text)
    axes.set_xlabel("Predicted, in percent of the row")
    axes.set_ylabel(f"True ({'spans' if run.protocol.task == 'classify' else 'frames'})")
    for row, column in np.argwhere(shares >= 0.5) if numbered else ():
        share = shares[row, column]
        colour = "w" if share > 55 else "k"
        axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour, **text)
    figure.suptitle(f"{run.label}\n{run.data_label}, {run.protocol.name}", fontsize=10, parse_math=False)
    return figure
