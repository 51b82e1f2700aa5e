"""`boxes.csv`: a row per object and frame, with a 2D box in pixels or a 3D box in metres."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io.annotations.checks import check_distinct
from bench.io.annotations.spelling import tidied
from bench.io.limits import MAX_NODES
from bench.io.tables import TableFile, read_table
from bench.io.tracks.box_columns import ALIASES, box_columns, plain_format
from bench.io.tracks.box_rows import NOTHING_STATED, BoxReading, is_placeholder, refuse_rows, tracks_of

COLUMN_ALIASES = ALIASES | dict.fromkeys(
    ("frame_id", "frame_index", "frame_idx", "frame_number", "frame_num", "frame_no"), "frame"
)
# Each in order of preference, since a table may have several.
NAME_COLUMNS = ("name", "object_name", "class_name", "label", "class", "object")
_TRACK_COLUMNS = ("track", "track_id", "tracker_id", "object_id", "obj_id", "id", "object", *NAME_COLUMNS)
_CHUNK_ROWS = 128  # Few enough to stay in the processor's cache.
_PLAIN_FRAME = re.compile(r"[0-9]{1,7}")  # Too short to be past the limit.
ABSENT = frozenset({"", "nan", "na", "n/a", "null", "none"})
_UNTRACKED = (
    r"(-1|-99+|2147483647|4294967295|18446744073709551615)(\.0+)?"
    r"|nan|n/?a|<na>|null|none|untracked|unassigned|unmatched|-|\?"
)
_OTHER_UNIT = ' For times, set track_time_unit = "seconds" or "milliseconds".'
_YES, _NO = r"0*1(\.0*)?|t(rue)?|y(es)?", r"0+(\.0*)?|f(alse)?|no?"
_MARKS_OF_ABSENCE = {
    **dict.fromkeys(("outside", "lost", "absent", "absence", "missing", "out_of_view", "invisible"), _YES),
    **dict.fromkeys(("visible", "present", "in_view", "valid", "tracked", "detected", "found"), _NO),
    **dict.fromkeys(("visibility", "confidence", "conf", "score"), _NO),
    **dict.fromkeys(("state", "status"), "outside|lost|absent|missing|removed|deleted|untracked"),
}
"""The columns that can say that a row's object is not there, each with the cells that do."""


def read_boxes(path: Path, reading: BoxReading = NOTHING_STATED, in_seconds: bool = False) -> BoxTracks:
    """Read the tracks, without the rows that mark an object as absent or untracked.

    Tracks that are not all whole numbers are numbered in order of appearance, and their text is their name.
    If the column `frame` is `in_seconds`, the result's frames are milliseconds.
    """
    table = read_table(path, ("frame",), COLUMN_ALIASES)
    corners, box_format = box_columns(table, reading.box_format)
    track_column = next((name for name in _TRACK_COLUMNS if name in table.columns), None)
    if track_column is None:
        raise BenchError(f"{path} has no column track. Give each object an id that it keeps across frames.")
    codes: dict[str, int] = {}
    name_column = next((name for name in NAME_COLUMNS if name in table.columns), None)
    named: dict[tuple[int, str], None] = {}
    parts = []
    for lines, columns in _chunks(table, track_column):
        fresh = [cell for cell in dict.fromkeys(columns[track_column]) if cell not in codes]
        codes.update({cell: code for code, cell in enumerate(fresh, len(codes))})
        track = [codes[cell] for cell in columns[track_column]]
        if name_column:
            named.update(dict.fromkeys(zip(track, columns[name_column], strict=True)))
        numbers = _numbers(table, lines, columns, corners)
        frames = (
            np.round(1000 * _numbers(table, lines, columns, ["frame"]))
            if in_seconds
            else _frames(table, lines, columns["frame"])
        )
        parts.append(np.column_stack([lines, track, frames, numbers]))
    rows = np.concatenate(parts) if parts else np.empty((0, 3 + len(corners)))
    del parts
    if (absent := is_placeholder(rows[:, 3:])).any():
        rows = rows[~absent]
    if not len(rows):
        marks = "".join(f" or by the column {name}" for name in table.columns if _marks_of_absence(name))
        raise BenchError(
            f"{path} holds no boxes, apart from any that are marked as absent by a track of -1{marks}. "
            "Give each object an id that it keeps, and remove a column that means something else."
        )
    blank = np.isin(rows[:, 1], [code for cell, code in codes.items() if not cell.strip()])
    if track_column == "tracker_id" and not blank.all():  # supervision's mark of an untracked detection
        rows = rows[~blank]
    else:
        refuse_rows(path, rows, blank, "the track is blank. Name the object in every row.")
    first_names = {code: tidied(name) for code, name in reversed(named) if name.strip()}
    ids, names, words = _track_ids(path, list(codes), first_names)
    rows[:, 1] = ids[rows[:, 1].astype(np.int64)]
    box_format = box_format or plain_format(table, rows[:, 3:], reading)
    return replace(tracks_of(path, rows, names, box_format, reading), words=words)


def _marks_of_absence(column: str) -> str | None:
    return _MARKS_OF_ABSENCE.get(column.removeprefix("is_"))


def _chunks(table: TableFile, track_column: str) -> Iterator[tuple[Sequence[int], dict[str, Sequence[str]]]]:
    """A few rows at a time, as line numbers and columns, without the rows that a cell marks as no object."""
    marks = {column: _marks_of_absence(column) for column in table.columns} | {track_column: _UNTRACKED}
    tests = {
        table.columns.index(column): lru_cache(MAX_NODES)(re.compile(rf"(?i)\s*({cells})\s*").fullmatch)
        for column, cells in marks.items()
        if cells
    }
    records = table.records()
    while chunk := list(islice(records, _CHUNK_ROWS)):
        for index, is_mark in tests.items():
            if marked := set(filter(is_mark, {cells[index] for _, cells in chunk})):
                chunk = [(line, cells) for line, cells in chunk if cells[index] not in marked]
        if chunk:
            lines, rows = zip(*chunk, strict=True)
            yield lines, dict(zip(table.columns, zip(*rows, strict=True), strict=True))


def _frames(table: TableFile, lines: Sequence[int], cells: Sequence[str]) -> list[int]:
    """The cells as frame numbers. Plain digits take the quick way."""
    if all(map(_PLAIN_FRAME.fullmatch, set(cells))):
        return list(map(int, cells))
    known: dict[str, int] = {}
    for line, cell in zip(lines, cells, strict=True):
        if cell not in known:
            known[cell] = table.cell(line, "frame", cell).frame("frame", _OTHER_UNIT)
    return [known[cell] for cell in cells]


def _numbers(
    table: TableFile, lines: Sequence[int], columns: dict[str, Sequence[str]], corners: list[str]
) -> NDArray[np.float64]:
    """The corners as (rows, 4 or 6), with NaN for blanks. Plain numbers take the quick way."""
    try:
        return np.array([columns[name] for name in corners], np.float64).T
    except ValueError:
        pass
    comma = table.separator == ";" or any(
        re.fullmatch(r"\s*(-?0,\d+|-?\d+,(\d\d?|\d{4,}))\s*", cell)
        for name in corners
        for cell in columns[name]
    )
    comma = comma and any("," in cell for name in corners for cell in columns[name])
    return np.array(
        [
            [
                np.nan if cell.strip().lower() in ABSENT else table.cell(line, name, cell).number(name, comma)
                for line, cell in zip(lines, columns[name], strict=True)
            ]
            for name in corners
        ]
    ).T


def _track_ids(
    path: Path, cells: list[str], names: dict[int, str]
) -> tuple[NDArray[np.int64], dict[int, str], dict[int, str]]:
    """The id of each distinct cell; the names by id; and the cells by id, unless all are numbers."""
    texts, words = [tidied(cell) for cell in cells], {}
    if all(re.fullmatch(r"(\d{1,9}(\.0)?)?", text) for text in texts):
        ids = [int(float(text or 0)) for text in texts]
    else:
        check_distinct(texts, "tracks", path)
        numbered = {text: number for number, text in enumerate(dict.fromkeys(texts), 1)}
        ids = [numbered[text] for text in texts]
        words = dict(zip(ids, texts, strict=True))
        names = {code: text for code, text in enumerate(texts) if text} | names
    return np.array(ids), {ids[code]: name for code, name in sorted(names.items())}, words
