"""The data from which a page's script makes the list of mistakes and the timelines.

Each run's share is compressed, and the browser unpacks it only when it is to be shown.
"""

import gzip
import json
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from matplotlib.colors import to_hex

from bench.core.segment import Segment, Span
from bench.io.annotations.timing import Clock
from bench.metrics.evaluation_set import Labelling
from bench.records.run import Run
from bench.reporting.explanations.judgements import Judgement
from bench.reporting.figures.timelines import label_colours, placed
from bench.reporting.html.page import as_base64, ink_on

MOST_LISTED_SCORES = 5


def column_data(
    example: Run,
    truth: Labelling,
    clocks: Mapping[str, Clock],
    labels: Collection[str],
    runs: Sequence[Mapping[str, Any]],
) -> dict[str, Any]:
    """What runs on one dataset and protocol share, with the `run_data` of each. `labels` get colours."""
    colours = label_colours({*labels} - {example.protocol.background})
    recordings = [
        {
            "name": key,
            "quoted": shlex.quote(key),
            "frames": clocks[key].n_frames,
            "seconds": _seconds(Span(0, clocks[key].n_frames), clocks[key]),
        }
        for key in truth
    ]
    return {
        "recordings": _packed(recordings),
        "colours": [[label, to_hex(colour), ink_on(colour)] for label, colour in colours.items()],
        "truth": _packed_bars(example, truth),
        "runs": runs,
    }


def run_data(
    run: Run,
    name: str,
    judgements: Iterable[Judgement],
    predicted: Labelling,
    clocks: Mapping[str, Clock],
    most_scores: int | None = MOST_LISTED_SCORES,
) -> dict[str, Any]:
    """A run under the `name` that the page calls it, with the segments to list."""
    rows = [_row(judgement, clocks[judgement.recording], most_scores) for judgement in judgements]
    return {
        "id": run.id,
        "name": name,
        "quoted": shlex.quote(str(run.folder)),
        "count": len(rows),
        "rows": _packed(rows),
        "bars": _packed_bars(run, predicted),
    }


def _row(judgement: Judgement, clock: Clock, most_scores: int | None) -> dict[str, Any]:
    """It has the highest scores, and those of the two labels in question."""
    named, answer = (judgement.true_label, judgement.predicted_label), judgement.answer
    scores = [
        [label, float(f"{score:.3g}")]
        for rank, (label, score) in enumerate(judgement.class_scores.items())
        if most_scores is None or rank < most_scores or label in named
    ]
    return {
        "recording": judgement.recording,
        "span": judgement.span,
        "seconds": _seconds(judgement.span, clock),
        "hand": judgement.hand,
        "truth": judgement.true_label,
        "predicted": judgement.predicted_label,
        "finding": judgement.finding,
        "answer": answer and answer.span,
        "scores": scores,
    }


def _seconds(span: Span, clock: Clock) -> list[float] | None:
    seconds = clock.seconds_of(span)
    return [round(moment, 2) for moment in seconds] if seconds else None


def _packed_bars(run: Run, labelling: Labelling) -> str | None:
    """For segmentation, each recording with its actions: start, stop, label, lane and number of lanes."""
    if run.protocol.task == "classify":
        return None
    hands = run.full_protocol().hands

    def bars(segments: Sequence[Segment]) -> list[list[Any]]:
        actions = [segment for segment in segments if segment.label != run.protocol.background]
        return [[*each.span, each.label, lane, n_lanes] for each, lane, n_lanes in placed(actions, hands)]

    return _packed([[key, bars(segments)] for key, segments in labelling.items()])


def _packed(value: object) -> str:
    return as_base64(gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0))
