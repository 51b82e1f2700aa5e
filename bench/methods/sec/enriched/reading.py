"""From a tracker's output to a `Layout`, free of its frame rate, its unit and its jitter."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from bench.core.intervals import Intervals, clip, unite
from bench.core.scene import pair
from bench.core.segment import Span
from bench.methods.sec.enriched.layout import STEPS_PER_S, Floats, Layout, Path, interpolated, length
from bench.methods.sec.scene import Scene

_RANGE_QUANTILE, _TAME_QUANTILE = 0.75, 0.95
_JITTER_S = 0.25
_OUTLIER_S, _OUTLIER_UNITS = 2.0, 1.5
_UNNOTICED_GAP_S = 0.4
_SAME_PLACE_UNITS, _SAME_PLACE_QUANTILE, _FEW_SIGHTINGS = 0.35, 0.7, 5
_RETURN_S, _JUMP_UNITS, _CARRIED_UNITS_PER_S, _FARTHEST_UNITS = 10.0, 0.7, 1.5, 2.5
_REACH_UNITS = 8.0
_TOUCH_UNITS = 1.0


@dataclass(frozen=True, eq=False)
class _Sighted:
    """A thing as tracked. `rows` hold a frame, a centre and a box's sides; `presence` is in frames."""

    name: str
    rows: Floats
    presence: Intervals


@dataclass(frozen=True)
class Clock:
    """Converts between the frames of `window` and its steps."""

    window: Span
    fps: float

    @property
    def n_steps(self) -> int:
        return max(1, round(self.window.length / self.fps * STEPS_PER_S))

    def frames(self, steps: Span) -> Floats:
        """The middle of each of `steps`, in frames."""
        return self.window.start + (np.arange(*steps) + 0.5) * self.window.length / self.n_steps - 0.5

    def in_steps(self, span: Span) -> Span:
        """The steps whose middles lie in the frames of `span`. There may be none."""
        scale = self.n_steps / self.window.length
        return Span(
            *(min(max(round((frame - self.window.start) * scale), 0), self.n_steps) for frame in span)
        )

    def covering(self, span: Span) -> Span:
        """`in_steps`, but at least one step."""
        start, stop = self.in_steps(span)
        start = min(start, self.n_steps - 1)
        return Span(start, max(stop, start + 1))

    def in_frames(self, steps: Span) -> Span:
        scale = self.window.length / self.n_steps
        return Span(*(self.window.start + round(step * scale) for step in steps))


def layout_of_scene(scene: Scene, window: Span, first: Sequence[int], n_hands: int) -> Layout:
    """The mended tracks during `window`. The paths begin with the nodes `first`, and `n_hands` are hands."""
    tracks, clock = scene.tracks, Clock(window, scene.fps)
    others = [node for node, times in tracks.presence.items() if node not in first and clip(times, window)]
    index = {node: place for place, node in enumerate([*first, *others])}
    things = []
    for node in index:
        rows = tracks.positions.get(node, np.empty((0, 4)))
        low, high = np.searchsorted(rows[:, 0], window)
        rows = rows[max(low - 1, 0) : high + 1]
        rows = np.pad(rows, ((0, 0), (0, 3)), constant_values=np.nan)
        things.append(_Sighted(tracks.name_of(node, window), rows, clip(tracks.presence[node], window)))
    contacts = {
        pair(index[node], index[other]): unite(map(clock.covering, times))
        for node in index
        for other, times in tracks.touching(node, window).items()
        if node < other and other in index
    }
    unit = _unit([thing.rows for thing in things], n_hands)
    return Layout([_path(thing, unit, clock) for thing in things], n_hands, clock.n_steps, contacts)


def layout_of_boxes(boxes: Floats, hands: Mapping[str, Collection[int]], clock: Clock) -> Layout:
    """Box tracks during the clock's window. Only their centres decide what is one object, and what touches.

    Parameters
    ----------
    boxes : Rows of track, frame, centre (3) and sides (3), sorted by frame.
    hands : Each hand's name, with its tracks.
    """
    boxes = boxes[slice(*np.searchsorted(boxes[:, 1], clock.window))]
    boxes = boxes[np.argsort(boxes[:, 0], kind="stable")]
    ids, firsts = np.unique(boxes[:, 0], return_index=True)
    tracks = dict(zip(ids.astype(int).tolist(), np.split(boxes[:, 1:], firsts[1:]), strict=False))
    found = [
        (name, _joined([tracks.pop(track) for track in own if track in tracks]))
        for name, own in hands.items()
    ]
    unit = _unit([*(rows for _, rows in found), *tracks.values()], len(hands))
    tracks = _within_reach(tracks, [rows for _, rows in found], unit)
    for group in _same_objects(tracks, unit, clock.fps):
        name = str(max(group, key=lambda track: len(tracks[track])))
        found.append((name, _joined([tracks[track] for track in group])))
    paths = [_path(_Sighted(name, rows, _presence(rows, clock.fps)), unit, clock) for name, rows in found]
    return _with_contacts(Layout(paths, len(hands), clock.n_steps, {}))


def _unit(rows: Sequence[Floats], n_hands: int) -> float:
    """The hands' range: the radius about their middle that holds three quarters of their positions.

    Where no hand is seen to move, all things stand in for the hands.
    """
    for chosen in (rows[:n_hands], rows):
        points = np.concatenate([np.empty((0, 3)), *(own[:, 1:4] for own in chosen)])
        if not len(points):
            continue
        far = length(points - points.mean(axis=0))
        middle = points[far <= np.quantile(far, _TAME_QUANTILE)].mean(axis=0)
        if (radius := float(np.quantile(length(points - middle), _RANGE_QUANTILE))) > 1e-6 * abs(
            points
        ).max():
            return radius
    return 1.0


def _joined(tracks: Sequence[Floats]) -> Floats:
    """One row a frame. Where two tracks have one, the longer track's counts."""
    rows = np.concatenate([np.empty((0, 7)), *sorted(tracks, key=len, reverse=True)])
    return rows[np.unique(rows[:, 0], return_index=True)[1]]


def _within_reach(tracks: Mapping[int, Floats], hands: Sequence[Floats], unit: float) -> dict[int, Floats]:
    """A depth sensor also sees things across the room, which would tilt the table's plane."""
    places = np.concatenate([np.empty((0, 3)), *(rows[:, 1:4] for rows in hands)])
    if not places[:, 2].any():
        return dict(tracks)
    middle = np.median(places, axis=0)
    return {
        k: rows for k, rows in tracks.items() if length(rows[:, 1:4] - middle).min() < _REACH_UNITS * unit
    }


def _same_objects(tracks: Mapping[int, Floats], unit: float, fps: float) -> list[list[int]]:
    """Group the tracks that are one object: one begins where another was lost, or stays on top of it."""
    groups: list[list[int]] = []
    latest: dict[int, Floats] = {}
    for track in sorted(tracks, key=lambda track: (tracks[track][0, 0], -len(tracks[track]))):
        rows = tracks[track]
        latest = {group: old for group, old in latest.items() if old[-1, 0] >= rows[0, 0] - _RETURN_S * fps}
        misfits = {group: _misfit(rows, old, fps) / unit for group, old in latest.items()}
        group = min(misfits, key=misfits.__getitem__, default=-1)
        if misfits.get(group, 1) >= 1:
            group = len(groups)
            groups.append([])
        groups[group].append(track)
        latest[group] = max(latest.get(group, rows), rows, key=lambda own: own[-1, 0])
    return groups


def _misfit(new: Floats, old: Floats, fps: float) -> float:
    """How far apart two tracks are, over how many units apart they may be if they are one object.

    While both live they must coincide. Once the old one is lost, its object may have been carried off.
    """
    shared = new[: np.searchsorted(new[:, 0], old[-1, 0])]
    if len(shared) > _FEW_SIGHTINGS:
        there = old[np.searchsorted(old[:, 0], shared[:, 0])]
        apart = np.quantile(length(shared[:, 1:4] - there[:, 1:4]), _SAME_PLACE_QUANTILE)
        return float(apart) / _SAME_PLACE_UNITS
    first, last = np.median(new[:_FEW_SIGHTINGS, 1:4], axis=0), np.median(old[-_FEW_SIGHTINGS:, 1:4], axis=0)
    unseen_s = max(new[0, 0] - old[-1, 0], 0) / fps
    return float(length(first - last) / min(_JUMP_UNITS + _CARRIED_UNITS_PER_S * unseen_s, _FARTHEST_UNITS))


def _presence(rows: Floats, fps: float) -> list[Span]:
    frames = rows[:, 0].astype(int)
    gaps = np.flatnonzero(np.diff(frames) > 1 + _UNNOTICED_GAP_S * fps) + 1
    return [Span(int(part[0]), int(part[-1]) + 1) for part in np.split(frames, gaps) if len(part)]


def _path(thing: _Sighted, unit: float, clock: Clock) -> Path:
    presence = unite(map(clock.covering, thing.presence))
    start, stop = (presence[0].start, presence[-1].stop) if presence else (0, 1)
    seen = np.zeros(stop - start, bool)
    for period in presence:
        seen[period.start - start : period.stop - start] = True
    values = np.full((len(seen), 6), np.nan)
    if len(thing.rows):
        frames, known = _without_jitter(thing.rows[:, 0], thing.rows[:, 1:] / unit, clock.fps)
        values = interpolated(clock.frames(Span(start, stop)), frames, known)
    return Path(thing.name, start, values[:, :3], values[:, 3:], seen)


def _without_jitter(frames: Floats, values: Floats, fps: float) -> tuple[Floats, Floats]:
    """Drop the sightings that leap away for a moment, as a depth sensor's do, and filter the others."""
    spacing_s = float(np.median(np.diff(frames))) / fps if len(frames) > 1 else 1.0

    def running_median(columns: Floats, seconds: float) -> Floats:
        width = int(seconds / spacing_s) // 2 * 2 + 1
        if width == 1:
            return columns
        return np.column_stack([median_filter(column, width, mode="nearest") for column in columns.T])

    kept = length(values[:, :3] - running_median(values[:, :3], _OUTLIER_S)) <= _OUTLIER_UNITS
    return frames[kept], running_median(values[kept], _JITTER_S)


def _with_contacts(layout: Layout) -> Layout:
    """Whether boxes meet hangs on their sizes. So here things touch if their centres are within a unit."""
    contacts = {}
    lives = [Span(path.start, path.start + len(path.seen)) for path in layout.paths]
    order = sorted(range(len(lives)), key=lives.__getitem__)
    for place, first in enumerate(order):
        for second in order[place + 1 :]:
            if lives[second].start >= lives[first].stop:
                break
            steps = np.arange(lives[second].start, min(lives[first].stop, lives[second].stop))
            near = length(layout.centres(first, steps) - layout.centres(second, steps)) < _TOUCH_UNITS
            edges = steps[0] + np.flatnonzero(np.diff(near, prepend=False, append=False))
            if len(edges):
                contacts[pair(first, second)] = [Span(*ends) for ends in edges.reshape(-1, 2).tolist()]
    return replace(layout, contacts=contacts)
