"""With the whole video known: joining the parts of one object, and dropping what took no part."""

from collections.abc import Collection
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bench.core.intervals import MOST, clip, hull, intersect, total, unite
from bench.vision.contacts.grasping import grasps_in
from bench.vision.contacts.sightings import Sightings, sightings_in
from bench.vision.regions import area, share
from bench.vision.video.discovery import reads_as_one
from bench.vision.video.key_masks import KeyMasks, packed
from bench.vision.video.views import View

_GAP = 0.008
"""Within this share of the diagonal, two masks are side by side."""

_MET_S = 0.5
"""An object took part if a hand, or an object that moves, was beside it for so long."""

_TRAVEL = 0.025
_MARK_SHARE = 2e-3


def tidied(masks: KeyMasks, key_rate: float, first: View, last: View) -> KeyMasks:
    """The masks with ids from 1, the hands first. What prompts name is kept, and kept apart."""
    seen = sightings_in(masks.labels(), masks.hands, key_rate, _GAP)
    involved = {node for node in seen.objects if node in masks.names or _took_part(seen, node, masks.hands)}
    carried = {grasp.thing for grasp in grasps_in(seen, masks.hands)}
    groups = _wholes(seen, involved.difference(masks.hands), carried, masks.names, first, last)
    groups = [
        g
        for g in groups
        if {*carried, *masks.names}.intersection(g) or not _is_mark(g, masks.hands, first, last)
    ]
    groups = [[hand] for hand in masks.hands if hand in involved] + groups
    ids = {node: number for number, group in enumerate(groups, 1) for node in group}
    table = np.zeros(max(seen.objects, default=0) + 1, np.uint16)
    table[list(ids)] = list(ids.values())
    return replace(
        masks,
        maps=[packed(table[labels]) for labels in masks.labels()],
        hands=tuple(ids[hand] for hand in masks.hands if hand in ids),
        names={ids[node]: name for node, name in masks.names.items() if node in ids},
    )


def _took_part(seen: Sightings, node: int, hands: Collection[int]) -> bool:
    """Whether it is a hand, is out of sight at some time, or meets something that moves."""
    met = (times for other, times in seen.neighbours[node].items() if seen.movements(other))
    is_met = any(total(times) >= seen.frames(_MET_S) for times in met)
    return node in hands or is_met or seen.objects[node].seen != [(0, seen.n_frames)]


def _is_mark(group: Collection[int], hands: Collection[int], first: View, last: View) -> bool:
    """Whether it is tiny and stays where it is, like a piece of tape."""
    place = first.taken(group)
    return area(place) < _MARK_SHARE * place.size and share(place, last.taken([*group, *hands])) > 0.5


def _wholes(
    seen: Sightings, things: set[int], carried: set[int], named: Collection[int], first: View, last: View
) -> list[list[int]]:
    """Things are one object if they move as one, or if they look like one and neither ever moves."""
    groups = DisjointSet(sorted(things))

    def look_as_one(one: int, other: int) -> bool:
        return {one, other} <= first.masks.keys() and reads_as_one(
            first, first.masks[one], first.masks[other]
        )

    def join(one: int, other: int) -> None:
        if not all(groups.subset(node).intersection(named) for node in (one, other)):
            groups.merge(one, other)

    for one, other in seen.adjacent:
        if {one, other} <= things and carried & {one, other} and _move_together(seen, one, other):
            is_inseparable = _are_inseparable(seen, one, other)
            if is_inseparable or look_as_one(one, other):
                join(one, other)
    ends = last.taken()
    remaining = [
        node
        for node in sorted(things & first.masks.keys() & last.masks.keys())
        if not groups.subset(node) & carried and share(first.masks[node], ends) > 0.75
    ]
    for one, other in combinations(remaining, 2):
        if not groups.connected(one, other) and look_as_one(one, other):
            join(one, other)
    return sorted(map(sorted, groups.subsets()))


def _move_together(seen: Sightings, one: int, other: int) -> bool:
    """Whether both get somewhere, mostly at the same times, while both are known."""
    both = intersect(seen.objects[one].seen, seen.objects[other].seen)
    moves = [clip(unite(seen.movements(node)), hull(both)) for node in (one, other)]
    is_travelled = all(seen.travel(node, hull(both)) > _TRAVEL for node in (one, other))
    return is_travelled and total(intersect(*moves)) >= max(2, MOST * max(map(total, moves)))


def _are_inseparable(seen: Sightings, one: int, other: int) -> bool:
    """Whether the two are side by side from the first, and nearly whenever both are seen."""
    both, beside = intersect(seen.objects[one].seen, seen.objects[other].seen), seen.neighbours[one][other]
    return beside[0].start == both[0].start and total(beside) >= 0.85 * total(both)
