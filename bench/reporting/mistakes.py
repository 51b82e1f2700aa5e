"""Where a run went wrong."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bench.evaluation.scoring import score_groups
from bench.metrics.evaluation_set import Labelling
from bench.metrics.registry import find_metrics
from bench.records.run import Run, Scores
from bench.reporting.explanations.judgements import Judgement, judged
from bench.reporting.formats.tables import Table
from bench.reporting.wording import percent

_Item = TypeVar("_Item")

_ROWS = 8
_BY_RECORDING = find_metrics(["accuracy", "edit", "f1_50"])


def wrong_segments(run: Run, truth: Labelling, predicted: Labelling) -> list[Judgement]:
    """All the run's mistakes, the most telling first.

    That is the worst one of each pair of true and predicted label, then the second worst, and so on.
    A given span is the worse the surer the method was, and a segment the longer it is.
    """
    protocol = run.full_protocol()
    wrong = [
        judgement
        for key in run.recordings
        for judgement in judged(protocol, key, truth[key], predicted[key])
        if judgement.is_wrong
    ]
    wrong.sort(key=_confidence if protocol.task == "classify" else _length, reverse=True)
    seen = Counter[tuple[str, str]]()
    turns = []
    for judgement in wrong:
        turns.append(seen[pair := (judgement.true_label, judgement.predicted_label)])
        seen[pair] += 1
    return [wrong[place] for place in np.argsort(turns, kind="stable")]


def _confidence(judgement: Judgement) -> float:
    answer = judgement.answer
    return answer.score if answer and answer.score is not None else -np.inf


def _length(judgement: Judgement) -> float:
    return judgement.span.length


def ranked_recordings(run: Run, truth: Labelling, predicted: Labelling) -> dict[str, Scores]:
    """Each test recording's scores, the least accurate first."""
    protocol, n_frames = run.full_protocol(), {key: item.n_frames for key, item in run.recordings.items()}
    scored = score_groups(protocol, truth, predicted, n_frames, {key: key for key in n_frames}, _BY_RECORDING)
    return {key: scored[key] for key in sorted(scored, key=lambda key: (scored[key]["accuracy"], key))}


def evenly_spaced(items: Sequence[_Item], most: int) -> list[_Item]:
    """The first and the last of `items`, and others at equal steps between them."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def worst_errors(run: Run, truth: Labelling, predicted: Labelling) -> list[Table]:
    """The commonest confusions and, for segmentation, the worst recordings. A faultless run has none."""
    recordings = [_worst_recordings(run, truth, predicted)] if run.protocol.task == "segment" else []
    return [table for table in (_confusions(run), *recordings) if table.rows]


def _confusions(run: Run) -> Table:
    labels = run.confusion.labels
    pairs = [
        (true, taken, count, 100 * count / sum(row))
        for true, row in zip(labels, run.confusion.counts, strict=True)
        for taken, count in zip(labels, row, strict=True)
        if count and taken != true
    ]
    pairs.sort(key=lambda pair: -pair[2])
    return Table(
        "Commonest confusions",
        ["True", "Predicted", "Spans" if run.protocol.task == "classify" else "Frames", "% of the class"],
        [[true, taken, f"{count:,}", percent(share)] for true, taken, count, share in pairs[:_ROWS]],
        n_text=2,
    )


def _worst_recordings(run: Run, truth: Labelling, predicted: Labelling) -> Table:
    rows = [
        [key, *(percent(scores.get(metric.name)) for metric in _BY_RECORDING)]
        + [str(sum(s.label != run.protocol.background for s in side[key])) for side in (truth, predicted)]
        for key, scores in ranked_recordings(run, truth, predicted).items()
        if scores["accuracy"] < 100
    ]
    header = ["Recording", *(metric.title for metric in _BY_RECORDING), "True actions", "Predicted"]
    return Table("Least accurate recordings", header, rows[:_ROWS])
