"""Whether ids follow objects from frame to frame, and whether the tracker gave the frames between."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks, SceneGraph
from bench.datasets.sensors.settings import TrackerSettings

TRUST = "If the ids are right, set trust_ids = true in dataset.toml."

SAFE_GAP_S = 0.5
"""Contacts from boxes bridge a gap of this length by themselves."""
_FEWEST_FAULTS = 5
_NEW_SHARE = 0.8
_HANDOVER_SHARE = 0.15
_EXAMINED_ROWS = 2_000
_NODE_SIZE = 0.1
"""A graph gives no sizes, so its objects are taken to be this share of the scene."""


@dataclass(frozen=True)
class Source:
    """A stream's name for messages, the length and rate of its recording, and what the user stated."""

    name: str
    n_frames: int
    fps: float
    settings: TrackerSettings


def check_tracked(content: BoxTracks | list[SceneGraph], source: Source) -> None:
    """Judge boxes or graphs that have been read whole."""
    if isinstance(content, BoxTracks):
        checked_boxes(content, source)
    else:
        list(checked_graphs(content, source))


def checked_boxes(boxes: BoxTracks, source: Source) -> BoxTracks:
    """The boxes, with the gaps filled that `box_gap_s` allows."""
    check_identities(boxes, source)
    if source.settings.box_gap_s is None:
        _refuse_key_frames(boxes, source)
        return boxes
    return _interpolated(boxes, round(source.settings.box_gap_s * source.fps))


def checked_graphs(graphs: Iterable[SceneGraph], source: Source) -> Iterator[SceneGraph]:
    """The graphs, unless nearly every node is new in each of them, or the nodes keep changing places."""
    placed: list[tuple[float, ...]] = []
    before: frozenset[int] = frozenset()
    n_nodes = n_new = 0
    for graph in graphs:
        if before:
            n_nodes += len(graph.nodes)
            n_new += len(graph.nodes - before)
        before = graph.nodes
        if len(placed) < _EXAMINED_ROWS:
            placed += [(graph.frame, node, *position) for node, position in graph.positions.items()]
        yield graph
    _refuse_new_ids(n_new, n_nodes, source)
    rows = np.array(placed).reshape(-1, 5)
    frame, track = rows[:, :2].T.astype(np.int64)
    steps = np.diff(np.unique(frame))
    if len(steps) and (steps == 1).all():  # Between key frames, objects may really change places.
        reach = _NODE_SIZE * np.ptp(rows[:, 2:], axis=0).max() / 2
        check_identities(BoxTracks(frame, track, rows[:, 2:] - reach, rows[:, 2:] + reach), source)


def check_identities(boxes: BoxTracks, source: Source) -> None:
    """Refuse ids that are new in each frame, or that only number each frame's detections."""
    if source.settings.trust_ids or not len(boxes.frame):
        return
    _, starts, step, counts = np.unique(
        boxes.frame, return_index=True, return_inverse=True, return_counts=True
    )
    n_later = len(step) - counts[0]
    _refuse_new_ids(len(np.unique(boxes.track)) - counts[0], n_later, source)

    handovers, every = _handovers(boxes, step, np.append(starts, len(step)))
    # A detector's index has no holes, so it shifts whenever an object comes or goes.
    lowest, highest = (bound.reduceat(boxes.track, starts) for bound in (np.minimum, np.maximum))
    no_holes = (lowest == lowest[0]).all() and (highest - lowest + 1 == counts).all()
    shifts = sum(counts[step[row]] != counts[step[row] - 1] for row in handovers)
    frequent = len(handovers) >= _FEWEST_FAULTS and every * len(handovers) > _HANDOVER_SHARE * n_later
    if frequent or (no_holes and shifts > 1):
        raise BenchError(
            f"{source.name}: objects keep changing their ids, first in frame {boxes.frame[handovers[0]]}. "
            f"The ids seem to number detections. Use a tracker, so that an object keeps its id. {TRUST}"
        )


def _handovers(boxes: BoxTracks, step: NDArray[np.intp], bounds: NDArray[np.intp]) -> tuple[list[int], int]:
    """The rows at which an id takes the place that another has just left, and how many rows each stands for.

    `step` numbers each row's frame among those with boxes, and `bounds` are the rows at which frames begin.
    """
    corners = np.hstack([boxes.low, boxes.high])
    sides = (boxes.high - boxes.low).mean(axis=1)
    earlier, later = _successive_rows(boxes)
    from_last, to_next = np.full((2, len(step)), np.inf)
    from_last[later] = to_next[earlier] = np.abs(corners[later] - corners[earlier]).mean(axis=1)
    jumped = np.flatnonzero((step > 0) & (from_last > sides / 10))
    every = 1 + len(jumped) // _EXAMINED_ROWS
    handovers = []
    for row in jumped[::every]:
        before = slice(bounds[step[row] - 1], bounds[step[row]])
        distances = np.abs(corners[before] - corners[row]).mean(axis=1)
        # The other's box must fit far better than either track's own.
        if (distances < np.minimum(to_next[before] / 4, min(from_last[row] / 4, sides[row] / 2))).any():
            handovers.append(row)
    return handovers, every


def _refuse_new_ids(n_new: int, n_seen: int, source: Source) -> None:
    if n_new >= _FEWEST_FAULTS and n_new > _NEW_SHARE * n_seen and not source.settings.trust_ids:
        raise BenchError(
            f"{source.name}: objects get a new id in nearly every frame, so no track lasts. "
            f"Use a tracker, so that an object keeps its id. {TRUST}"
        )


def _successive_rows(boxes: BoxTracks) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each row that is not its track's last, and the track's next row."""
    order = np.lexsort((boxes.frame, boxes.track))
    same = np.diff(boxes.track[order]) == 0
    return order[:-1][same], order[1:][same]


def _refuse_key_frames(boxes: BoxTracks, source: Source) -> None:
    """A tracker that loses an object leaves a few gaps between runs of boxes. Key frames leave only gaps."""
    earlier, later = _successive_rows(boxes)
    steps = boxes.frame[later] - boxes.frame[earlier]
    long = steps - 1 > SAFE_GAP_S * source.fps
    if not long.any():
        return
    keyed = long if long.mean() > 1 / 2 else np.zeros_like(long)
    length = boxes.frame[-1] - boxes.frame[0]
    for own in np.split(np.arange(len(steps)), np.flatnonzero(np.diff(boxes.track[later])) + 1):
        if long[own].mean() > 1 / 2 and (is_regular(steps[own]) or steps[own].sum() == length):
            keyed[own] = True
    if keyed.any():
        longest_s = np.ceil(10 * steps[keyed].max() / source.fps) / 10
        raise BenchError(
            f"{source.name} seems to hold key frames alone: boxes are up to {longest_s:g} s apart, "
            "which is too far to tell when contacts begin. Export the boxes of every frame. If objects move "
            f"in straight lines between them, set box_gap_s = {longest_s:g} in dataset.toml. If they are "
            "absent between them, set box_gap_s = 0. If the column frame holds times, set track_time_unit."
        )


def is_regular(steps: NDArray[np.int64]) -> bool:
    """Whether there are several steps between frames, and nearly all are of one length above 1."""
    if len(steps) < 3:
        return False
    usual = np.median(steps)
    return bool(usual > 1 and (steps == usual).mean() >= 3 / 4)


def _interpolated(boxes: BoxTracks, longest_gap: int) -> BoxTracks:
    """The boxes, with straight lines across each gap of at most `longest_gap` frames."""
    earlier, later = _successive_rows(boxes)
    steps = boxes.frame[later] - boxes.frame[earlier]
    missing = np.where(steps - 1 <= longest_gap, steps - 1, 0)
    gap = np.repeat(np.arange(len(steps)), missing)
    offset = 1 + np.arange(len(gap)) - (np.cumsum(missing) - missing)[gap]
    earlier, later, share = earlier[gap], later[gap], (offset / steps[gap])[:, None]
    frame = np.concatenate([boxes.frame, boxes.frame[earlier] + offset])
    track = np.concatenate([boxes.track, boxes.track[earlier]])
    order = np.lexsort((track, frame))
    low, high = (
        np.concatenate([corner, corner[earlier] + share * (corner[later] - corner[earlier])])[order]
        for corner in (boxes.low, boxes.high)
    )
    return replace(boxes, frame=frame[order], track=track[order], low=low, high=high)
