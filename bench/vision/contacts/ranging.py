"""What depth says of the objects in label maps: which are seen to touch, and which are clearly apart."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from bench.core.intervals import insert
from bench.core.scene import Intrinsics, Pair
from bench.core.segment import Span
from bench.vision.contacts.masks import Depth, Labels, SurfaceGraphs, surfaces_in
from bench.vision.contacts.settings import Contact

_APART = 5
"""Objects are clearly apart beyond this many contact gaps. Within it, hidden fingers or holes may touch."""


class Ranging:
    """Takes note of depth while the label maps pass through `reading`."""

    def __init__(self, depths_m: Iterable[Depth], intrinsics: Intrinsics | None, contact: Contact) -> None:
        self._depths_m, self._intrinsics, self._contact = depths_m, intrinsics, contact
        self.touching: dict[Pair, list[Span]] = defaultdict(list)
        self.apart: dict[Pair, list[Span]] = defaultdict(list)
        self._rows: list[array[float]] = []

    def reading(self, masks: Iterable[Labels]) -> Iterator[Labels]:
        contact = self._contact
        wide = replace(
            contact, gap=min(_APART * contact.gap, 1), gap_behind=min(_APART * contact.gap_behind, 1)
        )
        close_graphs, near_graphs = SurfaceGraphs(contact), SurfaceGraphs(wide)
        for frame, (labels, depth_m) in enumerate(zip(masks, self._depths_m, strict=True)):
            surfaces, now = surfaces_in(labels, depth_m, self._intrinsics), Span(frame, frame + 1)
            close, near = close_graphs(frame, surfaces), near_graphs(frame, surfaces)
            for pair in close.edges:
                insert(self.touching[pair], now)
            for pair in set(combinations(sorted(near.positions), 2)) - near.edges:
                insert(self.apart[pair], now)
            self._rows.append(
                array("d", np.ravel([(node, *place) for node, place in close.positions.items()]))
            )
            yield labels

    def positions(self, frame: int) -> dict[int, tuple[float, float, float]]:
        """The centres of the objects that have depth, in the camera's axes."""
        return {int(node): (x, y, z) for node, x, y, z in np.reshape(self._rows[frame], (-1, 4)).tolist()}
