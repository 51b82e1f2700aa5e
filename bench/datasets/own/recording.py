"""From a recording's files to its lazy streams, which must agree in length."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.datasets.own.hands import with_hands
from bench.datasets.own.layout import Layout
from bench.datasets.own.settings import OwnSettings
from bench.datasets.own.tracked import TRACKED_PARTS, Tracked, parse_tracked
from bench.io import media
from bench.io.media.images import IMAGE_SUFFIXES, MATRIX_SUFFIXES, checked_features, read_array, read_matrix
from bench.io.media.intrinsics import read_intrinsics
from bench.io.tracks.clouds import CLOUD_SUFFIXES, read_clouds

_PER_FRAME = {
    "colour": IMAGE_SUFFIXES,
    "depth": MATRIX_SUFFIXES,
    "masks": MATRIX_SUFFIXES,
    "clouds": CLOUD_SUFFIXES,
}
_KEY_FRAME_S = 0.5
_TRIM = 'If they start together, set align = "trim" in dataset.toml to cut all to the shortest.'


def build_recording(
    name: str, layout: Layout, settings: OwnSettings, labelled_frames: int = 0, keep_parsed: bool = False
) -> tuple[Recording, dict[int, str]]:
    """The recording, and its objects' names.

    Its length is that of the streams with an item per frame. Without any, it ends with the last box or
    key frame; since a graph holds until the next, graphs alone may run on to `labelled_frames`.
    Boxes and graphs are parsed to learn that, and again when read, unless they are to be kept in memory.
    """
    if settings.spread_key_frames is None and not labelled_frames:  # No label depends on a key frame's time.
        settings = replace(settings, spread_key_frames=True)
    lengths, video_fps = _lengths(layout, settings)
    fps = settings.fps or video_fps or 30.0
    if len(set(lengths.values())) > 1 and settings.align == "exact":
        counts = ", ".join(f"{length} in {path}" for path, length in lengths.items())
        raise BenchError(f"The streams of {name} differ in their number of frames: {counts}. {_TRIM}")
    tracked = {part: parse_tracked(part, layout[part], settings) for part in TRACKED_PARTS if part in layout}
    n_frames = (
        min(lengths.values(), default=0)
        or _tracked_length(tracked, labelled_frames)
        or _chain_length(layout["chain"], tracked["chain"], labelled_frames, fps, settings.spread_key_frames)
    )
    streams = _frame_streams(layout, settings, n_frames)
    names: dict[int, str] = {}
    for part, parsed in tracked.items():
        _check_fit(layout[part], parsed, n_frames, settings)
        names |= parsed.names
        read = (
            partial(parsed.cut, n_frames)
            if keep_parsed
            else partial(_reparse, part, layout[part], settings, n_frames)
        )
        recipe = repr((n_frames, settings.first_frame, settings.box_unit_m))
        streams["boxes" if part == "boxes" else "graphs"] = Stream(read, (layout[part],), recipe)
    intrinsics = read_intrinsics(layout["intrinsics"]) if "intrinsics" in layout else None
    recording = Recording(name, n_frames, fps, intrinsics=intrinsics, **streams)
    return with_hands(recording, settings.hands, tracked.values()), names


def _tracked_length(tracked: dict[str, Tracked], labelled_frames: int) -> int:
    ends = [parsed.end for parsed in tracked.values() if parsed.timed]
    if not ends:
        return 0
    return max(ends) if "boxes" in tracked else max(*ends, labelled_frames)


def _chain_length(path: Path, chain: Tracked, labelled_frames: int, fps: float, spread: bool | None) -> int:
    """The length of a chain that nothing times. Key frames of one frame each would all pass for flicker."""
    if spread is False or not chain.mostly_changes:
        return chain.end
    if spread is None:
        raise BenchError(
            f"{path} has {chain.end} unnumbered key frames, but its annotations give frames. "
            "Add a first row of `frame` and each column's frame number, or leave start and stop blank. "
            "If each column is one frame, set spread_key_frames = false."
        )
    return labelled_frames or chain.end * max(1, round(_KEY_FRAME_S * fps))


def _check_fit(path: Path, parsed: Tracked, n_frames: int, settings: OwnSettings) -> None:
    if parsed.timed and parsed.end > n_frames and settings.align == "exact":
        raise BenchError(
            f"{path} reaches frame {parsed.end - 1 + settings.first_frame}, but the recording has {n_frames} "
            f"frames. If it does not count from 0, set first_frame in dataset.toml. {_TRIM}"
        )
    spreadable = parsed.end < n_frames and settings.spread_key_frames
    if not parsed.timed and parsed.end != n_frames and not spreadable:
        raise BenchError(
            f"{path} has {parsed.end} unnumbered key frames, but the recording has {n_frames} frames. "
            "Add a first row of `frame` and each column's frame number, or set spread_key_frames = true "
            "to space the key frames evenly."
        )


def _reparse(part: str, path: Path, settings: OwnSettings, n_frames: int) -> Any:
    return parse_tracked(part, path, settings).cut(n_frames)


def _lengths(layout: Layout, settings: OwnSettings) -> tuple[dict[Path, int], float | None]:
    """The number of frames in each per-frame stream, and the video's rate. Pictures must be of one size."""
    lengths, sizes, fps = {}, {}, None
    for part, path in layout.items():
        if part == "features":
            shape = read_array(path).shape
            if len(shape) != 2 or 0 in shape:
                raise BenchError(f"{path} has shape {shape}. Features are (frames, dimensions).")
            lengths[path] = shape[0]
        elif part == "colour":
            info = media.probe(path)
            lengths[path], sizes[path], fps = info.n_frames, (info.height, info.width), info.fps
        if part in _PER_FRAME and path.is_dir():
            files = media.frame_files(path, _PER_FRAME[part])
            _check_numbering(files, settings)
            lengths[path] = len(files)
            if part in ("depth", "masks"):
                sizes[path] = read_matrix(files[0]).shape[:2]
    if len(set(sizes.values())) > 1:
        found = ", ".join(f"{width} x {height} in {path}" for path, (height, width) in sizes.items())
        raise BenchError(f"A recording's streams differ in size: {found}. Register them to one image.")
    return lengths, fps


def _check_numbering(files: list[Path], settings: OwnSettings) -> None:
    """Where files count up by one, a missing number is a lost frame, which would shift all later labels."""
    numbers = [[int(digits) for digits in re.findall(r"\d+", file.stem)] for file in files]
    steps = [b[-1] - a[-1] if a and a[:-1] == b[:-1] else 0 for a, b in pairwise(numbers)]
    gap = next((index for index, step in enumerate(steps) if step > 1), None)
    if gap is not None and 2 * steps.count(1) >= len(steps) and not settings.numbering_gaps:
        raise BenchError(
            f"{files[0].parent} has no frame between {files[gap].name} and {files[gap + 1].name}. "
            "Restore it, or set numbering_gaps = true in dataset.toml to count only the files there."
        )


def _frame_streams(layout: Layout, settings: OwnSettings, n_frames: int) -> dict[str, Any]:
    readers: dict[str, tuple[Callable[..., Any], tuple[float | None, ...]]] = {
        "colour": (partial(_first_frames, media.read_frames), ()),
        "depth": (partial(_first_frames, media.read_depth), (settings.depth_unit_m,)),
        "masks": (partial(_first_frames, media.read_masks), ()),
        "clouds": (partial(_first_frames, read_clouds), (settings.cloud_unit_m,)),
        "features": (_features, ()),
    }
    return {
        part: Stream(
            partial(read, layout[part], n_frames, *unit_m), (layout[part],), repr((n_frames, *unit_m))
        )
        for part, (read, unit_m) in readers.items()
        if part in layout
    }


def _first_frames(
    read: Callable[..., Iterator[Any]], path: Path, n_frames: int, *unit_m: float
) -> Iterator[Any]:
    return islice(read(path, *unit_m), n_frames)


def _features(path: Path, n_frames: int) -> NDArray[np.float32]:
    return checked_features(read_array(path)[:n_frames], n_frames, path)
