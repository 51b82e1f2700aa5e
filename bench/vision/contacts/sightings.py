"""What the label maps of a still camera show of each object: when it is seen, rests and meets another."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.intervals import bridge, clip, insert, intersect, total
from bench.core.scene import Pair, by_node, pair
from bench.core.segment import Span
from bench.vision.regions import Mask, area, centre, grown, shrunk

_GRID_PIXELS = 384 * 288
_JITTER = 2
"""Pixels of the grid by which an outline may stray."""

_DEPARTED = 0.2
"""An object has moved once this share of it lies where it was not, and could not have been hidden."""

FLICKER_S = 0.3
"""What breaks off for no longer than this has not broken off."""

REST_S = 0.5
"""What keeps its place for this long is at rest."""


@dataclass(frozen=True, eq=False)
class Rest:
    """A time for which an object stays in one place. `packed` holds the bits of `mask`."""

    span: Span
    packed: NDArray[np.uint8]
    shape: tuple[int, ...]

    @property
    def mask(self) -> Mask:
        """All of the object that was seen during that time."""
        return (
            np.unpackbits(self.packed, count=self.shape[0] * self.shape[1]).reshape(self.shape).view(np.bool_)
        )


def rests_during(rests: Sequence[Rest], window: Span) -> Sequence[Rest]:
    """Those of an object's rests that overlap the window."""
    first = bisect_right(rests, window.start, key=lambda rest: rest.span.stop)
    return rests[first : bisect_left(rests, window.stop, key=lambda rest: rest.span.start)]


@dataclass(eq=False)
class Sighted:
    """One object. For each sighting, `rows` holds the frame, the centre (x, y), and a hand's far end."""

    seen: list[Span] = field(default_factory=list)
    rests: list[Rest] = field(default_factory=list)
    rows: "array[float]" = field(default_factory=lambda: array("d"))
    pixels: int = 0

    @property
    def width(self) -> float:
        """The side of a square of its mean area."""
        return math.sqrt(self.pixels / len(self.table))

    @cached_property
    def table(self) -> NDArray[np.float64]:
        return np.frombuffer(self.rows).reshape(-1, 5)

    def path(self, window: Span, far_end: bool = False) -> NDArray[np.float64]:
        """Its place (x, y) in each frame of the window, interpolated where it is not seen."""
        first, last = np.searchsorted(self.table[:, 0], window)
        known = self.table[max(first - 1, 0) : last + 1]
        columns = known.T[3:] if far_end else known.T[1:3]
        return np.column_stack([np.interp(np.arange(*window), known[:, 0], values) for values in columns])


@dataclass(frozen=True, eq=False)
class Sightings:
    """Places are in pixels of a grid of `shape`, of which one is `scale` pixels of the label maps."""

    n_frames: int
    fps: float
    shape: tuple[int, int]
    scale: float
    objects: dict[int, Sighted]
    adjacent: dict[Pair, list[Span]]

    @cached_property
    def _joined(self) -> dict[Pair, list[Span]]:
        return {ends: self._without_flicker(*ends) for ends in self.adjacent}

    @cached_property
    def neighbours(self) -> dict[int, dict[int, list[Span]]]:
        """For each object, when each other one is next to it in the picture."""
        return by_node(self.adjacent, self.objects)

    @property
    def diagonal(self) -> float:
        return float(np.hypot(*self.shape))

    def frames(self, seconds: float) -> int:
        return max(round(seconds * self.fps), 1)

    def beside(self, first: int, second: int) -> list[Span]:
        """When the two are adjacent. That goes on through flicker, and while one is out of sight."""
        return self._joined.get(pair(first, second), [])

    def _without_flicker(self, first: int, second: int) -> list[Span]:
        both = intersect(self.objects[first].seen, self.objects[second].seen)
        return bridge(
            self.adjacent[first, second], lambda gap: total(clip(both, gap)) <= FLICKER_S * self.fps
        )

    def travel(self, node: int, window: Span) -> float:
        """The extent of an object's path during the window, in diagonals."""
        return float(np.linalg.norm(np.ptp(self.objects[node].path(window), axis=0))) / self.diagonal

    def positions(self, frame: int, nodes: Iterable[int]) -> dict[int, tuple[float, float, float]]:
        """The objects' centres, in pixels of the label maps."""
        places = {node: self.objects[node].path(Span(frame, frame + 1))[0] * self.scale for node in nodes}
        return {node: (x, y, 0.0) for node, (x, y) in places.items()}

    def movements(self, node: int) -> list[Span]:
        """The times from the last sighting at one resting place to the first at the next."""
        seen, rests = self.objects[node].seen, [rest.span for rest in self.objects[node].rests]
        starts = [seen[0].start, *(rest.stop - 1 for rest in rests)]
        stops = [*(rest.start + 1 for rest in rests), seen[-1].stop]
        return [Span(start, stop) for start, stop in zip(starts, stops, strict=True) if stop - start > 1]


class _Place:
    """Where an object has been since it last moved."""

    def __init__(self, frame: int, mask: Mask, others: Mask) -> None:
        self.span, self.seen = Span(frame, frame + 1), mask.copy()
        self._allowed = grown(mask | others, _JITTER)
        self._hidden, self._first_area = others.copy(), area(mask)

    def holds(self, frame: int, mask: Mask, occupied: Mask) -> bool:
        """Whether the object is still here. If so, this sighting is added."""
        least = _DEPARTED * max(area(mask), area(self.seen) / 2)
        has_grown = area(self.seen | mask) - self._first_area > least
        # An object also grows into hidden places by being uncovered, but then it leaves no bare ground.
        if area(mask & ~self._allowed) > least or (
            has_grown and area(shrunk(self.seen & ~occupied, 1)) > least
        ):
            return False
        self.span = Span(self.span.start, frame + 1)
        self.seen |= mask & self._allowed
        if (self._hidden & ~occupied).any():
            self._hidden &= occupied & ~self.seen
            self._allowed &= grown(self.seen | self._hidden, _JITTER)
        return True


def sightings_in(
    masks: Iterable[NDArray[np.integer]], hands: Collection[int], fps: float, gap: float
) -> Sightings:
    """Read the label maps once. Objects are adjacent within `gap`, a share of the picture's diagonal."""
    objects: dict[int, Sighted] = defaultdict(Sighted)
    adjacent: dict[Pair, list[Span]] = defaultdict(list)
    places: dict[int, _Place] = {}
    frame, shape, scale = -1, (1, 1), 1.0

    def leave(node: int, is_last: bool = False) -> None:
        place = places.pop(node)
        is_cut_off = place.span.start == 0 or (is_last and place.span.stop > frame)
        if place.span.length >= REST_S * fps * (0.3 if is_cut_off else 1):
            objects[node].rests.append(Rest(place.span, np.packbits(place.seen), shape))

    for frame, full in enumerate(masks):
        scale = max((full.size / _GRID_PIXELS) ** 0.5, 1.0)
        shape = round(full.shape[0] / scale), round(full.shape[1] / scale)
        labels = cv2.resize(np.asarray(full, np.int32), shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        occupied, reach, now = labels != 0, max(round(gap * np.hypot(*shape)), 1), Span(frame, frame + 1)
        for node in np.unique(labels[occupied]).tolist():
            mask = labels == node
            middle = centre(mask)
            objects[node].rows.extend([frame, *middle, *(_far_end(mask) if node in hands else middle)])
            objects[node].pixels += area(mask)
            insert(objects[node].seen, now)
            for other in np.unique(labels[grown(mask, reach) & occupied & ~mask]).tolist():
                if node < other:
                    insert(adjacent[node, other], now)
            if node in places and not places[node].holds(frame, mask, occupied):
                leave(node)
            if node not in places and node not in hands:
                places[node] = _Place(frame, mask, occupied & ~mask)
    for node in list(places):
        leave(node, is_last=True)
    return Sightings(frame + 1, fps, shape, scale, dict(objects), dict(adjacent))


def _far_end(arm: Mask) -> NDArray[np.float64]:
    """The end of an arm that is farthest from where it comes nearest to the picture's border."""
    outlines, _ = cv2.findContours(arm.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = np.concatenate(outlines)[:, 0].astype(np.float64)
    inset = np.minimum(points, np.array(arm.shape[::-1]) - 1 - points).min(axis=1)
    entering = inset < inset.min() + 3
    return np.asarray(points[np.linalg.norm(points - points[entering].mean(axis=0), axis=1).argmax()])
