"""What is known of each frame before any grouping: superpixels, their motion, and what stands on the table.

for frame in superpixel_frames(recording.colour(), recording.depth(), recording.intrinsics):
    objects = frame.foreground[frame.labels]
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise, repeat
from typing import Annotated, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench.core.scene import Intrinsics
from bench.core.settings import Checked, Share
from bench.core.threads import in_order
from bench.vision.rgbd.flow import ArrivingFlow
from bench.vision.rgbd.plane import WorkSurface, back_project, find_work_surface, usual_intrinsics
from bench.vision.rgbd.registration import Registration, find_registration
from bench.vision.rgbd.superpixels import (
    Pairs,
    Seeds,
    appearance_sums,
    depth_sums,
    neighbours,
    warped_overlap,
)

_LEAST_SIDE = 64
_MOST_ASPECT = 3  # OpenCV's SEEDS crashes on images that are only a few superpixels wide.
_REFIT_FRAMES = 10
_SAME_COLOUR = 12.0
_LEAST_CHANGE = 3.0

_Flow = Callable[[NDArray[np.uint8]], NDArray[np.float32]]
FlowFactory = Callable[[int, int], _Flow]
"""Makes, for a width and a height, what gives each grey frame its flow, as `ArrivingFlow` does."""


@dataclass(frozen=True)
class FrontEndSettings(Checked):
    """
    superpixels   about how many a frame is cut into
    iterations    SEEDS' passes over the borders
    max_pixels    larger frames are reduced to this size first
    register      whether depth that clearly does not fit the colour image is zoomed and shifted onto it
    clearance     how far above the surface a pixel must be, as a share of its depth: 12 mm at 1 m
    least_speed   without depth: how fast a region must move, in image widths a frame
    hold_frames   without depth: how long a region that has stopped stays in the foreground
    """

    superpixels: Annotated[int, Field(ge=48, le=10_000)] = 768
    iterations: Annotated[int, Field(ge=1, le=100)] = 2
    max_pixels: Annotated[int, Field(ge=_LEAST_SIDE**2, le=10**8)] = 640 * 480
    register: bool = True
    clearance: Share = 0.012
    least_speed: Share = 0.0015
    hold_frames: Annotated[int, Field(ge=0, le=10_000)] = 5


@dataclass(frozen=True, eq=False)
class Geometry:
    """A frame's depth. The last three arrays have a row per superpixel.

    measured_m   (height, width), 0 in holes
    camera       in pixels of the frame as it was processed
    centre_m     (n, 3); all 0 where neither the superpixel nor a like neighbour has any depth
    height_m     of that centre above `surface`; 0 where the centre is unknown
    raised       whether most of the superpixel is above the surface and inside the workspace
    """

    measured_m: NDArray[np.float32]
    camera: Intrinsics
    surface: WorkSurface
    centre_m: NDArray[np.float64]
    height_m: NDArray[np.float64]
    raised: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class SuperpixelFrame:
    """Images have the processed size (see `max_pixels`); the other arrays have a row per superpixel.

    flow         (height, width, 2): the step in pixels that brought each pixel here
    area         in pixels; a superpixel may be empty
    centre       (n, 2) mean x and y
    lab          (n, 3) mean colour in CIELAB
    motion       (n, 2) mean flow
    neighbours   adjacent superpixels, the smaller first, and their border's length
    overlap      superpixels (`first`), those of the previous frame that they came from, and by how much
    foreground   what stands on the work surface or, if `geometry` is None, what moves
    """

    colour: NDArray[np.uint8]
    grey: NDArray[np.uint8]
    flow: NDArray[np.float32]
    labels: NDArray[np.int32]
    area: NDArray[np.float32]
    centre: NDArray[np.float32]
    lab: NDArray[np.float32]
    motion: NDArray[np.float32]
    neighbours: Pairs
    overlap: Pairs
    foreground: NDArray[np.bool_]
    geometry: Geometry | None


def superpixel_frames(
    colour: Iterable[NDArray[np.uint8]],
    depth_m: Iterable[NDArray[np.float32]] | None = None,
    intrinsics: Intrinsics | None = None,
    settings: FrontEndSettings = FrontEndSettings(),
    flow: FlowFactory = ArrivingFlow,
) -> Iterator[SuperpixelFrame]:
    """Describe RGB frames one at a time. Until a work surface is found, moving regions are the foreground.

    If there are cores for it, a few frames are read ahead, and get superpixels and flow on other threads.
    """
    depths = repeat(None) if depth_m is None else depth_m
    copies = (  # A stream may fill one buffer again and again.
        (np.array(image, order="C"), None if depth is None else np.array(depth, np.float32, order="C"))
        for image, depth in zip(colour, depths, strict=depth_m is not None)
    )
    if (first := next(copies, None)) is None:
        return
    size = _processed_size(first[0].shape[1], first[0].shape[0], settings.max_pixels)
    cutter = _Cutter(size, settings, _one_at_a_time(flow(*size)))
    front_end = _FrontEnd(size, intrinsics, settings)
    turns = pairwise(chain([None], (threading.Event() for _ in repeat(None))))
    frames = ((*pair, *turn) for pair, turn in zip(chain([first], copies), turns, strict=False))
    yield from map(front_end.step, in_order(lambda frame: cutter.cut(*frame), frames))


def _one_at_a_time(flow: _Flow) -> _Flow:
    """A frame that fails or is interrupted gives up its turn early, and OpenCV crashes if two share a DIS."""
    lock = threading.Lock()

    def locked(grey: NDArray[np.uint8]) -> NDArray[np.float32]:
        with lock:
            return flow(grey)

    return locked


def _processed_size(width: int, height: int, max_pixels: int) -> tuple[int, int]:
    width, height = min(width, _MOST_ASPECT * height), min(height, _MOST_ASPECT * width)
    scale = min((max_pixels / (width * height)) ** 0.5, 1.0)
    return max(round(width * scale), _LEAST_SIDE), max(round(height * scale), _LEAST_SIDE)


class _CutFrame(NamedTuple):
    """A frame's colour at the processed size, and its superpixels, which are numbered below `n_labels`."""

    colour: NDArray[np.uint8]
    depth_m: NDArray[np.float32] | None
    grey: NDArray[np.uint8]
    flow: NDArray[np.float32]
    labels: NDArray[np.int32]
    n_labels: int
    adjacent: Pairs


class _Cutter(threading.local):
    """Does the costly work on a frame. Each thread has a SEEDS of its own, and all share one `flow`."""

    def __init__(self, size: tuple[int, int], settings: FrontEndSettings, flow: _Flow) -> None:
        self._size, self._flow = size, flow
        self._seeds = Seeds(*size, settings.superpixels, settings.iterations)

    def cut(
        self,
        colour: NDArray[np.uint8],
        depth_m: NDArray[np.float32] | None,
        earlier_flow_done: threading.Event | None,
        flow_done: threading.Event | None,
    ) -> _CutFrame:
        """The flow remembers the frame before, so the frames take turns at it."""
        assert flow_done is not None
        try:
            if colour.shape[1::-1] != self._size:
                colour = np.asarray(cv2.resize(colour, self._size, interpolation=cv2.INTER_AREA), np.uint8)
            grey = np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)
            if earlier_flow_done:
                earlier_flow_done.wait()
            flow = self._flow(grey)
        finally:
            flow_done.set()
        labels, count = self._seeds(colour), self._seeds.count
        return _CutFrame(colour, depth_m, grey, flow, labels, count, neighbours(labels, count))


class _FrontEnd:
    """Does the work that depends on what was found in earlier frames."""

    def __init__(self, size: tuple[int, int], camera: Intrinsics | None, settings: FrontEndSettings) -> None:
        self._size, self._intrinsics, self._settings = size, camera, settings
        self._earlier: SuperpixelFrame | None = None
        self._surface: WorkSurface | None = None
        self._registration: Registration | None = None
        self._frames_to_refit = 0
        self._held: NDArray[np.int32] | None = None

    def step(self, cut: _CutFrame) -> SuperpixelFrame:
        colour, depth_m, grey, flow, labels, count, adjacent = cut
        earlier = self._earlier
        change = np.asarray(cv2.absdiff(grey, earlier.grey if earlier else grey), np.uint8)
        sums = appearance_sums(labels, colour, flow, change, count)
        area, means = sums[:, 0], np.asarray(sums[:, 1:] / np.maximum(sums[:, :1], 1), sums.dtype)
        centre, motion = means[:, :2], means[:, 5:7]
        lab = np.asarray(cv2.cvtColor(means[None, :, 2:5] / 255, cv2.COLOR_RGB2Lab)[0], np.float32)
        overlap = Pairs(*np.empty((3, 0), np.int32))
        if earlier:
            overlap = warped_overlap(labels, earlier.labels, flow, count)
        geometry = None if depth_m is None else self._geometry(colour, depth_m, labels, centre, lab, adjacent)
        foreground = geometry.raised if geometry else self._moving(area, lab, motion, means[:, 7], overlap)
        self._earlier = SuperpixelFrame(
            colour, grey, flow, labels, area, centre, lab, motion, adjacent, overlap, foreground, geometry
        )
        return self._earlier

    def _moving(
        self,
        area: NDArray[np.float32],
        lab: NDArray[np.float32],
        motion: NDArray[np.float32],
        change: NDArray[np.float32],
        overlap: Pairs,
    ) -> NDArray[np.bool_]:
        """Flow spills over onto a plain background, so a region's grey levels must change too."""
        speed = np.linalg.norm(motion - np.median(motion, axis=0), axis=1)
        held = np.zeros(len(area), np.int32)
        if self._earlier and self._held is not None:
            now, before, pixels = overlap
            same = np.linalg.norm(lab[now] - self._earlier.lab[before], axis=1) < _SAME_COLOUR
            same &= 2 * pixels > area[now]
            held[now[same]] = self._held[before[same]] - 1
        moving = (speed > self._settings.least_speed * self._size[0]) & (change > _LEAST_CHANGE)
        held[moving] = self._settings.hold_frames + 1
        self._held = np.maximum(held, 0)
        return held > 0

    def _geometry(
        self,
        colour: NDArray[np.uint8],
        depth_m: NDArray[np.float32],
        labels: NDArray[np.int32],
        centre: NDArray[np.float32],
        lab: NDArray[np.float32],
        adjacent: Pairs,
    ) -> Geometry | None:
        camera = self._camera(depth_m.shape[1], depth_m.shape[0])
        if depth_m.shape != labels.shape:
            depth_m = np.asarray(cv2.resize(depth_m, self._size, interpolation=cv2.INTER_NEAREST_EXACT))
        self._frames_to_refit -= 1
        if self._settings.register and self._frames_to_refit <= 0 and not self._surface:
            self._registration = find_registration(colour, depth_m)
        if self._registration:
            depth_m = self._registration.apply(depth_m)
        if self._frames_to_refit <= 0 and not (self._surface and self._surface.holds(depth_m, camera)):
            self._surface = find_work_surface(depth_m, camera) or self._surface
            self._frames_to_refit = _REFIT_FRAMES
        if not (surface := self._surface):
            return None
        a, b, c, d = surface.plane
        across, down = a / camera.fx, b / camera.fy
        slope = np.array(
            [across, down, c - across * camera.cx - down * camera.cy - self._settings.clearance, d]
        )
        sums = depth_sums(labels, depth_m, slope, len(centre))
        # A superpixel across an object's outline takes the depth of its larger side, not one in between.
        raised = sums[:, 1, 0] > sums[:, 0, 0]
        valid, total = np.where(raised[:, None], sums[:, 1], sums[:, 0]).T
        source = _depth_source(valid > 0, lab, adjacent)
        depth = (total / np.maximum(valid, 1))[source]
        centre_m = back_project(centre[:, 0], centre[:, 1], depth, camera)
        height_m = np.where(depth > 0, surface.height_m(centre_m), 0)
        raised = raised[source] & surface.encloses(centre_m)
        return Geometry(depth_m, camera, surface, centre_m, height_m, raised)

    def _camera(self, width: int, height: int) -> Intrinsics:
        given = self._intrinsics or usual_intrinsics(width, height)
        return given.resized(self._size[0] / width, self._size[1] / height)


def _depth_source(measured: NDArray[np.bool_], lab: NDArray[np.float32], adjacent: Pairs) -> NDArray[np.intp]:
    """Each superpixel itself or, if it is all hole, the measured neighbour that it most resembles."""
    source = np.arange(len(measured))
    rim = measured[adjacent.first] != measured[adjacent.second]
    first, second = adjacent.first[rim], adjacent.second[rim]
    hole, donor = np.where(measured[first], [second, first], [first, second])
    difference = np.linalg.norm(lab[hole] - lab[donor], axis=1)
    order = np.argsort(difference, kind="stable")[: np.count_nonzero(difference < _SAME_COLOUR)]
    holes, best = np.unique(hole[order], return_index=True)
    source[holes] = donor[order[best]]
    return source
