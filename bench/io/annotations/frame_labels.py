"""Files with a label for each frame, as MS-TCN and its successors read and write them."""

import re
from collections.abc import Iterable, Mapping
from itertools import groupby
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.io.annotations.segments import Annotation
from bench.io.annotations.spelling import tidied
from bench.io.annotations.table import own_name
from bench.io.files import read_text
from bench.io.tables import Row


def segments_of(labels: Iterable[str]) -> list[Segment]:
    """The runs of a label per frame. Frames whose label is empty are left uncovered."""
    segments, stop = [], 0
    for label, run in groupby(labels):
        start, stop = stop, stop + len(list(run))
        if label:
            segments.append(Segment(start, stop, label))
    return segments


def read_frame_labels(path: Path) -> list[Segment]:
    """The runs in a file with a name on each line, or with all names on one, after any comment lines."""
    text = tidied(read_text(path))
    if "\0" in text:
        raise BenchError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    lines = text.split("\n")
    first = next((n for n, line in enumerate(lines) if line.strip() and line.lstrip()[0] != "#"), None)
    if first is None:
        raise BenchError(f"{path} holds no labels. Give a class name for each frame.")
    labels = lines[first].split() if len(lines) == first + 1 else list(map(str.strip, lines[first:]))
    if "" in labels:
        raise BenchError(
            f"{path} has a blank line after its label {labels.index('')}, which may or may not be a frame. "
            "Give that frame a label, or remove the line."
        )
    names = set(labels)
    table_rows = {repr(name[:40]) for name in names if re.search(r'[,;\t"]|^\d+ +\S', name)}
    if 2 * len(table_rows) >= len(names):
        raise BenchError(
            f"{path} has labels such as {min(table_rows)}. Give one class name for each frame and "
            "nothing else, or a table with the columns recording, start, stop and label."
        )
    return segments_of(labels)


def frame_rows(path: Path, first_frame: int, cells: Mapping[str, str]) -> list[Annotation]:
    """The file's runs as the rows of a table that counts from `first_frame`, each with these other cells."""
    name, row = own_name(path), Row(path, 0, cells)
    return [
        Annotation(name, segment, (segment.start + first_frame, segment.stop + first_frame), row)
        for segment in read_frame_labels(path)
    ]
