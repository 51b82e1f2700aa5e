"""Blocks on a table 1 m below the camera, which a hand moves about."""

import numpy as np

from bench.core.recording import Recording, Stream
from tests.vision.table_scene import BLUE, CAMERA, GREEN, RED, from_above

HAND, CUP, OTHER = 1, 2, 3
PAINTS = {HAND: GREEN, CUP: RED, OTHER: BLUE}


def render(*blocks):
    """Colour, depth and masks of blocks (id, left, top, right, bottom, height of the top in metres)."""
    blocks = sorted((block for block in blocks if block[4] > 0), key=lambda block: block[5])
    colour, depth = from_above(*((x, max(y, 0), u, v, PAINTS[node]) for node, x, y, u, v, _ in blocks))
    masks = np.zeros(depth.shape, np.int32)
    for node, left, top, right, bottom, height in blocks:
        masks[max(top, 0) : bottom, left:right], depth[max(top, 0) : bottom, left:right] = node, 1 - height
    return colour, depth, masks


def carrying(other_side, other_height, set_down):
    """A hand enters, holds a cup from frame 10 to 30, sets it down over another block, and leaves."""
    other = (OTHER, 100 - other_side, 68 - other_side, 100 + other_side, 68 + other_side, other_height)
    frames = []
    for frame in range(42):
        left = round(np.interp(frame, [14, 24], [42, 92]))
        top = np.interp(frame, [11, 14, 24, 28], [0.04, 0.13, 0.13, set_down])
        reach = round(np.interp(frame, [3, 10, 30, 37], [0, 60, 60, 0]))
        hand = (HAND, left + 2, 0, left + 14, reach, top + 0.01)
        frames.append(render(other, (CUP, left, 60, left + 16, 76, top), hand))
    return frames


def stacking():
    return carrying(16, 0.04, 0.05)


def hiding():
    return carrying(5, 0.03, 0.045)


def recording_of(frames, **more):
    colour, depth, masks = (Stream(part.__iter__) for part in zip(*frames, strict=True))
    streams = {"colour": colour, "depth": depth, "masks": masks} | more
    return Recording("blocks", len(frames), 10.0, intrinsics=CAMERA, **streams)
