"""Which labelled points touch, with hysteresis."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from bench.core.scene import LabelledCloud, Pair, SceneGraph
from bench.vision.contacts.settings import Contact

Points = NDArray[np.float64]

_WITNESSES = 3
"""So many points of each object must be near the other, since single points stray."""
_CELLS_PER_GAP = 4
_DENSE = 500


class ContactGraphs:
    """Turns each frame's objects into a graph, and remembers what touched in the frame before."""

    def __init__(self, release: float) -> None:
        self._release = release
        self._edges: frozenset[Pair] = frozenset()

    def __call__(
        self, frame: int, objects: dict[int, Points], gaps: dict[int, float], kept: Collection[Pair] = ()
    ) -> SceneGraph:
        """A pair touches within the smaller of its `gaps`. Pairs in `kept` touch whatever is seen of them."""
        ids = sorted(objects)
        columns = [np.ascontiguousarray(objects[node].T) for node in ids]
        low, high, centres = (
            np.reshape([reduce(column, axis=1) for column in columns], (-1, 3))
            for reduce in (np.min, np.max, np.mean)
        )
        widest = self._release * max(gaps.values(), default=0)
        close = (low[:, None] - high < widest).all(axis=2)
        edges = {pair for pair in kept if pair[0] in objects and pair[1] in objects}
        for first, second in np.argwhere(np.triu(close & close.T, 1)).tolist():
            pair = ids[first], ids[second]
            reach = min(gaps[node] for node in pair) * (self._release if pair in self._edges else 1)
            if pair not in edges and within(objects[pair[0]], objects[pair[1]], reach):
                edges.add(pair)
        self._edges = frozenset(edges)
        positions = {node: (x, y, z) for node, (x, y, z) in zip(ids, centres.tolist(), strict=True)}
        return SceneGraph(frame, frozenset(ids), self._edges, positions)


def within(first: Points, second: Points, reach: float) -> bool:
    """Whether a few points (n, 3) of each set lie nearer than `reach` to the other set."""
    needed = min(_WITNESSES, len(first), len(second))
    for _ in range(3):
        first, second = second, _near_box(first, second, reach)
        if len(second) < needed:
            return False
    first, second = _thinned(first, reach / _CELLS_PER_GAP), _thinned(second, reach / _CELLS_PER_GAP)
    for _ in range(2):
        distances, _ = KDTree(second, balanced_tree=False).query(first, distance_upper_bound=reach)
        first, second = second, first[np.isfinite(distances)]
        if len(second) < needed:
            return False
    return True


def _near_box(points: Points, others: Points, reach: float) -> Points:
    for axis in range(3):
        along, bounds = points[:, axis], others[:, axis]
        points = points.compress((along > bounds.min() - reach) & (along < bounds.max() + reach), axis=0)
    return points


def _thinned(points: Points, cell: float) -> Points:
    """One point for each cell of a grid, if there are many."""
    if len(points) < _DENSE:
        return points
    cells = ((points - points.min(axis=0)) / cell).astype(np.int64)
    return points[np.unique(cells @ [1, 1 << 21, 1 << 42], return_index=True)[1]]


def by_label(labels: NDArray[np.int32], points: Points) -> dict[int, Points]:
    """The rows of `points` under each of their labels."""
    order = np.argsort(labels, kind="stable")
    ordered = labels[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=ordered[:1] - 1))
    return dict(zip(ordered[starts].tolist(), np.split(points.take(order, 0), starts[1:]), strict=False))


def graphs_from_clouds(clouds: Iterable[LabelledCloud], contact: Contact) -> Iterator[SceneGraph]:
    """A graph for each cloud."""
    graphs = ContactGraphs(contact.release)
    for frame, cloud in enumerate(clouds):
        labelled = cloud.labels != 0
        objects = by_label(cloud.labels[labelled], cloud.points_m[labelled].astype(np.float64))
        yield graphs(frame, objects, dict.fromkeys(objects, contact.gap_m))
