"""With the whole video known: joining the parts of one object, and dropping what took no part."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bench.core.intervals import MOST, clip, hull, intersect, total, unite
from bench.vision.contacts.grasping import LEAST_TRAVEL, grasps_in
from bench.vision.contacts.sightings import sightings_in
from bench.vision.regions import grown, share
from bench.vision.video.discovery import reads_as_one
from bench.vision.video.key_masks import KeyMasks, packed
from bench.vision.video.views import View

_GAP = 0.008
"""Within this share of the diagonal, two masks are side by side."""

_MET_S = 0.5
"""An object took part if a hand, or an object that moves, was beside it for so long."""

_MARK = 0.03
"""What is narrower than this share of the diagonal may be a mark on the table, such as a piece of tape."""


def tidied(masks: KeyMasks, key_rate: float, first: View, last: View) -> KeyMasks:
    """The masks with ids from 1, the hands first. What prompts name is kept, and kept apart."""
    hindsight = _Hindsight(masks, key_rate, first, last)
    groups = [[hand] for hand in masks.hands if hand in hindsight.seen.objects] + hindsight.objects()
    ids = {node: number for number, group in enumerate(groups, 1) for node in group}
    table = np.zeros(1 << 16, np.uint16)
    table[list(ids)] = list(ids.values())
    return replace(
        masks,
        maps=[packed(table.take(labels)) for labels in masks.labels()],
        hands=tuple(ids[hand] for hand in masks.hands if hand in ids),
        names={ids[node]: name for node, name in masks.names.items() if node in ids},
    )


class _Hindsight:
    def __init__(self, masks: KeyMasks, key_rate: float, first: View, last: View) -> None:
        self.seen = sightings_in(masks.labels(), masks.hands, key_rate, _GAP)
        self._named, self._first, self._last = masks.names.keys(), first, last
        self._carried = {grasp.thing for grasp in grasps_in(self.seen, masks.hands)}
        self._things = sorted(filter(self._took_part, self.seen.objects.keys() - masks.hands))
        self._groups = DisjointSet(self._things)

    def objects(self) -> list[list[int]]:
        """The ids of each. Parts are joined if they move as one, or look like one and are never carried."""
        for one, other in self.seen.adjacent:
            if self._move_together(one, other) and (
                self._never_part(one, other) or self._look_as_one(one, other)
            ):
                self._join(one, other)
        for one, other in combinations(list(filter(self._remains, self._things)), 2):
            if not self._groups.connected(one, other) and self._look_as_one(one, other):
                self._join(one, other)
        return sorted(map(sorted, self._groups.subsets()))

    def _took_part(self, node: int) -> bool:
        """Whether it meets something that moves, or is ever out of sight. A mark must meet an object."""
        seen, neighbours = self.seen, self.seen.neighbours[node]
        if node in self._named or node in self._carried:
            return True
        if seen.objects[node].width < _MARK * seen.diagonal and self._carried.isdisjoint(neighbours):
            return False
        met = (total(times) for other, times in neighbours.items() if seen.movements(other))
        return max(met, default=0) >= seen.frames(_MET_S) or seen.objects[node].seen != [(0, seen.n_frames)]

    def _join(self, one: int, other: int) -> None:
        if not all(self._groups.subset(node) & self._named for node in (one, other)):
            self._groups.merge(one, other)

    def _remains(self, node: int) -> bool:
        """Whether it is never carried, and ends about where it began."""
        begun, ended = self._first.taken([node]), self._last.taken([node])
        stays = ended.any() and share(begun, grown(ended, 10) | self._last.taken()) > 0.75
        return bool(stays) and self._carried.isdisjoint(self._groups.subset(node))

    def _look_as_one(self, *nodes: int) -> bool:
        first = self._first
        return set(nodes) <= first.masks.keys() and reads_as_one(
            first, *(first.masks[node] for node in nodes)
        )

    def _move_together(self, *nodes: int) -> bool:
        """Whether one is carried, and both get somewhere at mostly the same times while both are known."""
        if self._carried.isdisjoint(nodes) or not all(node in self._groups for node in nodes):
            return False
        seen = self.seen
        known = hull(intersect(*(seen.objects[node].seen for node in nodes)))
        moves = [clip(unite(seen.movements(node)), known) for node in nodes]
        is_travelled = all(seen.travel(node, known) > LEAST_TRAVEL for node in nodes)
        return is_travelled and total(intersect(*moves)) >= max(2, MOST * max(map(total, moves)))

    def _never_part(self, one: int, other: int) -> bool:
        """Whether the two are side by side from the first, and nearly whenever both are seen."""
        both = intersect(self.seen.objects[one].seen, self.seen.objects[other].seen)
        beside = self.seen.neighbours[one][other]
        return beside[0].start == both[0].start and total(beside) >= 0.85 * total(both)
