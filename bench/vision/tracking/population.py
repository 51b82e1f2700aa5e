"""How things come to be known, are recognised again, and turn out to be one."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.spatial.distance import cdist

from bench.core.scene import Pair
from bench.vision.tracking.matching import NOBODY
from bench.vision.tracking.objects import find_objects
from bench.vision.tracking.pieces import Flags, Indices, Pieces
from bench.vision.tracking.things import Thing
from bench.vision.tracking.view import View

_YOUNG_S = 0.7
_REACH = 0.15
"""How far from an arm, as a share of the depth, more of it may come into view."""
_SCRAP = 6
"""A thing that was never this many times the least area may be a scrap of another."""
_FRINGE_PIXELS = 3
"""What lines another thing no more thickly than this is a blend of colours along its outline."""
_REMEMBERED = 32


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame that is being worked on. `owner` is each piece's thing, and is filled in as it is found."""

    number: int
    view: View
    pieces: Pieces
    owner: Indices
    least_pixels: float


class Population:
    """The things in view, and the latest of those that have gone missing."""

    def __init__(self, fps: float, colour_sigma: float) -> None:
        self.things: dict[int, Thing] = {}
        self._fps, self._sigma = fps, colour_sigma
        self._ids = count(1)

    def create(self, frame: Frame, own: Flags, parent: int = NOBODY) -> None:
        """Make a thing of each object among the `own` pieces, which may have come away from a `parent`."""
        objects = find_objects(frame.view, frame.pieces, own, 2 * frame.least_pixels, self._sigma)
        for number in np.flatnonzero(np.bincount(objects, frame.pieces.area * own) >= frame.least_pixels):
            self.add(frame, objects == number, parent)

    def add(self, frame: Frame, own: Flags, parent: int = NOBODY) -> None:
        """Make one thing of the `own` pieces. It was found with its cover, or else its parent."""
        pieces = frame.pieces
        thing = Thing(next(self._ids), frame.number, frame.number, entered=bool(pieces.at_rim[own].any()))
        thing.learn(pieces.tone[own], pieces.area[own], self._sigma)
        pixels = np.flatnonzero(np.append(own, False).take(pieces.index))
        covers = (other.id for other in self.things.values() if other.had_covered(pixels, frame.view))
        thing.parent = None if parent == NOBODY else parent
        thing.found_with = next(covers, thing.parent)
        if parent in self.things:
            self.things[parent].lift()
            self.things[parent].former = None
        frame.owner[own], self.things[thing.id] = thing.id, thing

    def explain(self, frame: Frame, origin: Indices) -> None:
        """Find an owner for each connected group of pieces without one, or leave it for a later frame.

        `origin` is the thing that a piece was seen to come away from. Only what enters over the rim
        is made a thing while it moves.
        """
        pieces, owner, free = frame.pieces, frame.owner, frame.owner == NOBODY
        if not free.any():
            return
        groups = pieces.components(free[pieces.links.first] & free[pieces.links.second])
        sizes = np.bincount(groups, pieces.area * free)
        for group in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            own, large = groups == group, sizes[group] >= frame.least_pixels
            source = int(np.bincount(origin[own] + 1, pieces.area[own]).argmax()) - 1
            bearers = self._bearers(frame, own)
            known = [thing for thing in bearers if self._fits(thing, own, pieces)]
            known += self._returning(frame, own) if large and source == NOBODY else []
            known += [
                thing
                for thing in bearers
                if pieces.at_rim[own].any() or pieces.border(own, owner == thing.id)
            ]
            if known:
                owner[own] = known[0].id
            elif pieces.lie_still(own):
                if large and sizes[group] > _FRINGE_PIXELS * pieces.border(own, ~own):
                    self.create(frame, own, source)
            elif pieces.at_rim[own].any() and sizes[group] >= frame.least_pixels * (
                _SCRAP if source != NOBODY else 2
            ):
                self.add(frame, own)
            else:
                owner[own] = source

    def _bearers(self, frame: Frame, own: Flags) -> list[Thing]:
        """The moving things that the `own` pieces may come into view with, the likeliest first.

        They continue its surface, or it reaches in from outside and is close, so the two may meet unseen.
        """
        pieces, at_rim, found = frame.pieces, frame.pieces.at_rim[own].any(), []
        if not at_rim and np.average(pieces.arrived[own], weights=pieces.area[own]) < 0.5:
            return []
        for thing in self.things.values():
            if thing.mobility >= 0.5 and (theirs := frame.owner == thing.id).any():
                gap = (
                    cdist(pieces.centre_m[theirs], pieces.centre_m[own]).min() / pieces.centre_m[own, 2].min()
                )
                border = pieces.border(own, theirs)
                if (border or gap < _REACH) if thing.entered else (border and not at_rim):
                    found.append((-border, gap, thing.id))
        return [self.things[node] for *_, node in sorted(found)]

    def _returning(self, frame: Frame, own: Flags) -> list[Thing]:
        """The missing things of these colours, the nearest first. What left over the rim returns over it."""
        pieces, present = frame.pieces, set(frame.owner.tolist())
        alike = [
            thing
            for thing in self.things.values()
            if thing.id not in present and (thing.imprint is None or thing.entered)
            if (thing.at_rim if pieces.at_rim[own].any() else not thing.entered)
            and self._fits(thing, own, pieces)
        ]
        place = pieces.centre_m[own].mean(axis=0)
        return sorted(alike, key=lambda thing: float(np.linalg.norm(thing.middle_m - place)))

    def _fits(self, thing: Thing, own: Flags, pieces: Pieces) -> bool:
        """Whether the `own` pieces have the thing's colours."""
        distances = thing.colour_distance(pieces.tone[own])
        return bool(np.average(distances, weights=pieces.area[own]) < 1.5 * self._sigma)

    def unite(self, frame: Frame, touching: Collection[Pair]) -> None:
        """Undo false starts: fingers that entered apart from their hand, or a part that rejoins a parent."""
        for thing in list(self.things.values())[::-1]:
            if thing.id in self.things and (host := self._host(frame, thing, touching)):
                elder, other = sorted((host, thing), key=lambda each: (each.appeared, each.id))
                frame.owner[frame.owner == other.id] = elder.id
                elder.learn(other.palette, np.ones(len(other.palette), np.float32), self._sigma)
                del self.things[other.id]

    def _host(self, frame: Frame, thing: Thing, touching: Collection[Pair]) -> Thing | None:
        young, own = frame.number - thing.appeared <= _YOUNG_S * self._fps, frame.owner == thing.id
        scrap = thing.entered and thing.largest < _SCRAP * frame.least_pixels
        if thing.resting or not (young or scrap) or not own.any():
            return None
        for host in self.things.values():
            if host is thing or not (theirs := frame.owner == host.id).any():
                continue
            if thing.entered and host.entered and not host.resting:
                meet = tuple(sorted((thing.id, host.id))) in touching or frame.pieces.border(own, theirs)
                if meet and (young or self._fits(host, own, frame.pieces)):
                    return host
            elif young and host.id == thing.parent and frame.pieces.border(own, theirs):
                return host
        return None

    def forget(self, frame: int) -> None:
        """Drop the things that have been missing longest, so that memory stays flat."""
        missing = [thing for thing in self.things.values() if thing.seen < frame]
        for thing in sorted(missing, key=lambda thing: -thing.seen)[_REMEMBERED:]:
            del self.things[thing.id]
