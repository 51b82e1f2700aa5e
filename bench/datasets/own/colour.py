"""How a recording's colour is read, so that it matches its labels and its other streams."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.datasets.own.layout import Layout
from bench.datasets.own.settings import OwnSettings
from bench.io import media
from bench.io.annotations.timing import units_per_second
from bench.io.media.images import MATRIX_SUFFIXES, is_turned, read_matrix
from bench.io.media.object_masks import list_object_masks, read_binary_mask
from bench.io.media.video import FrameNumbers, Pixels

ColourReading = tuple[FrameNumbers | None, Pixels] | tuple[()]
"""What follows the path in a call of `read_frames`. It is empty for the usual reading."""

# A label that moves by less than this is within the precision of any annotation.
_HARMLESS_SHIFT_S = 0.1


def colour_reading(
    layout: Layout, settings: OwnSettings, lengths: Collection[int], labelled_frames: int
) -> ColourReading:
    """The reading that the settings state or the other streams show. Where it stays open, an error."""
    numbered = 0 if units_per_second(settings.time_unit) else labelled_frames
    tracked = bool(layout.keys() & {"boxes", "graphs", "object_masks"}) and not units_per_second(
        settings.track_time_unit
    )
    frame_numbers = settings.frame_numbers or frame_numbers_of(layout["colour"], lengths, numbered, tracked)
    reading = frame_numbers, settings.pixels or _pixels(layout, frame_numbers)
    return () if reading == (None, "shown") else reading


def frame_numbers_of(
    path: Path, lengths: Collection[int], labelled_frames: int, tracked: bool = False
) -> FrameNumbers | None:
    """What a video's frame numbers count. None leaves it to the format, where nothing depends on it.

    Parameters
    ----------
    lengths : Those of the recording's other streams with an item per frame.
    labelled_frames : The frame at which the labels end, or 0 if they give no frame numbers.
    tracked : Whether a tracker has numbered the frames. It saw only those that are stored.
    """
    if path.is_dir() or (stored := media.probe(path, "stored")).times_s is None:
        return None
    media.probe(path)  # Some formats cannot tell a dropped frame from damage.
    clock = media.probe(path, "clock")
    if (stored.n_frames in lengths) != (clock.n_frames in lengths):
        return "stored" if stored.n_frames in lengths else "clock"
    assert clock.fps
    shift_s = np.abs(stored.times_s - np.arange(stored.n_frames) / clock.fps)[:labelled_frames].max(initial=0)
    if shift_s > max(_HARMLESS_SHIFT_S, 1.5 / clock.fps):
        raise BenchError(
            f"{path} has dropped frames or a variable rate: it stores {stored.n_frames} frames in the time "
            f"of {clock.n_frames}. Its labels' frame numbers have two meanings, up to {shift_s:.1f} s apart. "
            'Set frame_numbers = "stored" if they count the stored frames, as OpenCV does, '
            f'or "clock" if they are times at {clock.fps:.5g} frames a second.'
        )
    return "stored" if tracked else None


def _pixels(layout: Layout, frame_numbers: FrameNumbers | None) -> Pixels:
    """Whether the other streams lie on the picture as it is shown or as it is stored."""
    path = layout["colour"]
    folders = {part: layout[part] for part in ("depth", "masks", "object_masks") if part in layout}
    if not folders and "boxes" not in layout:
        return "shown"
    shown, stored = media.probe(path, frame_numbers), media.probe(path, frame_numbers, "stored")
    if not shown.turned and shown == stored:
        return "shown"
    for part, folder in folders.items():
        if part == "object_masks":
            shape = read_binary_mask(file := list_object_masks(folder).first_file).shape
        else:
            shape = read_matrix(file := media.frame_files(folder, MATRIX_SUFFIXES)[0]).shape[:2]
        if shape != (stored.height, stored.width) or is_turned(file):
            continue
        if not shown.turned:
            return "stored"
        raise BenchError(
            f"{path} asks to be rotated or mirrored, and {folder} does not. In dataset.toml, set "
            f'pixels = "shown" if {folder.name} matches the picture that a viewer shows, '
            'or "stored" if it matches the picture before it is turned.'
        )
    return "shown" if folders or shown.turned else "stored"
