"""The folder `labels/` that Ultralytics YOLO writes when it tracks with `save_txt=True`.

It has a file for each frame with a detection. A line is a class, then a box (centre and size) or an outline
in shares of the image, then a confidence if `save_conf=True`, and last the id, if the object is tracked.
"""

import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io.files import entries
from bench.io.tables import text_lines
from bench.io.tracks.box_rows import NOTHING_STATED, BoxReading, Rows, class_names, tracks_of

_CLASS_LISTS = ("classes.txt", "obj.names")
_NUMBERED = re.compile(r"(.*?)(\d{1,30})")
_LINE = re.compile(r"\d+( +-?[01](\.\d*)?(e-\d+)?| +\d\.?\d*e-\d+){4}( .*)?")


def label_files(folder: Path) -> list[Path]:
    """The numbered text files in a folder."""
    return [file for file in entries(folder, {".txt"}) if _NUMBERED.fullmatch(file.stem)]


def is_yolo_line(line: str) -> bool:
    """Whether a line is a class and at least four shares of the image."""
    return bool(_LINE.fullmatch(line.strip()))


def classes_of(folder: Path) -> Path | None:
    """The file in or beside the folder that names the classes, from 0."""
    places = [place / name for place in (folder, folder.parent) for name in _CLASS_LISTS]
    return next(filter(Path.is_file, places), None)


def read_yolo(folder: Path, reading: BoxReading = NOTHING_STATED, pictures: Sequence[Path] = ()) -> BoxTracks:
    """Read the tracks. An outline or a turned box gives the upright box around it.

    Files are named after the recording's `pictures`, or after its video with the frame's number from 1.
    """
    files = label_files(folder)
    frames, first_frame = _frames(folder, files, pictures, reading.first_frame)
    values, n_lines = array("d"), 0
    for file, frame in zip(files, frames, strict=True):
        number = int(re.findall(r"\d+", file.stem)[-1])
        for label, middle, track in _lines(file):
            n_lines += 1
            if len(middle) < 4 or track % 1 or track < 0:
                continue
            across, down = middle[0 : len(middle) - 1 : 2], middle[1::2]
            values.extend((number, track, frame, *middle[:4]))
            values.extend((min(across), min(down), max(across), max(down), len(middle), label))
    table = np.frombuffer(values).reshape(-1, 13)
    # A line without an id can end in a confidence or a coordinate of exactly 1 or 0.
    if not len(table) or (table[:, 1].max() <= 1 and len(table) < n_lines / 2):
        raise BenchError(
            f"{folder} holds detections without ids. Run `yolo track` in place of `yolo predict`, "
            f'or set ignore_files = ["{folder.name}"] in dataset.toml.'
        )
    odd = table[:, 11] % 2  # Among lines with ids, such a line is one number short.
    table = table[odd == (odd.mean() >= 1 / 2)]
    reading = replace(reading, first_frame=first_frame)
    if _are_outlines(folder, table, reading):
        boxes = tracks_of(folder, table[:, [0, 1, 2, 7, 8, 9, 10]], {}, "corners", reading)
    else:
        boxes = tracks_of(folder, table[:, :7], {}, "centre-size", reading)
    return replace(boxes, names=class_names(table[:, 1], table[:, 12], classes_of(folder), 0))


def _are_outlines(folder: Path, table: Rows, reading: BoxReading) -> bool:
    """Outlines vary in length, and turned boxes have four corners. A pose is a box and then key points."""
    n_points = np.unique(table[:, 11] // 2)
    if len(n_points) > 1 or n_points[0] == 4:
        return True
    if n_points[0] > 2 and reading.box_format != "centre-size":
        raise BenchError(
            f"{folder} has {table[0, 11] + 2:.0f} numbers in every line. If they are a pose, which begins "
            'with a box, set box_format = "centre-size" in dataset.toml. Otherwise, save the boxes alone.'
        )
    return False


def _lines(file: Path) -> Iterator[tuple[float, list[float], float]]:
    """The class, the numbers between, and the last number of each line."""
    for number, line in enumerate(text_lines(file), 1):
        if not line.strip():
            continue
        try:
            label, *middle, last = map(float, line.split())
            if len(middle) < 3 or not 0 <= label < 2**31 or max(middle[:4]) >= 2:
                raise ValueError
        except ValueError:
            raise BenchError(
                f"{file}, line {number}: YOLO writes a class, a box in shares of the image, and an id. "
                "Export the labels again."
            ) from None
        yield label, middle, last


def _frames(
    folder: Path, files: Sequence[Path], pictures: Sequence[Path], first_frame: int | None
) -> tuple[list[int], int]:
    """Each file's frame number, and the number of the recording's first frame."""
    places = {picture.stem: place for place, picture in enumerate(pictures)}
    if all(file.stem in places for file in files):
        return [places[file.stem] for file in files], 0
    parts = [match.groups() for file in files if (match := _NUMBERED.fullmatch(file.stem))]
    if len(videos := sorted({video for video, _ in parts})) > 1:
        raise BenchError(
            f"{folder} mixes the files {videos[0]}* and {videos[1]}*. "
            "Give each recording a folder labels/ with its own files."
        )
    if first_frame is None:
        if not videos[0].endswith("_") or any(digits.startswith("0") for _, digits in parts):
            raise BenchError(
                f"{files[0]} is named after a picture that is not there, so its frame is unknown. Put the "
                "pictures in rgb/, or set track_first_frame in dataset.toml to the number of the first one."
            )
        first_frame = 1
    return [int(digits) for _, digits in parts], first_frame
