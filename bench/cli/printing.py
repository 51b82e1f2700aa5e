"""Runs as the terminal shows them."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.cli.stdout import reserved_stdout
from bench.core.segment import Segment
from bench.metrics.builtin import METRICS
from bench.records.run import Run, TuningRecord, assignments
from bench.reporting.comparison.rows import grouped, row_labels
from bench.reporting.fields import fold_notes, merged_classes, merged_notes, run_fields
from bench.reporting.formats.tables import text_table
from bench.reporting.wording import percent

if TYPE_CHECKING:
    from bench.evaluation.tracking import TrackedObject

_SCORED_ON = {
    "val": "the val recordings",
    "subjects": "held-out training subjects",
    "folds": "held-out training folds",
    "recordings": "held-out training recordings",
}
_SWEEP_NOTE = (
    "These settings were all scored on the test data, so picking the best row is tuning on test data. "
    "Report every row, or give the values to --tune, which chooses on the training side."
)


def run_object(run: Run) -> dict[str, Any]:
    """What `--json` prints."""
    whole = run.model_dump(mode="json")
    return {
        "id": run.id,
        "folder": str(run.folder),
        **run_fields(run),
        **{key: whole["method"][key] for key in ("settings", "streams")},
        "options": run.dataset.options,
        "untrained": run.protocol.untrained,
        "merged": merged_classes(run),
        **{key: whole[key] for key in ("metrics", "folds", "classes", "cost", "transfer", "tuning")},
    }


def run_text(run: Run) -> str:
    """A heading, what the scores rest on, the scores by fold, and the cost."""
    folds = run.folds if len(run.folds) > 1 else {}
    in_percent = run.metrics.keys() <= {m.name for m in METRICS if m.measured_in == "percent"}
    rows = [
        ["%" if in_percent else "metric", "mean" if folds else "score", *(f"fold {name}" for name in folds)]
    ]
    for metric, value in run.metrics.items():
        rows.append([metric, percent(value), *(percent(scores.get(metric)) for scores in folds.values())])
    lines = [f"{run.label} on {run.data_label}, protocol {run.protocol.name}, seed {run.seed}", _basis(run)]
    lines += [*fold_notes(run), *merged_notes(run), "", text_table(rows), ""]
    if run.tuning:
        lines += [tuning_text(run.tuning), ""]
    if transfer := run.transfer:
        classes = [[label, transfer.labels[label], str(count)] for label, count in transfer.support.items()]
        lines += [text_table([["target class", "scored as", "support"], *classes], 2), ""]
        lines.append(f"Unmapped, and so Unknown: {', '.join(transfer.unmapped) or 'none'}")
        lines.append(
            f"Chance accuracy {transfer.chance:.1f}; always the commonest trained class "
            f"{transfer.majority:.1f}"
        )
    if cost := run.cost:
        tuning = f" ({run.tuning.cpu_s:.1f} s of it tuning)" if run.tuning else ""
        lines.append(
            f"CPU time: extract {cost.extract_s:.1f} s, fit {cost.fit_s:.1f} s{tuning}, "
            f"predict {cost.predict_s:.1f} s; "
            f"peak memory {cost.peak_memory_mb:.0f} MB"
        )
    return "\n".join([*lines, f"Saved in {run.folder}"])


def tuning_text(tuning: TuningRecord) -> str:
    """Each candidate's score on each training side, with a star on the one that was chosen."""
    choices = list(tuning.folds.values())
    rows = [["candidate", *([f"fold {name}" for name in tuning.folds] if choices[1:] else ["score"])]]
    for index, candidate in enumerate(choices[0].trials):
        cells = [
            ("* " if candidate.values == choice.values else "") + percent(choice.trials[index].score)
            for choice in choices
        ]
        rows.append([" ".join(assignments(candidate.values)), *cells])
    scored_on = " or ".join(dict.fromkeys(_SCORED_ON[choice.scored_on] for choice in choices))
    return f"Tuning: {tuning.metric} on {scored_on}. * marks the choice.\n{text_table(rows)}"


def _basis(run: Run) -> str:
    method = run.method
    seen = " and ".join(method.streams) or "labels alone"
    if method.given_tracks:
        seen += " (given tracks and hands)" if method.given_hands else " (given tracks)"
    notes = [
        "Simulated data" if run.dataset.simulated else "Real data",
        f"{len(run.recordings)} test recordings",
        "given spans" if run.protocol.task == "classify" else "untrimmed",
        "predicted elsewhere" if method.outside else f"from {seen}",
    ]
    if method.pretrained:
        notes.append(f"through {' and '.join(method.pretrained)}")
    if method.without_depth:
        notes.append("no depth")
    if run.transfer:
        notes.append(
            f"trained on {run.transfer.n_trained} "
            f"{'simulated' if run.transfer.source.simulated else 'real'} recordings"
        )
    return ", ".join(notes)


def overview(runs: Sequence[Run]) -> str:
    """A row for each run of a grid."""
    metrics = [m.name for m in METRICS if m.in_summary and any(m.name in run.metrics for run in runs)]
    labels = row_labels(runs)
    rows = [
        [labels[run.id], run.data_label, run.protocol.name, str(run.seed)]
        + [percent(run.metrics.get(name)) for name in metrics]
        for run in runs
    ]
    notes = dict.fromkeys(f"  {note}" for run in runs for note in merged_notes(run))
    return "\n".join([text_table([["method", "dataset", "protocol", "seed", *metrics], *rows], 3), *notes])


@contextmanager
def printer(as_json: bool) -> Iterator[Callable[[Run], None]]:
    """A function that prints a run. An overview follows if there were several."""
    runs: list[Run] = []
    with reserved_stdout() as output:

        def show(run: Run) -> None:
            text = json.dumps(run_object(run)) if as_json else ("\n" if runs else "") + run_text(run)
            print(text, file=output, flush=True)
            runs.append(run)

        try:
            yield show
        finally:
            if len(runs) > 1 and not as_json:
                print(f"\n{overview(runs)}", file=output)
            if _is_sweep(runs):
                print(f"\n{_SWEEP_NOTE}", file=sys.stderr if as_json else output)


def _is_sweep(runs: Sequence[Run]) -> bool:
    """Whether one method ran with several settings."""
    methods = grouped(runs, lambda run: (run.method.name, run.method.implementation))
    return any(len({run.label for run in own}) > 1 for own in methods.values())


def saved_text(files: Sequence[Path]) -> str:
    """Where one or more outputs went."""
    return f"Saved in {files[0]}" + (f" and {len(files) - 1} more" if files[1:] else "")


def objects_text(objects: Sequence["TrackedObject"]) -> str:
    """A row for each object of a tracked recording."""
    rows = [["id", "kind", "name", "start", "stop", "frames seen"]]
    for one in objects:
        numbers = map(str, (*one.span, one.n_frames))
        rows.append([str(one.id), "hand" if one.is_hand else "object", one.name, *numbers])
    return text_table(rows, 3) if objects else "  No object was found."


def segments_text(segments: Sequence[Segment], limit: int | None = None) -> str:
    """A row for each of the first `limit` segments, without the columns that none fills."""
    if not segments:
        return "  No action was found."
    rows = [["label", "start", "stop", "score", "hand", "primary", "secondary"]]
    for s in segments[:limit]:
        score = "" if s.score is None else f"{s.score:.2f}"
        rows.append(
            [s.label, str(s.start), str(s.stop), score, s.hand or "", s.primary or "", " ".join(s.secondary)]
        )
    filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
    n_more = len(segments) - len(rows) + 1
    return text_table(zip(*filled, strict=True)) + (f"\n  and {n_more} more" if n_more else "")
