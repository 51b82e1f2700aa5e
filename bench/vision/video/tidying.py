"""With the whole video known: joining the parts of one object, and dropping what took no part."""

from collections.abc import Collection, Iterable

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bench.core.intervals import intersect, total, unite
from bench.vision.contacts.sightings import Sightings, sightings_in
from bench.vision.video.carrying import Labels

_GAP = 0.008
_MET_S = 0.5
"""An object took part if a hand, or an object that moves, was beside it for so long."""


def final_ids(
    keys: Iterable[Labels], key_rate: float, hands: Collection[int], stated: Collection[int]
) -> dict[int, int]:
    """The id that each tracked one is given in the end: from 1, the hands first. Dropped ones are absent.

    Those that prompts have `stated` are neither dropped nor joined to each other.
    """
    seen = sightings_in(keys, hands, key_rate, _GAP)
    moves = {node: unite(seen.movements(node)) for node in seen.objects if node not in hands}
    groups = DisjointSet(seen.objects)
    for first, second in seen.adjacent:
        are_stated = all(groups.subset(node).intersection(stated) for node in (first, second))
        if first in moves and second in moves and not are_stated and _are_parts(seen, first, second):
            groups.merge(first, second)

    def took_part(node: int) -> bool:
        met = (times for other, times in seen.neighbours[node].items() if other in hands or moves[other])
        is_met = any(total(times) >= _MET_S * key_rate for times in met)
        return node in hands or node in stated or is_met or seen.objects[node].seen != [(0, seen.n_frames)]

    kept = [sorted(group) for group in groups.subsets() if any(map(took_part, group))]
    kept.sort(key=lambda group: (group[0] not in hands, group))
    return {node: number for number, group in enumerate(kept, 1) for node in group}


def _are_parts(seen: Sightings, first: int, second: int) -> bool:
    """Whether the two start side by side, move at the same times, and are side by side most of the time."""
    moves = [unite(seen.movements(node)) for node in (first, second)]
    both = intersect(seen.objects[first].seen, seen.objects[second].seen)
    beside = seen.neighbours[first][second]
    together = total(intersect(*moves))
    return (
        beside[0].start == both[0].start
        and together >= max(2, 0.6 * max(map(total, moves)))
        and total(intersect(beside, unite([*moves[0], *moves[1]]))) >= 0.5 * together
        and total(beside) >= 0.8 * total(both)
        and all(np.ptp(seen.objects[node].table[:, 1:3], axis=0).max() > 10 for node in (first, second))
    )
