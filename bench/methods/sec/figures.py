"""Pictures of model chains (Fig. 5) and of a recording's chain with its blocks (Fig. 3)."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from bench.core.segment import Segment
from bench.methods.sec.chain import Rows
from bench.methods.sec.contact_chain import FILLS, contact_chain
from bench.methods.sec.learning import ModelChain
from bench.methods.sec.scene import Scene

_SYMBOLS = list(FILLS)
_FILLS = ListedColormap(list(FILLS.values()))
_MAX_ROWS, _MAX_COLUMNS, _MAX_MODELS = 16, 48, 48


def draw_models(models: Sequence[ModelChain], threshold: float) -> Figure:
    """Each model's chain, with the weights of its columns above it and of its rows beside it."""
    models = models[:_MAX_MODELS]
    across = min(4, len(models))
    down = ceil(len(models) / across)
    figure = Figure(figsize=(3.1 * across, 1.65 * down + 0.5), dpi=90)
    figure.subplots_adjust(0.06, 0.03, 0.98, 1 - 0.95 / (1.65 * down + 0.5), wspace=0.4, hspace=0.85)
    figure.suptitle(
        f"N not touching, T touching, A absent. Unknown below a similarity of {threshold:.0%}", size=10
    )
    for index, model in enumerate(models):
        axes = figure.add_subplot(down, across, index + 1)
        _cells(axes, model.rows, [f"{weight:.2f}" for weight in model.column_weights])
        axes.set_yticks(range(len(model.rows)), [f"{weight:.2f}" for weight in model.row_weights])
        axes.set_ylim(max(len(model.rows), 3) - 0.5, -0.5)
        axes.set_title(f"{model.label} ({model.samples} samples)", size=10, parse_math=False)
    return figure


def draw_chain(recording: str, scene: Scene, actions: Sequence[Segment]) -> Figure:
    """The start of a recording's mended chain: the hands' blocks are framed, and the actions lie below."""
    tracks = scene.tracks
    rows, pairs, names, frames, _ = contact_chain(scene, tracks.extent, _MAX_ROWS, _MAX_COLUMNS)
    width, height = max(6, 0.26 * len(frames) + 1.6), 0.27 * len(rows) + 2.2
    figure = Figure(figsize=(width, height), dpi=90)
    figure.subplots_adjust(1.3 / width, 0.02, 0.99, 1 - 0.75 / height)
    axes = figure.add_subplot()
    title = f"Key frames of {recording}" if rows else f"No contact changes in {recording}"
    axes.set_title(title, size=10, parse_math=False)
    _cells(axes, rows, [str(frame) for frame in frames] if rows else [])
    axes.tick_params(axis="x", labelrotation=90)
    axes.set_yticks(range(len(rows)), names, parse_math=False)
    for row, pair in enumerate(pairs):
        for period in tracks.contacts[pair] if scene.hands.keys() & pair else ():
            left, right = np.searchsorted(frames, period)
            axes.add_patch(Rectangle((left - 0.5, row - 0.5), right - left, 1, fill=False, lw=1.6))
    for index, action in enumerate(a for a in actions if a.start <= frames[-1]):
        left, right = np.searchsorted(frames, action.span)
        y = len(rows) + 0.4 + 1.2 * (index % 4)
        axes.add_patch(Rectangle((left - 0.5, y - 0.5), right - left, 1, color="#b9dfb0"))
        axes.text(left - 0.4, y, action.label, va="center", size=8, parse_math=False, clip_on=True)
    axes.set_ylim(len(rows) + 4.8, -0.5)
    return figure


def draw_layers(
    layers: Sequence[tuple[Sequence[str], Sequence[Sequence[float]]]], cues: Sequence[str]
) -> Figure:
    """For each family of classes, the weight that each class gives to each standardised cue."""
    layers = layers[:4]
    figure = Figure(figsize=(4.8 * len(layers), 4.2), dpi=90, layout="constrained")
    for axes, (classes, weights) in zip(
        figure.subplots(1, len(layers), squeeze=False)[0], layers, strict=True
    ):
        step = 0.8 / len(classes)
        bars = [axes.barh(np.arange(len(cues)) + step * i, row, step) for i, row in enumerate(weights)]
        axes.set_yticks(np.arange(len(cues)) + 0.4 - step / 2, cues, size=8)
        axes.invert_yaxis()
        axes.set_xlabel("weight")
        for text in axes.legend(bars, classes, fontsize=8).get_texts():
            text.set_parse_math(False)
    return figure


def _cells(axes: Axes, rows: Rows, headings: Sequence[str]) -> None:
    if rows:
        codes = [[_SYMBOLS.index(symbol) for symbol in row] for row in rows]
        axes.imshow(codes, cmap=_FILLS, vmin=0, vmax=2, aspect="auto", interpolation="nearest")
    for y, row in enumerate(rows):
        for x, symbol in enumerate(row):
            axes.text(x, y, symbol, ha="center", va="center", size=8)
    axes.set_xticks(range(len(headings)), headings)
    axes.tick_params(top=False, labeltop=True, bottom=False, labelbottom=False, left=False, labelsize=8)
    axes.spines[:].set_visible(False)
