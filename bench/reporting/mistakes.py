"""Where a run went most wrong."""

from bench.evaluation.scoring import score_groups
from bench.metrics.evaluation_set import Labelling
from bench.metrics.registry import find_metrics
from bench.records.run import Run, Scores
from bench.reporting.formats.tables import Table
from bench.reporting.wording import NOTHING, percent

_ROWS = 8
_BY_RECORDING = find_metrics(["accuracy", "edit", "f1_50"])


def ranked_recordings(run: Run, truth: Labelling, predicted: Labelling) -> dict[str, Scores]:
    """Each test recording's scores, the least accurate first."""
    protocol, n_frames = run.full_protocol(), {key: item.n_frames for key, item in run.recordings.items()}
    scored = score_groups(protocol, truth, predicted, n_frames, {key: key for key in n_frames}, _BY_RECORDING)
    return {key: scored[key] for key in sorted(scored, key=lambda key: (scored[key]["accuracy"], key))}


def worst_errors(run: Run) -> list[Table]:
    """The commonest confusions, and the worst spans or recordings. A faultless run has none."""
    details = _wrong_spans if run.protocol.task == "classify" else _worst_recordings
    return [table for table in (_confusions(run), details(run, run.truth(), run.predictions())) if table.rows]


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


def _wrong_spans(run: Run, truth: Labelling, predicted: Labelling) -> Table:
    wrong = []
    for key, segments in truth.items():
        answers = {segment.span: segment for segment in predicted[key]}
        given = {(segment.span, segment.label) for segment in predicted[key]}
        wrong += [
            (key, true, answers[true.span]) for true in segments if (true.span, true.label) not in given
        ]
    wrong.sort(key=lambda item: float("inf") if item[2].score is None else -item[2].score)
    rows = [
        [
            *(key, true.label, answer.label, f"{true.start} to {true.stop}"),
            NOTHING if answer.score is None else f"{answer.score:.3g}",
        ]
        for key, true, answer in wrong[:_ROWS]
    ]
    title = f"Wrong spans, the most confident first ({len(rows)} of {len(wrong)})"
    return Table(title, ["Recording", "True", "Predicted", "Frames", "Confidence"], rows, n_text=3)


def _worst_recordings(run: Run, truth: Labelling, predicted: Labelling) -> Table:
    rows = [
        [key, *(percent(scores.get(metric.name)) for metric in _BY_RECORDING)]
        + [str(sum(s.label != run.protocol.background for s in side[key])) for side in (truth, predicted)]
        for key, scores in ranked_recordings(run, truth, predicted).items()
        if scores["accuracy"] < 100
    ]
    header = ["Recording", *(metric.title for metric in _BY_RECORDING), "True actions", "Predicted"]
    return Table("Least accurate recordings", header, rows[:_ROWS])
