"""A recording's superpixel groups, as arrays with a row per group.

frames        (n, 2) start and stop
descriptors   (n, 135) colour, flow and gradient histograms, each summing to about 65535
branchings    (n, 2) the group's bifurcations and loops
pose_frame    the frame in which it was largest
pose_box      (n, 4) its left, top, right and bottom there, in shares of the image
pose_bits     (n, 128) its shape within that box, as 32 x 32 bits
on_surface    one value per frame: whether the foreground came from a work surface, not from motion
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.methods.method import Arrays
from bench.vision.drawing import captioned, distinct_colours, tinted
from bench.vision.groups.grouping import Group, Grouper, GroupSettings
from bench.vision.groups.histograms import BINS, descriptor, superpixel_histograms
from bench.vision.rgbd.frontend import FrontEndSettings, SuperpixelFrame, superpixel_frames

_CHUNK_FRAMES = 256
_POSE_SIDE = 32
_COLUMNS = {
    "frames": (np.int32, (2,)),
    "descriptors": (np.uint16, (BINS,)),
    "branchings": (np.int32, (2,)),
    "pose_frame": (np.int32, ()),
    "pose_box": (np.float32, (4,)),
    "pose_bits": (np.uint8, (_POSE_SIDE**2 // 8,)),
}


def grouped_frames(
    recording: Recording, front_end: FrontEndSettings, grouper: Grouper
) -> Iterator[tuple[SuperpixelFrame, list[Group]]]:
    """Each frame, once `grouper` has taken it, and the groups that ended before it."""
    assert recording.colour is not None
    depth = recording.depth() if recording.depth else None
    for frame in superpixel_frames(recording.colour(), depth, recording.intrinsics, front_end):
        yield frame, grouper.step(frame, superpixel_histograms(frame))


def extract_groups(
    recording: Recording, front_end: FrontEndSettings, settings: GroupSettings
) -> Iterator[Arrays]:
    """Chunks of the arrays above, with the groups in the order in which they ended."""
    grouper = Grouper(settings)
    rows: list[tuple[object, ...]] = []
    on_surface: list[bool] = []
    for frame, ended in grouped_frames(recording, front_end, grouper):
        rows += [_row(group, settings) for group in ended]
        on_surface.append(frame.geometry is not None)
        if len(on_surface) == _CHUNK_FRAMES:
            yield _chunk(rows, on_surface)
            rows, on_surface = [], []
    yield _chunk(rows + [_row(group, settings) for group in grouper.finish()], on_surface)


def preview_groups(
    recording: Recording, segments: Sequence[Segment], front_end: FrontEndSettings, settings: GroupSettings
) -> Iterator[NDArray[np.uint8]]:
    """Frames with the action's name, and each group in a colour that the groups which follow it keep."""
    grouper = Grouper(settings)
    for index, (frame, _) in enumerate(grouped_frames(recording, front_end, grouper)):
        colours = distinct_colours(np.array([group.lineage for group in grouper.groups], np.int64))
        actions = [segment.label for segment in segments if segment.start <= index < segment.stop]
        source = "groups above the work surface" if frame.geometry else "groups of moving regions"
        yield captioned(
            tinted(frame.colour, grouper.group_of[frame.labels], colours), ", ".join(actions) or source
        )


def pose_mask(arrays: Arrays, row: int, width: int, height: int) -> NDArray[np.bool_]:
    """Where a group is in its `pose_frame`, for an image of any size."""
    box = arrays["pose_box"][row] * np.array([width, height, width, height])
    left, top = box[:2].astype(int).tolist()
    right, bottom = np.minimum(np.ceil(box[2:]), [width, height]).astype(int).tolist()
    shape = np.unpackbits(arrays["pose_bits"][row]).reshape(_POSE_SIDE, _POSE_SIDE).astype(np.float32)
    mask = np.zeros((height, width), bool)
    mask[top:bottom, left:right] = cv2.resize(shape, (right - left, bottom - top)) >= 0.5
    return mask


def _row(group: Group, settings: GroupSettings) -> tuple[object, ...]:
    pose = group.pose
    assert pose is not None
    labels = pose.labels[::2, ::2]
    mask = pose.members.view(np.uint8).take(labels)
    left, top, width, height = cv2.boundingRect(mask)
    inside = mask[top : top + max(height, 1), left : left + max(width, 1)]
    shape = cv2.resize(inside, (_POSE_SIDE, _POSE_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    box = np.array([left, top, left + inside.shape[1], top + inside.shape[0]]) / (2 * labels.shape[::-1])
    return (
        (group.start, group.stop),
        descriptor(group.sums, settings.still_speed),
        (group.bifurcations, group.loops),
        pose.frame,
        box,
        np.packbits(shape.astype(bool)),
    )


def _chunk(rows: Sequence[tuple[object, ...]], on_surface: Sequence[bool]) -> Arrays:
    arrays = {
        name: np.array([row[place] for row in rows], dtype).reshape(len(rows), *shape)
        for place, (name, (dtype, shape)) in enumerate(_COLUMNS.items())
    }
    return {**arrays, "on_surface": np.array(on_surface, bool)}
