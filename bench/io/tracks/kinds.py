"""Telling the formats of boxes apart by how their files begin."""

import re
from pathlib import Path
from typing import Literal

from bench.io.files import read_start
from bench.io.tables import header_name
from bench.io.tracks import mot, yolo
from bench.io.tracks.box_columns import ALIASES

BoxKind = Literal["a table of boxes", "MOTChallenge text", "CVAT's XML", "YOLO's labels"]
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_SAMPLED_FILES = 20


def box_kind(path: Path) -> BoxKind | None:
    """The format that a file or folder seems to have."""
    if path.is_dir():
        lines = filter(None, map(first_line, yolo.label_files(path)[:_SAMPLED_FILES]))
        return "YOLO's labels" if yolo.is_yolo_line(next(lines, "")) else None
    if path.suffix.lower() == ".xml":
        root = re.search(r"<([\w:]+)", re.sub(r"(?s)<!--.*?-->", "", read_start(path)))
        return "CVAT's XML" if root and root[1] == "annotations" else None
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return None
    line = first_line(path)
    # Fewer columns in a CSV file could be one of our own tables, in 2D or 3D, that lacks its header.
    if mot.is_mot_line(line) and (path.suffix.lower() == ".txt" or line.count(",") >= 8):
        return "MOTChallenge text"
    headers = map(header_name, re.split(r'[,;\t|"]', read_start(path).partition("\n")[0]))
    columns = {ALIASES.get(header, header) for header in headers}
    has_frame = any("frame" in column for column in columns)
    has_place = any(column.startswith("x") for column in columns)
    has_extent = not columns.isdisjoint({"x1", "x_max", "w", "width"})
    return "a table of boxes" if has_frame and has_place and has_extent else None


def first_line(path: Path) -> str:
    """The first line that is neither blank nor a comment."""
    lines = read_start(path).splitlines()
    return next((line for line in lines if line.strip() and not line.startswith("#")), "")
