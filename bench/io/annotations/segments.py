"""Annotations and predictions: from a file of any format to rows of segments."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.io.annotations.columns import doubtful_columns, mapped_table
from bench.io.annotations.formats import read_tables
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, own_name, quoted
from bench.io.annotations.timecodes import TimecodeSpan
from bench.io.annotations.times import TimeReader
from bench.io.annotations.timing import units_per_second
from bench.io.tables import Report, Row, refuse

_Format = TypeVar("_Format", bound=TableFormat)

Known = Callable[[str], object]
"""Whether there is a recording of a name."""

POINTS_REMEDY = 'Set points = "skip" to leave such rows out, or points = "frame" to give each one frame.'
_NOTHING_STATED = TableFormat()
_LISTS = ("secondary", "key_frames", "class_scores")


@dataclass(frozen=True)
class Annotation:
    """One row. `times` are its start and stop in the table's unit, or None if it covers its recording.

    The frames of `segment` are a stand-in, 0 to 1, unless the row gives frames or has passed `in_frames`.
    `segment` is None in the row that stands for a recording without any: no label, frames 0 to 0.
    `unit` is that of `times` if the file itself gives it, and `timecodes` are there if it gives those.
    `named` is false if the recording is only taken to be called like the file.
    """

    recording: str
    segment: Segment | None
    times: tuple[float, float] | None
    row: Row
    unit: str | None = None
    timecodes: TimecodeSpan | None = None
    named: bool = True

    @property
    def whole(self) -> bool:
        return self.times is None

    @property
    def is_explicit(self) -> bool:
        """Whether it is clear how the row counts: its file gives the unit, or is laid out as ours are."""
        columns = ",".join(self.row.cells)
        return bool(self.unit) or ("start,stop,label," in columns and "start_s,stop_s" in columns)


def as_counted(stated: _Format, rows: Sequence[Annotation]) -> _Format:
    """The settings, with the unit that a recording's rows give themselves."""
    return replace(stated, time_unit=rows[0].unit) if rows and rows[0].unit else stated


def read_annotations(
    path: Path,
    report: Report = refuse,
    stated: TableFormat = _NOTHING_STATED,
    with_folds: bool = False,
    known: Known = bool,
) -> dict[str, list[Annotation]]:
    """Each recording's rows in file order. Faulty rows go to `report` and are left out.

    `with_folds` says that the table is truth, in which a column could be the subject or the split.
    A file for one recording takes the first of its `Table.names` that is `known`.
    """
    annotations: dict[str, list[Annotation]] = {}
    for table in read_tables(path, stated, report):
        table = mapped_table(table, stated)
        for doubt in doubtful_columns(table, with_folds):
            report(doubt)
        for name, rows in _by_recording(table, stated, known, report).items():
            if name in annotations:
                report(f"{path}: several sheets have rows for {name}. Choose one with sheet, or join them.")
            annotations.setdefault(name, rows)
    return annotations


def _by_recording(
    table: Table, stated: TableFormat, known: Known, report: Report
) -> dict[str, list[Annotation]]:
    if ("start" in table.columns) != ("stop" in table.columns):
        raise BenchError(
            f"{table.path}: give both of the columns start and stop, or neither. "
            'Other headers can be stated, as in columns.stop = "end".'
        )
    if table.may_be_blank and table.rows and not any(row.text("label") for row in table.rows):
        remedy = ' If each tier is an action, set columns.label = "tier".' if "tier" in table.columns else ""
        raise BenchError(f"{table.path}: no annotation has any text. Give each its label.{remedy}")
    names = [name for name in table.names if name] or [own_name(table.path)]
    only = None if "recording" in table.columns else next(filter(known, names), names[0])
    found = list(_annotations(table, TimeReader.of(table, stated), only, report))
    points = [row for row in found if row.segment and row.times and row.times[0] == row.times[1]]
    if points and stated.points is None:
        labels = quoted(sorted({row.row.text("label") for row in points})[:5])
        report(
            f"{points[0].row.where}: start and stop are the same, so this is a point event, which holds no "
            f"frame. The file has {len(points)} of them ({labels}). {POINTS_REMEDY}"
        )
    recordings: dict[str, list[Annotation]] = {}
    for annotation in found:
        if stated.points != "frame" and annotation.times and annotation.times[0] == annotation.times[1]:
            annotation = replace(annotation, segment=None)
        recordings.setdefault(annotation.recording, []).append(annotation)
    if only and not table.rows:
        recordings[only] = [
            Annotation(only, None, (0, 0), Row(table.path, 0, {}), table.time_unit, named=False)
        ]
    return recordings


def _annotations(table: Table, reader: TimeReader, only: str | None, report: Report) -> Iterator[Annotation]:
    for row in table.rows:
        try:
            if table.may_be_blank and not row.text("label"):
                reader.read(row)  # It is unlabelled time only if it has times.
            else:
                yield _annotation(row, reader, only)
        except BenchError as error:
            report(str(error))


def read_segments(path: Path) -> dict[str, list[Segment]]:
    """Each recording's segments in a table that `write_segments` wrote. Users' tables go through `checks`."""
    annotations = read_annotations(path)
    return {name: [row.segment for row in rows if row.segment] for name, rows in annotations.items()}


def _annotation(row: Row, reader: TimeReader, only: str | None) -> Annotation:
    if not (recording := only or row.text("recording")):
        raise BenchError(f"{row.where}: the recording is blank. Name it in every row.")
    stated = reader.stated
    times, timecodes = reader.read(row) if row.text("start") or row.text("stop") else (None, None)
    start, stop = times or (0, 1)
    if not row.text("label"):
        if times and stop == bool(stated.stop_inclusive):
            return Annotation(recording, None, times, row, reader.unit, named=not only)
        raise BenchError(f"{row.where}: the label is blank. Give one, or remove the row.")
    in_time = units_per_second(stated.time_unit)
    if stop < start or (stop == start and not (in_time or stated.points)):
        raise BenchError(
            f"{row.where}: start {row.text('start')} and stop {row.text('stop')} hold no frame. "
            + ("Correct them." if in_time else "stop is the frame after the last.")
        )
    if in_time:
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
    return Annotation(recording, segment, times, row, reader.unit, timecodes, named=not only)


def _lists(row: Row) -> dict[str, Any]:
    secondary, key_frames, class_scores = (row.cells.get(name, "") for name in _LISTS)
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
