"""Annotations and predictions: one table format for both."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.io.tables import Report, Row, TableFile, read_table, refuse, write_csv

_COLUMNS = ("recording", "start", "stop", "label")
_DETAILS = ("score", "hand", "primary", "secondary", "key_frames", "class_scores")
_FRAMES_NOTE = " It counts frames from 0, and stop is the frame after the last."
_ALIASES = {
    "recording_id": "recording",
    "start_frame": "start",
    "stop_frame": "stop",
    "subject_id": "subject",
    "participant": "subject",
    "participant_id": "subject",
}
# Passing over one of these would silently drop the timing, or split a subject between folds.
_LOOKALIKES = {
    "start": re.compile(r"(.*_)?(start|begin|onset)(_?(frame|time|sec).*|_.*|\(.*)?|from|first(_?frame)?"),
    "stop": re.compile(r"(.*_)?(stop|end|offset)(_?(frame|time|sec).*|_.*|\(.*)?|to|last(_?frame)?"),
    "subject": re.compile(r"(subj|participant|person|actor|performer).*"),
    "fold": re.compile(r"(.*_)?folds?(_.*)?"),
    "split": re.compile(r"(.*_)?splits?(_.*)?|subset|partition"),
}


@dataclass(frozen=True)
class Annotation:
    """One row. If it is `whole`, it gave no frames, and its segment's are a stand-in: 0 to 1.

    `segment` is None in the row that stands for a recording without any: no label, frames 0 to 0.
    """

    recording: str
    segment: Segment | None
    whole: bool
    row: Row


def read_annotations(
    path: Path, report: Report = refuse, stop_inclusive: bool = False
) -> dict[str, list[Annotation]]:
    """Each recording's rows in file order. Faulty rows go to `report` and are left out."""
    table = read_table(path, ("recording", "label"), _ALIASES)
    _check_columns(table)
    annotations: dict[str, list[Annotation]] = {}
    for row in table.rows(report):
        if all(row.text(column).lower() == column for column in _COLUMNS if column in row.cells):
            continue  # The header again, where files were joined.
        try:
            annotation = _annotation(row, stop_inclusive)
            annotations.setdefault(annotation.recording, []).append(annotation)
        except BenchError as error:
            report(str(error))
    return annotations


def read_segments(path: Path) -> dict[str, list[Segment]]:
    """Each recording's segments in a table that `write_segments` wrote. Users' tables go through `checks`."""
    annotations = read_annotations(path)
    return {name: [row.segment for row in rows if row.segment] for name, rows in annotations.items()}


def write_segments(path: Path, segments: Mapping[str, Sequence[Segment]]) -> None:
    """Write a table that `read_segments` reads back unchanged. Columns that no segment fills are left out."""
    rows = [
        {"recording": recording, **cells}
        for recording, found in segments.items()
        for cells in [_cells(segment) for segment in found] or [{"start": 0, "stop": 0}]
    ]
    details = [name for name in _DETAILS if any(row.get(name) is not None for row in rows)]
    write_csv(path, [*_COLUMNS, *details], rows)


def _cells(segment: Segment) -> dict[str, object]:
    return {
        "start": segment.start,
        "stop": segment.stop,
        "label": segment.label,
        "score": None if segment.score is None else float(segment.score),
        "hand": segment.hand,
        "primary": segment.primary,
        "secondary": list(segment.secondary) or None,
        "key_frames": [int(frame) for frame in segment.key_frames] or None,
        "class_scores": {label: float(score) for label, score in segment.class_scores.items()} or None,
    }


def _check_columns(table: TableFile) -> None:
    where = f"{table.path}, line {table.header_line}"
    for wanted, pattern in _LOOKALIKES.items():
        lookalike = next(filter(pattern.fullmatch, table.columns), None)
        if lookalike and wanted not in table.columns:
            note = _FRAMES_NOTE if wanted in _COLUMNS else ""
            raise BenchError(
                f"{where}: there is a column {lookalike!r} but none called {wanted!r}. Rename it to "
                f"{wanted!r} if that is what it holds, and to something unlike it if not.{note}"
            )
    if ("start" in table.columns) != ("stop" in table.columns):
        raise BenchError(f"{where}: give both of the columns start and stop, or neither.")


def _annotation(row: Row, stop_inclusive: bool) -> Annotation:
    if not row.text("recording"):
        raise BenchError(f"{row.where}: the recording is blank. Name it in every row.")
    recording = row.text("recording")
    whole = not (row.text("start") or row.text("stop"))
    start, stop = (0, 1) if whole else (row.frame("start"), row.frame("stop") + stop_inclusive)
    if not row.text("label"):
        if stop == 0:
            return Annotation(recording, None, False, row)
        raise BenchError(f"{row.where}: the label is blank. Give one, or remove the row.")
    if stop <= start:
        raise BenchError(
            f"{row.where}: start {start} and stop {stop} hold no frame. stop is the frame after the last."
        )
    segment = Segment(
        start,
        stop,
        row.text("label"),
        score=row.number("score") if row.text("score") else None,
        hand=row.text("hand") if row.cells.get("hand") else None,
        primary=row.text("primary") if row.cells.get("primary") else None,
        **_lists(row),
    )
    return Annotation(recording, segment, whole, row)


def _lists(row: Row) -> dict[str, Any]:
    secondary, key_frames, class_scores = (row.cells.get(name, "") for name in _DETAILS[3:])
    try:
        names = json.loads(secondary) if secondary.startswith("[") else filter(None, [secondary])
        return {
            "secondary": tuple(map(str, names)),
            "key_frames": tuple(map(int, json.loads(key_frames))) if key_frames else (),
            "class_scores": {k: float(v) for k, v in json.loads(class_scores).items()}
            if class_scores
            else {},
        }
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BenchError(
            f"{row.where}: secondary, key_frames and class_scores are JSON, "
            'as in ["3", "4"], [10, 25] and {"cut": 0.9}.'
        ) from None
