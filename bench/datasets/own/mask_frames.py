"""Which frame each file of an object's masks belongs to. An object need not have a file in every frame."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.datasets.own.settings import OwnSettings
from bench.io.annotations.timing import Clock, Extent, units_per_second
from bench.io.limits import MAX_FRAME
from bench.io.media.object_masks import ObjectMasks, file_numbers


def mask_numbers(
    folder: Path, masks: ObjectMasks, pictures: Sequence[Path], clock: Clock, settings: OwnSettings
) -> Sequence[int]:
    """For each frame of the recording, the number in the names of its masks.

    `pictures` are the recording's frames, if they are files. `clock` has 0 frames if the masks are alone.
    """
    stems = {file.stem for own in masks.files.values() for file in own.values()}
    per_second = units_per_second(settings.track_time_unit)
    if settings.track_first_frame is None and not per_second and stems <= {file.stem for file in pictures}:
        numbers: Sequence[int] = file_numbers(pictures)
    elif max(masks.files) > MAX_FRAME or any(re.search(r"\d\.\d", stem) for stem in stems):
        raise BenchError(
            f"{folder} has masks that are named by times, or past the limit of {MAX_FRAME:,} frames. "
            "Name each mask like its picture, or by its frame number."
        )
    elif per_second:
        return _at_rate(folder, masks, per_second, clock, settings.track_first_frame)
    else:
        numbers = _counted(folder, masks, pictures, clock.n_frames, settings)
    end = 1 + numbers.index(max(masks.files)) if max(masks.files) in numbers else len(numbers)
    extent = Extent(folder.name, Clock(len(numbers), clock.fps), end, len(masks.files), gapless=True)
    if (
        not settings.track_time_unit
        and extent.ends_early
        and (extent.fits_another_rate or extent.share < 0.5)
    ):
        raise BenchError(
            f"The masks in {folder} end after {end} of the recording's {len(numbers)} frames. If they were "
            'made at a lower rate, set track_time_unit to it in dataset.toml, such as "15 fps". '
            'If they do end there, set it to "frames".'
        )
    return numbers


def _at_rate(
    folder: Path, masks: ObjectMasks, per_second: float, clock: Clock, first: int | None
) -> list[int]:
    """Each mask holds until the next step of the tracker."""
    if not (clock.n_frames and clock.fps):
        raise BenchError(
            f"{folder} has a track_time_unit, which needs the recording's pictures and their rate. Set fps."
        )
    times_s = np.arange(clock.n_frames) / clock.fps if clock.times_s is None else clock.times_s
    first = int(min(masks.files) == 1) if first is None else first
    numbers: list[int] = (first + (times_s * per_second + 1e-6).astype(np.int64)).tolist()
    if max(masks.files) > numbers[-1] + 1:
        raise BenchError(f"{folder} would outlast the recording. Correct track_time_unit or fps.")
    return numbers


def _counted(
    folder: Path, masks: ObjectMasks, pictures: Sequence[Path], n_frames: int, settings: OwnSettings
) -> range:
    lowest, highest = min(masks.files), max(masks.files)
    if (first := settings.track_first_frame) is None:
        first = _first_number(folder, lowest, highest, n_frames, pictures)
    n_frames = n_frames or highest + 1 - first
    if lowest < first or highest - first >= n_frames + settings.cut_at_most(n_frames):
        raise BenchError(
            f"{folder} has masks numbered {lowest} to {highest}, but the recording has {n_frames} frames, "
            f"counted from {first}. Set track_first_frame or track_time_unit in dataset.toml."
        )
    return range(first, first + n_frames)


def _first_number(folder: Path, lowest: int, highest: int, n_frames: int, pictures: Sequence[Path]) -> int:
    """SAM 2 counts from 0, and begins at the frame of its first prompt. Other tools count from 1."""
    if lowest == 0 or highest == n_frames - 1:
        return 0
    if highest == n_frames or (lowest == 1 and not n_frames):
        return 1
    if lowest == 1 or (pictures and file_numbers(pictures)[0] != 0):
        raise BenchError(
            f"{folder} has masks numbered {lowest} to {highest} for {n_frames} frames. Set track_first_frame "
            "in dataset.toml to the number that stands for the first frame, such as 0 or 1."
        )
    return 0
