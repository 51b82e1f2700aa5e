"""Contact graphs from 2D or 3D box tracks (Aksoy et al., section 4.5)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.core.scene import BoxTracks, Pair, SceneGraph
from bench.core.settings import Checked, NonNegative


@dataclass(frozen=True)
class BoxContact(Checked):
    """Distances are shares of the smaller box's size, so they hold for pixels and metres alike.

    margin      boxes touch once they come this near; a negative margin asks for that much overlap
    hysteresis  and still touch if they come back without having been this much farther
    carry       or if both mostly moved meanwhile, this near: a tool's box often leaves out its handle
    hold_s      a box that is missing for no longer than this is interpolated
    smooth_s    the length of the median filter on each corner
    """

    margin: float = 0.0
    hysteresis: NonNegative = 0.1
    carry: NonNegative = 1.5
    hold_s: NonNegative = 0.5
    smooth_s: NonNegative = 0.3


@dataclass(frozen=True, eq=False)
class _Track:
    """A stretch without gaps: `corners` is (frames, 2, dimensions), from frame `start`."""

    id: int
    start: int
    corners: NDArray[np.float64]

    @property
    def stop(self) -> int:
        return self.start + len(self.corners)


def separation(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """The distance between boxes of shape (n, 2, d), or minus the depth of their overlap."""
    gaps = np.maximum(first[:, 0] - second[:, 1], second[:, 0] - first[:, 1])
    return np.asarray(np.linalg.norm(np.maximum(gaps, 0), axis=1) + np.minimum(gaps.max(axis=1), 0))


def graphs_from_boxes(
    boxes: BoxTracks, n_frames: int, fps: float, settings: BoxContact | None = None
) -> Iterator[SceneGraph]:
    """A graph for each frame at which something changes, and three a second between, for the positions."""
    settings = settings or BoxContact()
    tracks = sorted(_stretches(boxes, fps, settings), key=lambda track: track.start)
    events: dict[int, list[tuple[str, Pair]]] = {}
    for index, first in enumerate(tracks):
        for second in tracks[index + 1 :]:
            if second.start >= first.stop:
                break
            key = (min(first.id, second.id), max(first.id, second.id))
            for kind, state in zip(
                ("edges", "inside"), _relations(first, second, fps, settings), strict=True
            ):
                for offset in np.flatnonzero(np.diff(state, prepend=False, append=False)).tolist():
                    events.setdefault(second.start + offset, []).append((kind, key))

    frames = {*events, *range(0, n_frames, max(1, round(fps / 3)))}
    frames |= {frame for track in tracks for frame in (track.start, track.stop)}
    current: dict[str, set[Pair]] = {"edges": set(), "inside": set()}
    waiting, live = tracks[::-1], list[_Track]()
    for frame in sorted(frame for frame in frames if frame < n_frames):
        while waiting and waiting[-1].start <= frame:
            live.append(waiting.pop())
        live = [track for track in live if track.stop > frame]
        for kind, key in events.get(frame, ()):
            current[kind] ^= {key}
        positions = {track.id: _centre(track.corners[frame - track.start]) for track in live}
        yield SceneGraph(
            frame, frozenset(positions), frozenset(current["edges"]), positions, frozenset(current["inside"])
        )


def _centre(corners: NDArray[np.float64]) -> tuple[float, float, float]:
    x, y, z, *_ = [(low + high) / 2 for low, high in zip(*corners.tolist(), strict=True)] + [0.0]
    return x, y, z


def _stretches(boxes: BoxTracks, fps: float, settings: BoxContact) -> Iterator[_Track]:
    from scipy.ndimage import median_filter  # Given graphs need only this module's settings.

    order = np.lexsort((boxes.frame, boxes.track))
    frame, track = boxes.frame[order], boxes.track[order]
    corners = np.hstack([boxes.low, boxes.high])[order]
    breaks = np.flatnonzero((np.diff(track) != 0) | (np.diff(frame) > 1 + settings.hold_s * fps)) + 1
    width = int(settings.smooth_s * fps) // 2 * 2 + 1
    for rows in np.split(np.arange(len(order)), breaks) if len(order) else ():
        times = np.arange(frame[rows[0]], frame[rows[-1]] + 1)
        filled = [np.interp(times, frame[rows], column) for column in corners[rows].T]
        smooth = np.stack([median_filter(column, width, mode="nearest") for column in filled], axis=1)
        yield _Track(int(track[rows[0]]), int(times[0]), smooth.reshape(len(times), 2, -1))


def _moving(corners: NDArray[np.float64], size: float, fps: float) -> NDArray[np.bool_]:
    """Whether the box's centre ranges over half of `size` within the second around each frame."""
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    centres, width = corners.mean(axis=1), max(2, round(fps))
    ranges = maximum_filter1d(centres, width, axis=0) - minimum_filter1d(centres, width, axis=0)
    moving: NDArray[np.bool_] = np.linalg.norm(ranges, axis=1) > size / 2
    return moving


def _relations(
    first: _Track, second: _Track, fps: float, settings: BoxContact
) -> tuple[NDArray[np.bool_], ...]:
    """From `second.start` on: whether the two touch, and whether one lies wholly inside the other."""
    common = min(first.stop, second.stop) - second.start
    a, b = first.corners[second.start - first.start :][:common], second.corners[:common]
    size = min(float(np.median((box[:, 1] - box[:, 0]).mean(axis=1))) for box in (a, b))
    nearness = -separation(a, b) / max(size, 1e-9) + 1e-9
    near, stayed = nearness > -settings.margin, nearness > -settings.margin - settings.hysteresis
    touching = near.copy()
    breaks = np.flatnonzero(np.diff(near))[int(not near[0]) :] + 1
    if len(breaks) > 1:
        carried = (
            _moving(a, size, fps) & _moving(b, size, fps) & (nearness > -settings.margin - settings.carry)
        )
        for start, stop in zip(breaks[::2], breaks[1::2], strict=False):
            touching[start:stop] = stayed[start:stop].all() or carried[start:stop].mean() > 1 / 2
    lower, upper = a[:, 0] - b[:, 0], b[:, 1] - a[:, 1]
    inside = ((lower >= 0) & (upper >= 0)).all(axis=1) | ((lower <= 0) & (upper <= 0)).all(axis=1)
    return touching, touching & inside
