"""Box tracks for MPII Cooking, as VATIC writes them."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Stream
from bench.core.scene import BoxTracks
from bench.datasets.loaders.native import spaced_rows
from bench.io.files import read_text
from bench.io.limits import MAX_FRAME
from bench.io.media.images import parse_numbers

_LAYOUT = "track id, xmin, ymin, xmax, ymax, frame, lost, occluded, generated"


def tracks_stream(
    boxes: Path, names: Path, first_frame: int, n_frames: int, has_video: bool
) -> Stream[BoxTracks]:
    """The boxes that are not lost. Without a video, the recording and its tracks end with the labels."""
    read = partial(_read_tracks, boxes, names, first_frame, n_frames, has_video)
    return Stream(read, (boxes, names), f"frames {first_frame}:{n_frames}")


def _read_tracks(path: Path, names_path: Path, first_frame: int, n_frames: int, has_video: bool) -> BoxTracks:
    rows = parse_numbers(re.sub(r'".*', "", read_text(path)), path)  # VATIC may end a row with quoted words.
    if rows.shape[1] < 7 or not np.isfinite(rows).all():
        raise BenchError(f"{path} does not hold rows of {_LAYOUT}.")
    rows = rows[rows[:, 6] == 0]
    counted = rows[:, [0, 5]]
    faulty = ((counted % 1 != 0) | (counted < 0) | (counted > MAX_FRAME) | (rows[:, 1:3] > rows[:, 3:5])).any(
        1
    )
    if faulty.any():
        shown = " ".join(f"{number:g}" for number in rows[faulty][0])
        raise BenchError(f"{path} has the row '{shown}', which does not read as {_LAYOUT}.")
    rows[:, 5] += first_frame
    if has_video and (rows[:, 5] >= n_frames).any():
        raise BenchError(
            f"{path} has a box in frame {rows[:, 5].max():.0f}, but the video's last is {n_frames - 1}. "
            "Check that both are of the same take, and data.first_track_frame."
        )
    rows = rows[rows[:, 5] < n_frames]
    rows = rows[np.lexsort((rows[:, 0], rows[:, 5]))]
    frame, track, names = rows[:, 5].astype(np.int64), rows[:, 0].astype(np.int64), _read_names(names_path)
    if unnamed := set(track.tolist()) - names.keys():
        raise BenchError(f"{names_path} does not name track {min(unnamed)} of {path}. Add a row for it.")
    return BoxTracks(frame, track, rows[:, 1:3], rows[:, 3:5], names)


def _read_names(path: Path) -> dict[int, str]:
    names = {}
    for row in spaced_rows(path, ("pair",)):
        pair = row.text("pair")
        match = re.fullmatch(r"(?P<id>\d{1,9})[\s,:]+(?P<name>.+)", pair)
        if not (match := match or re.fullmatch(r"(?P<name>.*[^\s,:])[\s,:]+(?P<id>\d{1,9})", pair)):
            raise BenchError(f"{row.where}: {pair!r} is not a track id and a name, such as 0 l_hand.")
        names[int(match["id"])] = match["name"].strip('"')
    return names
