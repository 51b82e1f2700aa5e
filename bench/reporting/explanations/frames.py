"""A few frames of a span, with the objects marked that the method was given."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice, repeat
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.recording import STREAM_NAMES, Recording
from bench.core.scene import SceneGraph
from bench.core.segment import Span
from bench.methods.sec.preview import Seen, mark, scenes_of

Image = NDArray[np.uint8]

_N_FRAMES = 4
_LONGER_SIDE = 320


def frames_to_show(span: Span) -> list[int]:
    """The middle frames of equal parts of the span."""
    return sorted({span.start + span.length * (2 * part + 1) // (2 * _N_FRAMES) for part in range(_N_FRAMES)})


def has_pictures(recording: Recording) -> bool:
    return bool(recording.colour or recording.depth or recording.masks)


def read_frames(recording: Recording, wanted: Collection[int], streams: Collection[str]) -> dict[int, Image]:
    """Small RGB pictures by frame. Masks or 2D boxes are drawn on them if they are among `streams`.

    The recording is read once, as far as the last of `wanted`. Without colour, its depth is shown.
    """
    stream = recording.colour or recording.depth
    marked = [name for name in STREAM_NAMES if name in streams or not stream]
    pairs = zip(stream() if stream else repeat(None), scenes_of(recording, marked, iter(())), strict=False)
    return {
        frame: _drawn(picture, seen)
        for frame, (picture, seen) in enumerate(islice(pairs, max(wanted) + 1))
        if frame in wanted
    }


def _drawn(picture: NDArray[Any] | None, seen: Seen) -> Image:
    if picture is None:
        assert seen.labels is not None
        picture = np.zeros((*seen.labels.shape, 3), np.uint8)
    elif picture.ndim == 2:
        picture = _nearer_is_brighter(picture)
    zoom = _LONGER_SIDE / max(picture.shape[:2])
    image = np.asarray(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)
    nodes = frozenset(_objects(seen))
    mark(image, replace(seen, graph=SceneGraph(0, nodes, frozenset())), zoom)
    return image


def _objects(seen: Seen) -> Iterator[int]:
    yield from seen.boxes or ()
    yield from () if seen.labels is None else np.unique(seen.labels).tolist()


def _nearer_is_brighter(depth_m: NDArray[np.float32]) -> Image:
    known = depth_m > 0
    near, far = np.percentile(depth_m[known], [1, 99]) if known.any() else (0, 1)
    grey = np.where(known, np.interp(depth_m, [near, far], [255, 40]), 0).astype(np.uint8)
    return np.dstack(3 * [grey])
