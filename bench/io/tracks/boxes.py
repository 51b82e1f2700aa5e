"""`boxes.csv`: a row per object and frame, with a 2D box in pixels or a 3D box in metres."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io.annotations.checks import check_distinct
from bench.io.annotations.spelling import tidied
from bench.io.limits import MAX_NODES
from bench.io.tables import TableFile, read_table

BoxFormat = Literal["corners", "corner-size", "centre-size"]

_ALIASES = {
    **dict.fromkeys(("frame_id", "frame_index", "frame_number"), "frame"),
    **dict.fromkeys(("track_id", "object_id", "id"), "track"),
    **dict.fromkeys(("object_name", "class_name", "class", "label"), "name"),
    **{f"{axis}{gap}{end}": f"{axis}_{end}" for axis in "xyz" for gap in ("", "_") for end in ("min", "max")},
    **{f"{end}_{axis}": f"{axis}_{end}" for axis in "xyz" for end in ("min", "max")},
    **{"left": "x_min", "top": "y_min", "right": "x_max", "bottom": "y_max"},
}
_CORNERS = (("0", "1"), ("_min", "_max"), ("1", "2"))
_CHUNK_ROWS = 128  # Few enough to stay in the processor's cache.
_LARGEST_OBJECT_M = 3.0
_ABSENT = frozenset({"", "nan", "na", "n/a", "null", "none"})
_UNTRACKED = r"(-1|-99+|2147483647|4294967295|18446744073709551615)(\.0+)?|nan|n/?a|null|none|untracked"
_YES, _NO = r"0*1(\.0*)?|t(rue)?|y(es)?", r"0+(\.0*)?|f(alse)?|no?"
_MARKS_OF_ABSENCE = {
    **dict.fromkeys(("outside", "lost", "absent", "absence", "missing", "out_of_view", "invisible"), _YES),
    **dict.fromkeys(("visible", "present", "in_view", "valid", "tracked", "detected", "found"), _NO),
    **dict.fromkeys(("visibility", "confidence", "conf", "score"), _NO),
    **dict.fromkeys(("state", "status"), "outside|lost|absent|missing|removed|deleted|untracked"),
}
"""The columns that can say that a row's object is not there, each with the cells that do."""


def read_boxes(
    path: Path,
    unit_m: float | None = None,
    first_frame: int = 0,
    box_format: BoxFormat = "corners",
    scale: tuple[float, float] | None = None,
) -> BoxTracks:
    """Read the tracks, without the rows that mark an object as absent or untracked.

    `unit_m` is the size of a 3D box's unit, and `scale` that of a 2D box's in pixels, across and down.
    Tracks that are not all whole numbers are numbered in order of appearance, and their text is their name.
    """
    table = read_table(path, ("frame",), _ALIASES)
    corners = _corner_columns(table)
    track_column = next((name for name in ("track", "object", "name") if name in table.columns), None)
    if track_column is None:
        raise BenchError(f"{path} has no column track. Give each object an id that it keeps across frames.")
    codes: dict[str, int] = {}
    name_column = next((name for name in ("name", "object") if name in table.columns), None)
    named: dict[tuple[int, str], None] = {}
    parts = []
    for lines, columns in _chunks(table, track_column):
        fresh = [cell for cell in dict.fromkeys(columns[track_column]) if cell not in codes]
        codes.update({cell: code for code, cell in enumerate(fresh, len(codes))})
        track = [codes[cell] for cell in columns[track_column]]
        if name_column:
            named.update(dict.fromkeys(zip(track, columns[name_column], strict=True)))
        numbers = _numbers(table, lines, columns, corners)
        parts.append(np.column_stack([lines, track, _frames(table, lines, columns["frame"]), numbers]))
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
    _to_corners(rows[:, 3:], box_format, scale)
    blank = [code for cell, code in codes.items() if not cell.strip()]
    _refuse(path, rows, np.isin(rows[:, 1], blank), "the track is blank. Name the object in every row.")
    first_names = {code: tidied(name) for code, name in reversed(named) if name.strip()}
    ids, names, words = _track_ids(path, list(codes), first_names)
    rows[:, 1] = ids[rows[:, 1].astype(np.int64)]
    rows[:, 2] -= first_frame
    return replace(_tracks(path, rows, names, unit_m, scaled=scale is not None), words=words)


def is_placeholder(corners: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows of (rows, 4 or 6) stand for no box: blanks, only 0 and -1, or one marker such as -999."""
    first = corners[:, 0]
    repeated = (corners == first[:, None]).all(axis=1) & ((first < 0) | (first >= 999))
    return np.asarray(
        np.isnan(corners).all(axis=1) | ((corners == 0) | (corners == -1)).all(axis=1) | repeated
    )


def _to_corners(
    numbers: NDArray[np.float64], box_format: BoxFormat, scale: tuple[float, float] | None
) -> None:
    first, second = np.hsplit(numbers, 2)
    if box_format == "centre-size":
        first -= second / 2
    if box_format != "corners":
        second += first
    if scale and first.shape[1] == len(scale):
        numbers *= scale * 2


def _corner_columns(table: TableFile) -> list[str]:
    axes = "xyz" if any(re.fullmatch(r"z(\d|_min|_max)?", name) for name in table.columns) else "xy"
    for ends in _CORNERS:
        if set(columns := [axis + end for end in ends for axis in axes]) <= set(table.columns):
            return columns
    raise BenchError(
        f"{table.path}, line {table.header_line}: a box is two opposite corners, in the columns "
        f"x0, y0, x1, y1, with z0 and z1 in 3D. Its columns are {', '.join(table.columns)[:200]}."
    )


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
    known: dict[str, int] = {}
    for line, cell in zip(lines, cells, strict=True):
        if cell not in known:
            known[cell] = table.cell(line, "frame", cell).frame("frame")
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
                np.nan
                if cell.strip().lower() in _ABSENT
                else table.cell(line, name, cell).number(name, comma)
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


def _tracks(
    path: Path, rows: NDArray[np.float64], names: dict[int, str], unit_m: float | None, scaled: bool
) -> BoxTracks:
    """Check and sort rows of line, track, frame and corners."""
    n_axes = (rows.shape[1] - 3) // 2
    _refuse(path, rows, ~np.isfinite(rows).all(axis=1), "a coordinate is missing. Give all of them, or none.")
    _refuse(path, rows, rows[:, 2] < 0, "the frame lies before first_frame. Correct one of the two.")
    inverted = (rows[:, 3 : 3 + n_axes] > rows[:, 3 + n_axes :]).any(axis=1)
    _refuse(
        path,
        rows,
        inverted,
        "the second corner lies before the first. If the columns hold a position and a size, set "
        'box_format = "corner-size" or "centre-size" in dataset.toml.',
    )
    rows = rows[np.argsort(rows[:, 1].astype(np.int64) + (rows[:, 2].astype(np.int64) << 32), kind="stable")]
    if (again := (rows[1:, 1:3] == rows[:-1, 1:3]).all(axis=1)).any():
        differs = again & (rows[1:, 3:] != rows[:-1, 3:]).any(axis=1)
        _refuse(
            path, rows[1:], differs, "the track has another box in this frame. Give each object its own id."
        )
        rows = rows[np.r_[True, ~again]]
    crowded = rows[MAX_NODES:, 2] == rows[:-MAX_NODES, 2]
    _refuse(path, rows[MAX_NODES:], crowded, f"the frame is past the limit of {MAX_NODES:,} objects.")
    low, high = rows[:, 3 : 3 + n_axes].copy(), rows[:, 3 + n_axes :].copy()
    if n_axes == 2 and high.max() < 2 and not scaled:
        raise BenchError(
            f"{path} has no coordinate above {high.max():g}, so these are not pixels. If they are shares "
            "of the image, set box_scale = [WIDTH, HEIGHT] in dataset.toml."
        )
    if n_axes == 3 and unit_m is not None:
        low, high = low * unit_m, high * unit_m
    elif n_axes == 3 and (side := typical_side(low, high)) > _LARGEST_OBJECT_M:
        raise BenchError(
            f"{path}: a typical box is {side:g} long, which cannot be metres. "
            "Set box_unit_m in dataset.toml: 0.001 for millimetres."
        )
    return BoxTracks(rows[:, 2].astype(np.int64), rows[:, 1].astype(np.int64), low, high, names)


def typical_side(low: NDArray[np.float64], high: NDArray[np.float64]) -> float:
    """The median of the boxes' longest sides, which tells metres from smaller units."""
    return float(np.median((high - low).max(axis=1)))


def _refuse(path: Path, rows: NDArray[np.float64], faulty: NDArray[np.bool_] | np.bool_, reason: str) -> None:
    if faulty.any():
        raise BenchError(f"{path}, line {rows[faulty, 0].min():.0f}: {reason}")
