"""On-line grouping of superpixels in space and time.

In each frame, adjacent foreground superpixels of like colour and motion form regions. A region continues
the group of the region that it flowed from. Two regions that continue one are a bifurcation; two of one
group that flow into one close a loop; two of different groups that do so fuse them.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.jit import kernel
from bench.core.settings import Checked, Positive, PositiveInt
from bench.vision.rgbd.frontend import SuperpixelFrame

_SHADING = np.array([0.5, 1, 1], np.float32)
"""Lightness counts half: it varies over one object more than hue does."""
_MOVING_WORTH = 0.25
"""What area counts towards `min_share` without depth, where small regions are mostly shadows and glints."""


@dataclass(frozen=True)
class GroupSettings(Checked):
    """
    colour_gap    the largest CIELAB distance within a group, lightness counting half
    motion_gap    the largest difference of flow within a region, in image widths a frame
    link_share    how much of the smaller of two regions must flow into the other to link them
    max_share     the largest share of the image that a region grows to, or that groups fuse to
    min_share     groups that cover less of the image, on average, are dropped
    max_frames    the age at which a group ends; its regions go on in new groups
    min_frames    shorter groups are dropped
    still_speed   flow well below this, in image widths a frame, is described as no motion
    """

    colour_gap: Positive = 12.0
    motion_gap: Positive = 0.01
    link_share: Positive = 0.4
    max_share: Positive = 0.05
    min_share: Positive = 0.003
    max_frames: PositiveInt = 8
    min_frames: PositiveInt = 3
    still_speed: Positive = 0.003

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_frames > self.max_frames:
            raise BenchError(f"min_frames must be from 1 to max_frames, not {self.min_frames}")


@dataclass(frozen=True, eq=False)
class Pose:
    """A group's superpixels in one frame, which has the label map `labels`."""

    frame: int
    area: float
    labels: NDArray[np.int32]
    members: NDArray[np.bool_]


@dataclass(eq=False)
class Group:
    """Frames `start` to `stop - 1`. `lineage` is inherited by the groups that follow an aged one.

    `sums` adds up its superpixels' histograms and `volume` their shares of the image. `by_frame` holds each
    frame's part of `sums`. `area` is its size in the latest frame, and `pose` is where it was largest.
    """

    lineage: int
    start: int
    stop: int
    sums: NDArray[np.float64]
    colour: NDArray[np.float64]
    by_frame: dict[int, NDArray[np.float64]] = field(default_factory=dict)
    area: float = 0.0
    volume: float = 0.0
    bifurcations: int = 0
    loops: int = 0
    pose: Pose | None = None
    fused_into: "Group | None" = None

    def whole(self) -> "Group":
        """The group that this one is now part of."""
        return self.fused_into.whole() if self.fused_into else self

    def absorb(self, other: "Group") -> None:
        other.fused_into = self
        self.start = min(self.start, other.start)
        self.sums += other.sums
        for frame, sums in other.by_frame.items():
            self.by_frame[frame] = self.by_frame.get(frame, 0) + sums
        self.volume += other.volume
        self.bifurcations += other.bifurcations
        self.loops += other.loops


@dataclass(frozen=True, eq=False)
class _Regions:
    """`of` gives each superpixel's region, or -1."""

    of: NDArray[np.int64]
    area: NDArray[np.float64]
    colour: NDArray[np.float64]


class Grouper:
    """Takes frames in order. After each step, superpixel i is in `groups[group_of[i]]`, or in none if -1."""

    def __init__(self, settings: GroupSettings) -> None:
        self.groups: list[Group] = []
        self.group_of: NDArray[np.int64] = np.empty(0, np.int64)
        self._settings = settings
        self._frame = self._lineages = 0
        self._regions = _Regions(np.empty(0, np.int64), np.empty(0), np.empty((0, 3)))
        self._owners: list[Group] = []

    def step(self, frame: SuperpixelFrame, histograms: NDArray[np.float32]) -> list[Group]:
        """Add a frame and its superpixels' histograms. Returns the groups that ended before it."""
        regions = _regions(frame, self._settings)
        most_area = self._settings.max_share * frame.labels.size
        children: Counter[int] = Counter()
        owners = []
        for colour, parents in zip(regions.colour, self._parents(frame, regions), strict=True):
            group = self._continued(parents, most_area)
            if group:
                children[parents[0]] += 1
                group.bifurcations += children[parents[0]] > 1
            owners.append(group or self._begun(parents, colour, histograms.shape[1]))
        self._regions, self._owners = regions, [group.whole() for group in owners]
        earlier = self.groups
        self._grow(frame, histograms)
        self._frame += 1
        return self._kept([group for group in earlier if group.stop < self._frame])

    def finish(self) -> list[Group]:
        """The groups that were still open at the last frame."""
        return self._kept(self.groups)

    def _kept(self, groups: list[Group]) -> list[Group]:
        return [
            group
            for group in groups
            if not group.fused_into
            and (frames := group.stop - group.start) >= self._settings.min_frames
            and group.volume >= self._settings.min_share * frames
        ]

    def _parents(self, frame: SuperpixelFrame, regions: _Regions) -> list[list[int]]:
        """For each region, the earlier ones that it flowed from, the largest overlap first."""
        earlier, settings = self._regions, self._settings
        parents: list[list[int]] = [[] for _ in regions.area]
        now, before = regions.of[frame.overlap.first], earlier.of[frame.overlap.second]
        both = (now >= 0) & (before >= 0)
        pairs, pair_of = np.unique(now[both] * len(earlier.area) + before[both], return_inverse=True)
        now, before = np.divmod(pairs, max(len(earlier.area), 1))
        pixels = np.bincount(pair_of, frame.overlap.pixels[both])
        # Comparing with the colour that the group began with stops it creeping from object to object.
        begun_with = np.array([group.colour for group in self._owners]).reshape(-1, 3)
        linked = np.linalg.norm(regions.colour[now] - begun_with[before], axis=1) < settings.colour_gap
        linked &= pixels >= settings.link_share * np.minimum(regions.area[now], earlier.area[before])
        order = np.flatnonzero(linked)[np.argsort(-pixels[linked], kind="stable")]
        for child, parent in zip(now[order].tolist(), before[order].tolist(), strict=True):
            parents[child].append(parent)
        return parents

    def _continued(self, parents: list[int], most_area: float) -> Group | None:
        """The first parent's group, fused with the others', unless it has reached its age."""
        oldest = self._frame - self._settings.max_frames
        if not parents or (group := self._owners[parents[0]].whole()).start <= oldest:
            return None
        for parent in parents[1:]:
            other = self._owners[parent].whole()
            if other is group:
                group.loops += 1
            elif other.start > oldest and group.area + other.area <= most_area:
                group.area += other.area
                group.absorb(other)
        return group

    def _begun(self, parents: list[int], colour: NDArray[np.float64], n_bins: int) -> Group:
        self._lineages += 1
        lineage = self._owners[parents[0]].whole().lineage if parents else self._lineages
        return Group(lineage, self._frame, self._frame, np.zeros(n_bins), colour)

    def _grow(self, frame: SuperpixelFrame, histograms: NDArray[np.float32]) -> None:
        places = {group: place for place, group in enumerate(dict.fromkeys(self._owners))}
        self.groups = list(places)
        self.group_of = np.array([*(places[group] for group in self._owners), -1])[self._regions.of]
        sums = _sum_rows(histograms, self.group_of, len(places))
        areas = np.bincount(self.group_of + 1, frame.area)[1:].tolist()
        for place, group in enumerate(self.groups):
            group.stop, group.area = self._frame + 1, areas[place]
            group.sums += sums[place]
            group.by_frame[self._frame] = sums[place]
            group.volume += group.area / frame.labels.size * (1 if frame.geometry else _MOVING_WORTH)
            if not group.pose or group.area > group.pose.area:
                group.pose = Pose(self._frame, group.area, frame.labels, self.group_of == place)


def _regions(frame: SuperpixelFrame, settings: GroupSettings) -> _Regions:
    kept = frame.foreground & (frame.area > 0)
    both = kept[frame.neighbours.first] & kept[frame.neighbours.second]
    first, second = frame.neighbours.first[both], frame.neighbours.second[both]
    colour, motion = frame.lab * _SHADING, frame.motion / frame.labels.shape[1]
    looks = np.hstack([colour / settings.colour_gap, motion / settings.motion_gap], dtype=np.float64)
    order = np.argsort(np.linalg.norm(looks[first] - looks[second], axis=1), kind="stable")
    area = frame.area.astype(np.float64)
    root = _merge_alike(first[order], second[order], looks, area, settings.max_share * frame.labels.size)
    roots, region_of_kept = np.unique(root[kept], return_inverse=True)
    region_of = np.full(len(kept), -1)
    region_of[kept] = region_of_kept
    return _Regions(region_of, area[roots], looks[roots, :3] * settings.colour_gap)


@kernel()
def _merge_alike(
    first: NDArray[np.int32],
    second: NDArray[np.int32],
    looks: NDArray[np.float64],
    area: NDArray[np.float64],
    most_area: float,
) -> NDArray[np.int64]:
    """Each superpixel's root, after joining, pair by pair, regions whose mean `looks` are less than 1 apart.

    A root's rows of `looks` and `area` become those of its region.
    """
    root = np.arange(len(area))
    for pair in range(len(first)):
        a, b = root[first[pair]], root[second[pair]]
        gap = 0.0
        for k in range(looks.shape[1]):
            gap += (looks[a, k] - looks[b, k]) ** 2
        if a != b and gap < 1 and area[a] + area[b] <= most_area:
            area[a] += area[b]
            for k in range(looks.shape[1]):
                looks[a, k] += (looks[b, k] - looks[a, k]) * area[b] / area[a]
            for member in range(len(root)):
                root[member] = a if root[member] == b else root[member]
    return root


@kernel()
def _sum_rows(rows: NDArray[np.float32], target: NDArray[np.int64], count: int) -> NDArray[np.float64]:
    sums = np.zeros((count, rows.shape[1]))
    for row in range(len(rows)):
        if target[row] >= 0:
            for k in range(rows.shape[1]):
                sums[target[row], k] += rows[row, k]
    return sums
