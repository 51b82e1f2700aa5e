"""A clip cut into blocks of frames, and each level of a block into tiles that can be searched on their own.

Only the grey pyramids of one block and of the frames just before it are kept. What is derived from them
is many times as large, so it exists for one tile at a time.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.stip.settings import StipSettings

_STACK_FRAMES = 8
"""Frames in one array, which a kernel takes at once and which are freed together."""
_BLOCK_STACKS = 3
_TILE_ROWS, _TILE_COLUMNS = 80, 320
"""The most samples of a tile. Smaller tiles and blocks take less memory, but repeat more at their borders."""

_Stack = dict[int, NDArray[Any]]
"""For each level that can hold a point, some frames (frames, height, width) from 0 to 255."""


class Place(NamedTuple):
    """A tile's own samples, which are the even pixels of its level, and the frames that are new in it."""

    level: int
    rows: range
    columns: range
    frames: range
    frame_size: tuple[int, ...]
    ends_block: bool


@dataclass(frozen=True, eq=False)
class Tile:
    """`stacks` hold the whole level in the frames that end with those of `place`."""

    place: Place
    stacks: Sequence[NDArray[Any]]


def split_into_tiles(
    frames: Iterable[NDArray[np.uint8]], settings: StipSettings, history: int, halo: int
) -> Iterator[Tile]:
    """The tiles of RGB `frames`, for a search that reads `history` earlier frames and `halo` samples more."""
    greys: Iterator[NDArray[Any]] = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
    if (first := next(greys, None)) is None:
        return
    greys, stop = chain([first], greys), 0
    kept: deque[_Stack] = deque()
    while True:
        start, n_past = stop, len(kept)
        while len(kept) < n_past + _BLOCK_STACKS and (stack := _next_stack(greys, settings)):
            kept.append(stack)
            stop += len(stack[settings.first_level])
        if stop == start:
            return
        # The large tiles come last, so that they keep other threads busy while the next block is read.
        parts = [
            (level, *spans)
            for level, images in reversed(kept[0].items())
            for spans in product(
                _spans(images.shape[1], max(_TILE_ROWS, 4 * halo)),
                _spans(images.shape[2], max(_TILE_COLUMNS, 4 * halo)),
            )
        ]
        for part in parts:
            place = Place(*part, range(start, stop), first.shape, part is parts[-1])
            yield Tile(place, [stack[place.level] for stack in kept])
        while (len(kept) - 1) * _STACK_FRAMES >= history:
            kept.popleft()


def _next_stack(greys: Iterator[NDArray[Any]], settings: StipSettings) -> _Stack:
    stack: _Stack = {}
    count = 0
    for count, grey in enumerate(islice(greys, _STACK_FRAMES), 1):
        for level in range(settings.first_level + settings.levels):
            if level:
                grey = cv2.pyrDown(grey.astype(np.float32, copy=False))
            if level >= settings.first_level and min(grey.shape) > 2 * settings.border:
                if level not in stack:
                    stack[level] = np.empty((_STACK_FRAMES, *grey.shape), grey.dtype)
                stack[level][count - 1] = grey
    return {level: images[:count] for level, images in stack.items()}


def _spans(pixels: int, most: int) -> list[range]:
    """The samples along a side, in equal parts of at most `most`."""
    samples = (pixels + 1) // 2
    count = -(-samples // most)
    return [range(*ends) for ends in pairwise(samples * part // count for part in range(count + 1))]
