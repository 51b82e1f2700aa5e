"""Labelled point clouds, a file per frame: PCD, PLY, or a matrix with the columns x, y, z, label."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import LabelledCloud
from bench.io.files import reading
from bench.io.limits import MAX_FRAME_FILE_BYTES, check_file_size
from bench.io.media import frame_files, object_ids
from bench.io.media.images import TEXT_SUFFIXES, parse_numbers, read_array, read_text_matrix

CLOUD_SUFFIXES = TEXT_SUFFIXES | {".pcd", ".ply", ".npy", ".xyz"}
_PLY_TYPES = {
    name: kind
    for kind, word in zip(
        ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"),
        ("char", "uchar", "short", "ushort", "int", "uint", "float", "double"),
        strict=True,
    )
    for name in (word, np.dtype(kind).name)
}
_PLY_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_BYTES = 2**16
_WIDEST_SCENE_M = 30.0
_LARGE_MARKER = 9999

_Columns = dict[str, NDArray[Any]]


def read_clouds(folder: Path, unit_m: float | None = None) -> Iterator[LabelledCloud]:
    """A folder's clouds in natural order."""
    return (read_cloud(file, unit_m) for file in frame_files(folder, CLOUD_SUFFIXES))


def read_cloud(path: Path, unit_m: float | None = None) -> LabelledCloud:
    """One frame's points in metres, without those that have no position."""
    with reading(path):
        check_file_size(path, MAX_FRAME_FILE_BYTES)
    columns = _read_fields(path) if path.suffix.lower() in (".pcd", ".ply") else _read_columns(path)
    if missing := [name for name in ("x", "y", "z", "label") if name not in columns]:
        raise BenchError(
            f"{path} has no field {', '.join(missing)}. A labelled cloud needs x, y, z and label."
        )
    stored = np.column_stack([columns[axis] for axis in "xyz"])
    placed = is_placed(stored)
    points = (stored[placed] * (unit_m or 1.0)).astype(np.float32)
    if unit_m is None and len(points) and np.abs(points).max(axis=1).mean(dtype=np.float64) > _WIDEST_SCENE_M:
        raise BenchError(
            f"{path} has points too far out to be in metres. Set cloud_unit_m in dataset.toml: "
            "0.001 for millimetres."
        )
    return LabelledCloud(points, object_ids(columns["label"][placed], path))


def is_placed(points: NDArray[Any]) -> NDArray[np.bool_]:
    """Which points (n, 3) were measured. The others are not finite, or repeat a marker such as 0 or -1."""
    x, y, z = points.T
    marker = (x == y) & (y == z) & ((x == 0) | (x == -1) | (np.abs(x) >= _LARGE_MARKER))
    return np.asarray((np.maximum(np.maximum(np.abs(x), np.abs(y)), np.abs(z)) < 1e30) & ~marker)


def _read_columns(path: Path) -> _Columns:
    matrix = read_array(path) if path.suffix.lower() == ".npy" else read_text_matrix(path)
    if matrix.size and (matrix.ndim < 2 or matrix.shape[-1] != 4):
        raise BenchError(f"{path} has shape {matrix.shape}. Give a row of x, y, z, label per point.")
    return dict(zip(("x", "y", "z", "label"), matrix.reshape(-1, 4).T, strict=True))


def _read_fields(path: Path) -> _Columns:
    with reading(path):
        content = path.read_bytes()
    is_ply = path.suffix.lower() == ".ply"
    end = re.search(rb"(?m)^end_header\r?\n" if is_ply else rb"(?m)^DATA .*\n", content[:_HEADER_BYTES])
    try:
        if end is None:
            raise ValueError("its header has no end")
        header = [
            line.split() for line in content[: end.end()].decode("latin-1").splitlines() if line.strip()
        ]
        fields, n_points, order = _ply_layout(header) if is_ply else _pcd_layout(header)
        fields = [(name, kind, count) for name, kind, count in fields if count]
        if order is not None:
            layout = np.dtype([("", order + kind, (count,)) for _, kind, count in fields])
            records = np.frombuffer(content, layout, n_points, end.end())
            return {name: records[f"f{index}"][:, 0] for index, (name, _, _) in enumerate(fields)}
        rows = content[end.end() :].decode("latin-1").split("\n", n_points)[:n_points]
        starts = np.cumsum([0, *(count for _, _, count in fields)])
        matrix = parse_numbers("\n".join(rows), path).reshape(n_points, starts[-1])
        return {name: matrix[:, start] for (name, _, _), start in zip(fields, starts, strict=False)}
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise BenchError(f"{path} is cut short or cannot be read as a point cloud ({error}).") from error


def _pcd_layout(header: list[list[str]]) -> tuple[list[tuple[str, str, int]], int, str | None]:
    """Each field's name, type and count; the number of points; the byte order, or None for text."""
    values = {words[0]: words[1:] for words in header}
    if values["DATA"] not in (["ascii"], ["binary"]):
        raise ValueError("save it as ascii or binary, without compression")
    counts = values.get("COUNT", ["1"] * len(values["FIELDS"]))
    fields = [
        (name.lower(), {"F": "f", "U": "u", "I": "i"}[kind] + str(int(size)), _count(count))
        for name, kind, size, count in zip(
            values["FIELDS"], values["TYPE"], values["SIZE"], counts, strict=True
        )
    ]
    return fields, _count(values["POINTS"][0]), "<" if values["DATA"] == ["binary"] else None


def _ply_layout(header: list[list[str]]) -> tuple[list[tuple[str, str, int]], int, str | None]:
    """As `_pcd_layout`, for the vertices."""
    first, *later = (index for index, words in enumerate(header) if words[0] == "element")
    if header[first][1] != "vertex":
        raise ValueError("its first element must be the vertices")
    fields = [
        (words[2].lower(), _PLY_TYPES[words[1]], 1)
        for words in header[first : later[0] if later else None]
        if words[0] == "property"
    ]
    return fields, _count(header[first][2]), _PLY_ORDERS[{words[0]: words for words in header}["format"][1]]


def _count(word: str) -> int:
    if not word.isdecimal():
        raise ValueError(f"{word!r} is no count")
    return int(word)
