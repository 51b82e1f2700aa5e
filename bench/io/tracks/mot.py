"""MOTChallenge text: `frame, id, left, top, width, height`, then a score or a flag, a class and more."""

import configparser
import re
from array import array
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io.files import read_text
from bench.io.limits import MAX_FRAME
from bench.io.tables import text_lines
from bench.io.tracks.box_rows import NOTHING_STATED, BoxReading, class_names, is_placeholder, tracks_of

SEQUENCE_INFO = "seqinfo.ini"
_GROUND_TRUTH = "gt.txt"
_N_COLUMNS = range(6, 11)
_HEADER = re.compile(r"\W*frame\w*\W+\w*id\W+bb_left", re.IGNORECASE)


@dataclass(frozen=True)
class SequenceInfo:
    """What `seqinfo.ini` says. `size` is the width and the height."""

    n_frames: int
    fps: float | None
    size: tuple[int, int] | None


def is_mot_line(line: str) -> bool:
    """Whether a file that begins with this line can be MOTChallenge text."""
    try:
        numbers = _numbers(line)
    except ValueError:
        return bool(_HEADER.match(line))
    return len(numbers) in _N_COLUMNS and numbers[0] % 1 == numbers[1] % 1 == 0 and numbers[0] <= MAX_FRAME


def has_mot_padding(line: str) -> bool:
    """Whether a line ends with the unused columns of -1 that mark the format under any name."""
    return is_mot_line(line) and bool(_HEADER.match(line) or _numbers(line)[8:] == [-1, -1])


def read_mot(path: Path, reading: BoxReading = NOTHING_STATED) -> BoxTracks:
    """Read ground truth or a tracker's results. Frames count from 1, unless `reading` says otherwise.

    Rows with an id of -1 or a flag of 0 are left out. An occluded object is still there, so the column
    of visibility changes nothing. A `labels.txt` beside a `gt.txt` names the classes, from 1.
    """
    table = _table(path)
    is_truth = path.name.lower() == _GROUND_TRUTH
    kept = ~(table[:, 2] < 0) & ~is_placeholder(table[:, 3:7])
    if not kept.any():
        raise BenchError(
            f"{path} holds no tracks: its rows are detections with an id of -1, or have no box. Run a "
            f'tracker on them, or set ignore_files = ["{path.name}"] in dataset.toml.'
        )
    # Some trackers have no score, and write 0 in every row.
    if table.shape[1] > 7 and (is_truth or table[kept, 7].any()):
        kept &= table[:, 7] != 0
    if not kept.any():
        raise BenchError(
            f"{path} has a flag of 0 in column 7 of every row. Write 1 for the boxes that count."
        )
    table = table[kept]
    is_loose = table.shape[1] < 10 and not is_truth and not reading.box_format
    if is_loose and (table[:, 5:7] > table[:, 3:5]).all():
        raise BenchError(
            f"{path}: columns 5 and 6 could be a size or a second corner. "
            'Set box_format = "corner-size" or "corners" in dataset.toml.'
        )
    first_frame = 1 if reading.first_frame is None else reading.first_frame
    reading = replace(reading, first_frame=first_frame, image_size=None)  # The format is in pixels.
    rows = table[:, [0, 2, 1, 3, 4, 5, 6]]
    boxes = tracks_of(path, rows, {}, reading.box_format or "corner-size", reading)
    return replace(boxes, names=_names(table, labels_of(path)))


def labels_of(path: Path) -> Path | None:
    """The file that names the classes of a `gt.txt`, as CVAT exports it."""
    labels = path.with_name("labels.txt")
    return labels if path.name.lower() == _GROUND_TRUTH and labels.is_file() else None


def read_sequence_info(path: Path) -> SequenceInfo:
    """Read `seqinfo.ini`."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(read_text(path, 2**16))
        n_frames = parser.getint("Sequence", "seqLength")
        fps = parser.getfloat("Sequence", "frameRate", fallback=0)
        width, height = (parser.getint("Sequence", key, fallback=0) for key in ("imWidth", "imHeight"))
        if not (0 < n_frames <= MAX_FRAME and 0 <= fps < np.inf):
            raise ValueError(f"the rate must be positive, and the length within the limit of {MAX_FRAME:,}")
    except (configparser.Error, ValueError) as error:
        raise BenchError(
            f"{path} cannot be read ({error}). It needs [Sequence], with numbers for seqLength and frameRate."
        ) from error
    return SequenceInfo(n_frames, fps or None, (width, height) if width > 0 < height else None)


def _numbers(line: str) -> list[float]:
    return list(map(float, line.rstrip(", \t\r\n").split("," if "," in line else None)))


def _table(path: Path) -> NDArray[np.float64]:
    """Each row's line number, then its columns."""
    values, width = array("d"), 0
    for number, line in enumerate(text_lines(path), 1):
        try:
            numbers = _numbers(line)
        except ValueError:
            if not line.strip(", \t\r\n") or line.startswith("#") or _HEADER.match(line):
                continue
            numbers = [np.nan]
        if not numbers:
            continue
        width = width or len(numbers)
        if len(numbers) != width or width not in _N_COLUMNS:
            raise BenchError(
                f"{path}, line {number}: every row needs the same 6 to 10 numbers, beginning with "
                "frame, id, left, top, width and height. The file may be cut short."
            )
        values.append(number)
        values.extend(numbers)
    if not width:
        raise BenchError(f"{path} holds no boxes. Export it again, or remove it.")
    return np.frombuffer(values).reshape(-1, 1 + width)


def _names(table: NDArray[np.float64], labels: Path | None) -> dict[int, str]:
    """Column 8 is a class, unless columns 8 to 10 are a position in the world."""
    if table.shape[1] < 9 or (table.shape[1] == 11 and (table[:, 9:] != -1).any()):
        return {}
    classes = table[:, 8]
    known = (classes >= 0) & (classes < 2**31)
    return {} if (classes[known] % 1).any() else class_names(table[known, 2], classes[known], labels, 1)
