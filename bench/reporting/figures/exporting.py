"""A comparison's pictures as files for a paper."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from bench.core.errors import BenchError
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import FIGURE
from bench.io.atomic import replacing
from bench.metrics.metric import Metric
from bench.records.run import Run
from bench.reporting.comparison.columns import Column
from bench.reporting.figures.saving import usual_figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FigureKind = Literal["confusion", "timelines", "cost", "sweep"]
_Plotted = Sequence[tuple[Column, Sequence[Metric]]]
"""Columns, each with the metrics to plot."""

_Drawing = tuple[tuple[str, ...], Callable[[], "Figure | None"]]
"""The words that tell a picture from others of its kind, and what draws it."""

_MOST_CHARACTERS = 60
_NEEDS = {
    "confusion": "a run with something to score",
    "timelines": "a run whose task is to segment",
    "cost": "a run that bench made itself, since predictions from elsewhere have no cost",
    "sweep": "runs of one method with several settings, as from bench run --set NAME=1,2,3",
}


def export_figures(shown: _Plotted, kind: FigureKind, out: Path) -> list[Path]:
    """Write each picture of this kind. If there are several, each file's name says what tells it apart."""
    from bench.io.figures import save_figure

    if kind not in get_args(FigureKind):
        raise BenchError(f"There is no figure {kind!r}. Choose from {', '.join(get_args(FigureKind))}.")
    if not (drawings := list(_drawings(shown, kind))):
        raise BenchError(f"These runs have no figure {kind!r}. It needs {_NEEDS[kind]}.")
    paths = _paths(out, [words for words, _ in drawings])
    for path in paths:
        guard_output(path, FIGURE)
    for path, (_, draw) in zip(paths, drawings, strict=True):
        if figure := draw():
            with replacing(path) as temporary:
                save_figure(figure, temporary, path.suffix[1:].lower())
    return paths


def _drawings(shown: _Plotted, kind: FigureKind) -> Iterator[_Drawing]:
    from bench.reporting.figures.cost import draw_cost
    from bench.reporting.figures.sweep import draw_sweep, sweeps_of

    for column, metrics in shown:
        for metric in metrics:
            if kind == "cost" and any(result.cost for result, _ in column.ranked(metric)):
                yield (column.title, metric.name), partial(draw_cost, column, metric)
            if kind == "sweep" and sweeps_of(column, metric):
                yield (column.title, metric.name), partial(draw_sweep, column, metric)
        for result in column.results.values():
            run = result.runs[0]
            if (draw := usual_figures(run).get(kind)) and run.confusion.labels:
                yield (column.title, result.name), partial(draw, _called(run, result.method))


def _called(run: Run, name: str) -> Run:
    """A copy of the run whose label, and so whose pictures' title, is the row's name."""
    method = run.method.model_copy(update={"name": name, "settings": {}})
    return run.model_copy(update={"method": method, "tuning": None})


def _paths(out: Path, words: Sequence[tuple[str, ...]]) -> list[Path]:
    """Names that differ even where the file system ignores case."""
    differ = [len(set(alike)) > 1 for alike in zip(*words, strict=True)]
    paths, times = [], Counter[str]()
    for own in words:
        parts = [
            re.sub(r"[^\w.=+]+", "-", word).strip("-")[:_MOST_CHARACTERS] for word in compress(own, differ)
        ]
        stem = "-".join([out.stem, *parts])
        times[stem.casefold()] += 1
        number = times[stem.casefold()]
        paths.append(out.parent / f"{stem}{f'~{number}' if number > 1 else ''}{out.suffix}")
    return paths
