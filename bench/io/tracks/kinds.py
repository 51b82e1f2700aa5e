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
    if mot.is_mot_line(first_line(path)):
        return "MOTChallenge text"
    headers = map(header_name, re.split(r'[,;\t|"]', read_start(path).partition("\n")[0]))
    columns = {ALIASES.get(header, header) for header in headers}
    has_box = any({f"x{end}", f"y{end}"} <= columns for end in ("_max", "1")) or not columns.isdisjoint(
        {"w", "width"}
    )
    has_place = any(column.startswith("x") for column in columns)
    return "a table of boxes" if has_box and has_place and any("frame" in c for c in columns) else None


def first_line(path: Path) -> str:
    """The first line that is neither blank nor a comment."""
    lines = read_start(path).splitlines()
    return next((line for line in lines if line.strip() and not line.startswith("#")), "")
