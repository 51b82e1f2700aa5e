"""Contact graphs from label maps: in 3D where there is depth, and by nearness in the image where not."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.scene import Intrinsics, Pair, SceneGraph
from bench.vision.contacts.graphs import ContactGraphs, Points
from bench.vision.contacts.settings import Contact
from bench.vision.rgbd.plane import back_project, usual_intrinsics

Labels = NDArray[np.int32]
Depth = NDArray[np.float32]

_GRID_PIXELS = 320 * 240
_DEPTH_STEP = 0.025
_SPILL = np.ones((5, 5), np.uint8)


class DepthContacts:
    """Contacts between the visible surfaces in each label map. Positions are in the camera's axes.

    Gaps are measured in direction and log depth, which makes them shares of the distance.
    """

    def __init__(self, contact: Contact) -> None:
        self._graphs = ContactGraphs(contact.gap, contact.release)
        self._squeeze = contact.gap / contact.gap_behind

    def __call__(
        self, frame: int, labels: Labels, positions_m: Points, kept: Collection[Pair] = ()
    ) -> SceneGraph:
        """The graph of points (n, 3) in the camera's axes, each with its label."""
        points = positions_m / positions_m[:, 2:]
        points[:, 2] = self._squeeze * np.log(positions_m[:, 2])
        return self._graphs(frame, labels, points, positions_m, kept)


def points_at(pixels: NDArray[np.intp], depth_m: Depth, camera: Intrinsics) -> Points:
    """The points (n, 3) that are seen at flat pixel indices."""
    y, x = np.divmod(pixels, depth_m.shape[1])
    return back_project(x, y, depth_m.take(pixels), camera)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """All `nodes` of a label map, and the `labels` (n,) and `points_m` (n, 3) of the pixels with depth."""

    nodes: frozenset[int]
    labels: Labels
    points_m: Points


def surfaces_in(labels: Labels, depth_m: Depth, intrinsics: Intrinsics | None) -> Surfaces:
    """Back-project a label map, on a grid of about 320x240 pixels."""
    height, width = depth_m.shape
    camera = intrinsics or usual_intrinsics(width, height)
    if labels.shape != depth_m.shape:
        labels = np.asarray(cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
    step = max(round((labels.size / _GRID_PIXELS) ** 0.5), 1)
    camera = Intrinsics(camera.fx / step, camera.fy / step, camera.cx / step, camera.cy / step)
    labels, depth_m = labels[::step, ::step].copy(), depth_m[::step, ::step].copy()
    pixels = np.flatnonzero((labels != 0) & (without_spill(labels, depth_m) > 0))
    nodes = frozenset(np.unique(labels[labels != 0]).tolist())
    return Surfaces(nodes, labels.take(pixels), points_at(pixels, depth_m, camera))


class SurfaceGraphs:
    """Call it with each frame in turn. An object that is seen without any depth keeps its contacts."""

    def __init__(self, contact: Contact) -> None:
        self._contacts, self._edges = DepthContacts(contact), frozenset[Pair]()

    def __call__(self, frame: int, seen: Surfaces) -> SceneGraph:
        graph = self._contacts(frame, seen.labels, seen.points_m)
        kept = {pair for pair in self._edges if seen.nodes.issuperset(pair) and set(pair) - graph.nodes}
        self._edges = graph.edges | kept
        return replace(graph, nodes=seen.nodes, edges=self._edges)


def graphs_from_masks_with_depth(
    masks: Iterable[Labels], depths_m: Iterable[Depth], intrinsics: Intrinsics | None, contact: Contact
) -> Iterator[SceneGraph]:
    """A graph for each frame, with positions in the camera's axes."""
    graphs = SurfaceGraphs(contact)
    for frame, (labels, depth_m) in enumerate(zip(masks, depths_m, strict=True)):
        yield graphs(frame, surfaces_in(labels, depth_m, intrinsics))


def without_spill(labels: Labels, depth_m: Depth) -> Depth:
    """The depth, with holes where a mask may have spilled over its object's outline onto another object.

    Spilled pixels would touch whatever they lie on. They show as a step in depth within one label, close
    to another label.
    """
    steps, borders = np.zeros(labels.shape, np.uint8), np.zeros(labels.shape, np.uint8)
    for here, there in ((np.s_[:, :-1], np.s_[:, 1:]), (np.s_[:-1], np.s_[1:])):
        near = np.minimum(depth_m[here], depth_m[there])
        alike = labels[here] == labels[there]
        inside = (labels[here] != 0) & (labels[there] != 0)
        step = inside & alike & (near > 0) & (np.abs(depth_m[here] - depth_m[there]) > _DEPTH_STEP * near)
        for side in (here, there):
            steps[side] |= step
            borders[side] |= inside & ~alike
    doubtful = np.logical_and(cv2.dilate(steps, _SPILL), cv2.dilate(borders, _SPILL))
    return np.where(doubtful, np.float32(0), depth_m)


def graphs_from_masks(masks: Iterable[Labels], contact: Contact) -> Iterator[SceneGraph]:
    """A graph for each frame, with positions in pixels. What passes in front of an object touches it."""
    graphs = ContactGraphs(1.0, contact.release)
    for frame, labels in enumerate(masks):
        pixels = np.flatnonzero(labels != 0)
        y, x = np.divmod(pixels, labels.shape[1])
        positions = np.column_stack([x, y, np.zeros(len(pixels))])
        gap = max(contact.gap_2d * math.hypot(*labels.shape), 1.5)
        yield graphs(frame, labels.take(pixels), positions / gap, positions)
