"""A recording's superpixel groups, as arrays with a row per group.

frames        (n, 2) start and stop
descriptors   (n, bins) histograms, each summing to about 65535; in the paper, 135 bins of colour, flow
              and gradient
branchings    (n, 2) the group's bifurcations and loops
pose_frame    the frame in which it was largest
pose_box      (n, 4) its left, top, right and bottom there, in shares of the image
pose_bits     (n, 128) its shape within that box, as 32 x 32 bits
on_surface    one value per frame: whether the foreground came from a work surface, not from motion
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import starmap
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.methods.method import Arrays
from bench.vision.drawing import captioned, distinct_colours, tinted
from bench.vision.groups.grouping import Group, Grouper, GroupSettings
from bench.vision.rgbd.frontend import FlowFactory, FrontEndSettings, SuperpixelFrame, superpixel_frames

_CHUNK_FRAMES = 256
_POSE_SIDE = 32
_COLUMNS = {
    "frames": (np.int32, (2,)),
    "branchings": (np.int32, (2,)),
    "pose_frame": (np.int32, ()),
    "pose_box": (np.float32, (4,)),
    "pose_bits": (np.uint8, (_POSE_SIDE**2 // 8,)),
}


class Describer(Protocol):
    """Gives the groups of one recording their descriptors."""

    def measure(self, frame: SuperpixelFrame) -> NDArray[np.float32]:
        """Take the next frame, and give the values of its superpixels that their groups add up."""

    def described(self, ended: Iterable[Group], is_last: bool) -> Iterator[tuple[Group, NDArray[np.uint16]]]:
        """Take the groups that have `ended`, and give those that can be described by now."""


def frames_of(
    recording: Recording, front_end: FrontEndSettings, flow: FlowFactory
) -> Iterator[SuperpixelFrame]:
    """The recording's superpixels, with its depth if it has any."""
    assert recording.colour is not None
    depth = recording.depth() if recording.depth else None
    return superpixel_frames(recording.colour(), depth, recording.intrinsics, front_end, flow)


def extract_groups(
    frames: Iterable[SuperpixelFrame], settings: GroupSettings, describer: Describer, n_bins: int
) -> Iterator[Arrays]:
    """Chunks of the arrays above, with the groups in the order in which they were described."""
    grouper = Grouper(settings)
    rows: list[tuple[object, ...]] = []
    on_surface: list[bool] = []
    for frame in frames:
        ended = grouper.step(frame, describer.measure(frame))
        rows += starmap(_row, describer.described(ended, is_last=False))
        on_surface.append(frame.geometry is not None)
        if len(on_surface) == _CHUNK_FRAMES:
            yield _chunk(rows, on_surface, n_bins)
            rows, on_surface = [], []
    rows += starmap(_row, describer.described(grouper.finish(), is_last=True))
    yield _chunk(rows, on_surface, n_bins)


def preview_groups(
    frames: Iterable[SuperpixelFrame], segments: Sequence[Segment], settings: GroupSettings
) -> Iterator[NDArray[np.uint8]]:
    """Frames with the action's name, and each group in a colour that the groups which follow it keep."""
    grouper = Grouper(settings)
    for index, frame in enumerate(frames):
        grouper.step(frame, np.empty((len(frame.area), 0), np.float32))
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


def _row(group: Group, descriptor: NDArray[np.uint16]) -> tuple[object, ...]:
    pose = group.pose
    assert pose is not None
    labels = pose.labels[::2, ::2]
    mask = pose.members.view(np.uint8).take(labels)
    left, top, width, height = cv2.boundingRect(mask)
    inside = mask[top : top + max(height, 1), left : left + max(width, 1)]
    shape = cv2.resize(inside, (_POSE_SIDE, _POSE_SIDE), interpolation=cv2.INTER_NEAREST_EXACT)
    box = np.array([left, top, left + inside.shape[1], top + inside.shape[0]]) / (2 * labels.shape[::-1])
    return (
        descriptor,
        (group.start, group.stop),
        (group.bifurcations, group.loops),
        pose.frame,
        box,
        np.packbits(shape.astype(bool)),
    )


def _chunk(rows: Sequence[tuple[object, ...]], on_surface: Sequence[bool], n_bins: int) -> Arrays:
    columns = {"descriptors": (np.uint16, (n_bins,)), **_COLUMNS}
    arrays = {
        name: np.array([row[place] for row in rows], dtype).reshape(len(rows), *shape)
        for place, (name, (dtype, shape)) in enumerate(columns.items())
    }
    return {**arrays, "on_surface": np.array(on_surface, bool)}
