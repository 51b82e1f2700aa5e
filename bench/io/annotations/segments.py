"""Annotations and predictions: one table format for both."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.core.settings import NonNegativeInt
from bench.io.annotations.columns import Columns, doubtful_columns, mapped_table
from bench.io.annotations.timing import TimeUnit, units_per_second
from bench.io.tables import Report, Row, refuse, write_csv

_COLUMNS = ("recording", "start", "stop", "label")
_DETAILS = ("score", "hand", "primary", "secondary", "key_frames", "class_scores")
_OTHER_UNIT = ' For times, set time_unit = "seconds" or "milliseconds".'
_LATEST_TIME = 1e12


@dataclass(frozen=True)
class TableFormat:
    """What a user can state of a table. docs/own-data.md explains each. None is not stated."""

    columns: Columns = field(default_factory=Columns)
    time_unit: TimeUnit | None = None
    first_frame: NonNegativeInt = 0
    stop_inclusive: bool | None = None

    @property
    def first_number(self) -> int:
        """What the table calls the start of a recording. Only a count of frames can begin above 0."""
        return 0 if self.time_unit in ("seconds", "milliseconds") else self.first_frame


@dataclass(frozen=True)
class Annotation:
    """One row. `times` are its start and stop in the table's unit, or None if it covers its recording.

    The frames of `segment` are a stand-in, 0 to 1, unless the row gives frames or has passed `in_frames`.
    `segment` is None in the row that stands for a recording without any: no label, frames 0 to 0.
    """

    recording: str
    segment: Segment | None
    times: tuple[float, float] | None
    row: Row

    @property
    def whole(self) -> bool:
        return self.times is None


def read_annotations(
    path: Path, report: Report = refuse, stated: TableFormat = TableFormat(), with_folds: bool = False
) -> dict[str, list[Annotation]]:
    """Each recording's rows in file order. Faulty rows go to `report` and are left out.

    `with_folds` says that the table is truth, in which a column could be the subject or the split.
    """
    table, rows = mapped_table(path, stated.columns, report)
    for doubt in doubtful_columns(table, rows, with_folds):
        report(doubt)
    if ("start" in table.columns) != ("stop" in table.columns):
        raise BenchError(
            f"{path}, line {table.header_line}: give both of the columns start and stop, or neither. "
            'Other headers can be stated, as in columns.stop = "end".'
        )
    times = (row.text(column) for row in rows for column in ("start", "stop"))
    decimal_comma = any(re.fullmatch(r"0,\d+|\d+,(\d\d?|\d{4,})", time) for time in times)
    annotations: dict[str, list[Annotation]] = {}
    for row in rows:
        try:
            annotation = _annotation(row, stated, decimal_comma)
            annotations.setdefault(annotation.recording, []).append(annotation)
        except BenchError as error:
            report(str(error))
    return annotations


def read_segments(path: Path) -> dict[str, list[Segment]]:
    """Each recording's segments in a table that `write_segments` wrote. Users' tables go through `checks`."""
    annotations = read_annotations(path)
    return {name: [row.segment for row in rows if row.segment] for name, rows in annotations.items()}


def write_segments(path: Path, segments: Mapping[str, Sequence[Segment]], always: Sequence[str] = ()) -> None:
    """Write a table that `read_segments` reads back unchanged.

    Columns that no segment fills are left out, except those in `always`.
    """
    rows = [
        {"recording": recording, **cells}
        for recording, found in segments.items()
        for cells in [_cells(segment) for segment in found] or [{"start": 0, "stop": 0}]
    ]
    details = [name for name in _DETAILS if name in always or any(row.get(name) is not None for row in rows)]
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


def _times(row: Row, stated: TableFormat, decimal_comma: bool) -> tuple[float, float]:
    start: float
    stop: float
    if units_per_second(stated.time_unit) is None:
        start, stop = row.frame("start", _OTHER_UNIT), row.frame("stop", _OTHER_UNIT)
    else:
        start, stop = row.number("start", decimal_comma), row.number("stop", decimal_comma)
        if not (0 <= start < _LATEST_TIME and 0 <= stop < _LATEST_TIME):
            raise BenchError(f"{row.where}: give start and stop as times since the recording began.")
        if stated.stop_inclusive and not stop.is_integer():
            raise BenchError(
                f"{row.where}: stop is not whole, so stop_inclusive cannot add 1 to it. Unset it."
            )
    return start, stop + bool(stated.stop_inclusive)


def _annotation(row: Row, stated: TableFormat, decimal_comma: bool) -> Annotation:
    if not row.text("recording"):
        raise BenchError(f"{row.where}: the recording is blank. Name it in every row.")
    recording = row.text("recording")
    times = _times(row, stated, decimal_comma) if row.text("start") or row.text("stop") else None
    start, stop = times or (0, 1)
    if not row.text("label"):
        if times and stop == bool(stated.stop_inclusive):
            return Annotation(recording, None, times, row)
        raise BenchError(f"{row.where}: the label is blank. Give one, or remove the row.")
    if stop <= start:
        raise BenchError(
            f"{row.where}: start {start} and stop {stop} hold no frame. stop is the frame after the last."
        )
    if units_per_second(stated.time_unit):
        start, stop = 0, 1
    segment = Segment(
        int(start),
        int(stop),
        row.text("label"),
        score=row.number("score") if row.text("score") else None,
        hand=row.text("hand") if row.cells.get("hand") else None,
        primary=row.text("primary") if row.cells.get("primary") else None,
        **_lists(row),
    )
    return Annotation(recording, segment, times, row)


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
