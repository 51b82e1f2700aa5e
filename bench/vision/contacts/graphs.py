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
    """Turns each frame's points into a graph, and remembers what touched in the frame before."""

    def __init__(self, gap: float, release: float) -> None:
        self._gap, self._release = gap, release
        self._edges: frozenset[Pair] = frozenset()

    def __call__(
        self,
        frame: int,
        labels: NDArray[np.int32],
        points: Points,
        positions: Points | None = None,
        kept: Collection[Pair] = (),
    ) -> SceneGraph:
        """Gaps are measured between `points` (n, 3), and centres among `positions` if those are given.

        Pairs in `kept` touch whatever is seen of them.
        """
        if not len(labels):
            self._edges = frozenset()
            return SceneGraph(frame, frozenset(), self._edges)
        order = np.argsort(labels, kind="stable")
        found, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
        ids, ordered = found.tolist(), points.take(order, axis=0)
        centres = np.add.reduceat(ordered if positions is None else positions.take(order, axis=0), starts)
        low, high = np.minimum.reduceat(ordered, starts), np.maximum.reduceat(ordered, starts)
        objects, nodes = np.split(ordered, starts[1:]), frozenset(ids)
        edges = set()
        for first in range(len(ids)):
            apart = np.maximum(low[:first] - high[first], low[first] - high[:first]).max(axis=1)
            for second in np.flatnonzero(apart < self._release * self._gap).tolist():
                pair = ids[second], ids[first]
                reach = self._gap * (self._release if pair in self._edges else 1)
                if within(objects[first], objects[second], reach):
                    edges.add(pair)
        self._edges = frozenset(edges)
        places = zip(ids, (centres / sizes[:, None]).tolist(), strict=True)
        edges.update(pair for pair in kept if nodes.issuperset(pair))
        return SceneGraph(frame, nodes, frozenset(edges), {node: (x, y, z) for node, (x, y, z) in places})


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


def graphs_from_clouds(clouds: Iterable[LabelledCloud], contact: Contact) -> Iterator[SceneGraph]:
    """A graph for each cloud."""
    graphs = ContactGraphs(contact.gap_m, contact.release)
    for frame, cloud in enumerate(clouds):
        labelled = cloud.labels != 0
        yield graphs(frame, cloud.labels[labelled], cloud.points_m[labelled].astype(np.float64))
