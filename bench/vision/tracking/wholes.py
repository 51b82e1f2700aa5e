"""Parts that turn out to be one object, such as a knife's handle and blade, because they travel together."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from bench.core.scene import Pair
from bench.vision.tracking.things import Thing
from bench.vision.tracking.view import View

Points = NDArray[np.float64]

_TRAVEL = 0.04
_APART = 0.1
_FADED = 0.3
_CARRIED_S = 5.0


@dataclass(eq=False)
class _Shape:
    """A part's points when it was last seen well, from the middle of the part that it is joined to."""

    frame: int
    offsets_m: Points


class Wholes:
    """Joins two things that lay touching from the start, once both have moved away and still touch.

    They must both have lain on the table or be of one colour, since a load travels with its tray too.
    """

    def __init__(self, fps: float, colour_sigma: float) -> None:
        self._fps, self._sigma = fps, colour_sigma
        self._candidates: set[Pair] = set()
        self._homes: dict[int, tuple[Points, int]] = {}
        self._shapes: dict[Pair, _Shape] = {}
        self._joined: dict[Pair, int] = {}

    def propose(self, touching: Collection[Pair], things: Mapping[int, Thing], view: View) -> None:
        """Note which of the first frame's contacts may be joints."""
        for pair in touching:
            first, second = (things[node] for node in pair)
            low = view.reach_table(first.centre_m) and view.reach_table(second.centre_m)
            alike = max(np.median(a.colour_distance(b.tone)) for a, b in ((first, second), (second, first)))
            if low or alike < self._sigma:
                self._candidates.add(pair)
                self._homes |= {thing.id: (thing.middle_m, thing.largest) for thing in (first, second)}

    def update(self, frame: int, touching: Collection[Pair], things: Mapping[int, Thing]) -> None:
        """Join the candidates that travel together, and part whatever is seen far apart."""
        for pair in sorted(self._candidates):
            if not all(node in things and things[node].seen == frame for node in pair):
                continue
            first, second = (things[node] for node in pair)
            depth_m = first.middle_m[2]
            if (
                all(thing.resting and thing.covered < 0.1 for thing in (first, second))
                and cdist(first.centre_m, second.centre_m).min() > _APART * depth_m
            ):
                self._candidates.remove(pair)
                self._joined.pop(pair, None)
            elif pair in touching and not (first.resting or second.resting):
                moved = min(np.linalg.norm(things[node].middle_m - self._homes[node][0]) for node in pair)
                if moved > _TRAVEL * depth_m:
                    held = max(pair, key=lambda node: sum(node in edge for edge in touching))
                    self._joined.setdefault(pair, held)

    def names(self) -> dict[int, int]:
        """For each joined part, the id of its whole: that of the part by which it was taken up."""
        names: dict[int, int] = {}
        for pair, held in self._joined.items():
            wholes = [names.get(node, node) for node in pair]
            name = names.get(held, held)
            names = {node: name if whole in wholes else whole for node, whole in names.items()}
            names |= dict.fromkeys(pair, name)
        return names

    def unseen_parts(
        self, frame: int, things: Mapping[int, Thing], points: Mapping[int, Points]
    ) -> dict[int, Points]:
        """Where those parts must be that fade from view as they are carried, like a blade seen edge-on."""
        unseen = {}
        for pair in sorted(self._joined):
            for part, other in (pair, pair[::-1]):
                if part not in things or other not in points:
                    continue
                if len(points.get(part, ())) >= _FADED * self._homes[part][1]:
                    self._shapes[part, other] = _Shape(frame, points[part] - things[other].middle_m)
                elif shape := self._shapes.get((part, other)):
                    covered = things[part].resting and things[part].covered > 1 - _FADED
                    if not covered and frame - shape.frame < _CARRIED_S * self._fps:
                        unseen[part] = shape.offsets_m + things[other].middle_m
        return unseen
