"""Things followed from frame to frame, and their contact graphs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics, Pair, SceneGraph
from bench.vision.contacts.masks import DepthContacts
from bench.vision.contacts.settings import Contact
from bench.vision.frontend import FrontEndSettings, superpixel_frames
from bench.vision.tracking.matching import UNEXPLAINED, Costs, costs_of, strays
from bench.vision.tracking.objects import find_objects
from bench.vision.tracking.pieces import Flags, Floats, Indices, Pieces, cut_pieces
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.things import Thing
from bench.vision.tracking.view import View, measured_clearance

_SOUGHT_S = 1.0
_YOUNG_S = 0.7
_REMEMBERED = 32
_NOBODY = -1


@dataclass(frozen=True, eq=False)
class Tracked:
    """One frame's graph, and its node at each pixel of the frame as it was processed; 0 where there is none."""

    graph: SceneGraph
    labels: Indices
    camera: Intrinsics | None


def track(
    colour: Iterable[NDArray[np.uint8]],
    depth_m: Iterable[Floats],
    intrinsics: Intrinsics | None,
    fps: float,
    settings: Tracking,
    contact: Contact,
) -> Iterator[Tracked]:
    """Track what stands on the table, a frame at a time. Frames before a table is found are empty."""
    front_end = FrontEndSettings(max_pixels=settings.max_pixels, register=settings.register)
    tracker, surface, clearance = Tracker(fps, settings, contact), None, settings.clearance
    for number, frame in enumerate(superpixel_frames(colour, depth_m, intrinsics, front_end)):
        if (geometry := frame.geometry) is None:
            yield Tracked(SceneGraph(number, frozenset(), frozenset()), np.zeros_like(frame.labels), None)
            continue
        if geometry.surface is not surface:
            surface = geometry.surface
            clearance = settings.clearance or measured_clearance(
                geometry.measured_m, geometry.camera, surface
            )
        view = View(
            frame.colour, geometry.measured_m, frame.labels, frame.flow, geometry.camera, surface, clearance
        )
        yield tracker.step(number, view)
    if surface is None:
        raise BenchError(
            "the depth shows no table in any frame, so nothing can be tracked. Check that the depth images are "
            "not empty and that the work surface fills a tenth of them, or give masks, boxes or graphs."
        )


class Tracker:
    """Gives each frame's pieces to the things that it knows, and makes new things of the rest."""

    def __init__(self, fps: float, settings: Tracking, contact: Contact) -> None:
        self._fps, self._settings, self._sigma = fps, settings, settings.colour_sigma
        self._contacts, self._edges = DepthContacts(contact), frozenset[Pair]()
        self._things: list[Thing] = []
        self._ids = count(1)
        self._earlier_m: Floats | None = None

    def step(self, frame: int, view: View) -> Tracked:
        first = self._earlier_m is None
        pieces = cut_pieces(view, view.depth_m if self._earlier_m is None else self._earlier_m, self._sigma)
        self._earlier_m = view.depth_m
        least = (self._settings.least_size * view.camera.fx) ** 2
        owner, origin = self._match(frame, view, pieces)
        self._explain(frame, owner, origin, pieces, least, first)
        self._unite(frame, owner, pieces)
        labels = self._remember(frame, owner, view, pieces, least)
        graph = self._contacts(frame, labels, view.depth_m, view.camera, self._unseen_contacts(frame))
        self._edges = graph.edges
        self._forget(frame)
        return Tracked(graph, labels, view.camera)

    def _match(self, frame: int, view: View, pieces: Pieces) -> tuple[Indices, Indices]:
        """The id of the thing that each piece belongs to and, if it belongs to none, that it came away from."""
        nobody = np.full(len(pieces.area), _NOBODY, np.int32)
        sought = [t for t in self._things if t.imprint or frame - t.seen <= _SOUGHT_S * self._fps]
        if not sought:
            return nobody, nobody.copy()
        imprinted = np.column_stack([thing.look_for(view, pieces, self._sigma) for thing in sought])
        costs = costs_of(sought, imprinted, pieces, frame, self._sigma)
        ids = np.array([thing.id for thing in sought], np.int32)

        def cheapest(costs: Costs) -> Indices:
            return np.where(costs.min(axis=1) < UNEXPLAINED, costs.argmin(axis=1), nobody).astype(np.int32)

        def cut_off(best: Indices) -> Flags:
            parts = pieces.components(best[pieces.links.first] == best[pieces.links.second])
            return strays(best, parts, pieces.area * (UNEXPLAINED - costs.min(axis=1)), view, pieces)

        best = cheapest(costs)
        stray = cut_off(best)
        origin = np.where(stray, ids[best], nobody)
        if stray.any():
            costs[stray, best[stray]] = 2 * UNEXPLAINED
            best = cheapest(costs)
            best[cut_off(best)] = _NOBODY
        return np.where(best >= 0, ids[best], nobody), origin

    def _explain(
        self, frame: int, owner: Indices, origin: Indices, pieces: Pieces, least: float, first: bool
    ) -> None:
        """Give the pieces without an owner to the moving thing that they come along with, or to a new one."""
        links, free = pieces.links, owner == _NOBODY
        if not free.any():
            return
        groups = pieces.components(free[links.first] & free[links.second])
        things = {thing.id: thing for thing in self._things}
        for group in np.unique(groups[free]):
            own = groups == group
            area, at_rim = pieces.area[own], bool(pieces.at_rim[own].any())
            outer = own[links.first] != own[links.second]
            beside = np.maximum(owner[links.first[outer]], owner[links.second[outer]])
            border = np.bincount(beside, links.length[outer])
            arrived, steady = (
                np.average(share[own], weights=area) for share in (pieces.arrived, pieces.steady)
            )
            carriers = [
                node
                for node in np.flatnonzero(border).tolist()
                if (at_rim and things[node].at_rim) or (arrived > 0.5 and things[node].mobility > 0.5)
            ]
            if carriers:
                owner[own] = max(carriers, key=border.__getitem__)
            elif area.sum() >= least and (steady > 0.6 or not border.any()):
                entered = at_rim and not first
                objects = groups if entered else find_objects(pieces, own, 2 * least, self._sigma)
                for number in np.unique(objects[own]):
                    part = own & (objects == number)
                    thing = self._new_thing(frame, part, owner, origin, pieces, entered)
                    owner[part], things[thing.id] = thing.id, thing

    def _new_thing(
        self, frame: int, own: Flags, owner: Indices, origin: Indices, pieces: Pieces, entered: bool
    ) -> Thing:
        """A thing for these pieces: one of their colours that went missing in the same way, or else a new one."""
        tone, area, present = pieces.tone[own], pieces.area[own], set(owner.tolist())
        alike = [
            thing
            for thing in self._things
            if thing.id not in present and thing.imprint is None and thing.at_rim == entered
            if np.average(thing.colour_distance(tone), weights=area) < 1.5 * self._sigma
        ]
        if alike:
            place = pieces.centre_m[own].mean(axis=0)
            return min(alike, key=lambda thing: float(np.linalg.norm(thing.centre_m.mean(axis=0) - place)))
        thing = Thing(next(self._ids), frame, frame, entered)
        thing.learn(tone, area, self._sigma)
        if (source := int(np.bincount(origin[own] + 1, area).argmax()) - 1) != _NOBODY and not entered:
            thing.parent = source
            next(other for other in self._things if other.id == source).lift()
        self._things.append(thing)
        return thing

    def _unite(self, frame: int, owner: Indices, pieces: Pieces) -> None:
        """Join what has just entered to what it turns out to be part of, as fingers are of a hand."""
        links = pieces.links
        for thing in self._things[::-1]:
            if not thing.entered or frame - thing.born > _YOUNG_S * self._fps:
                continue
            own = owner == thing.id
            outer = own[links.first] != own[links.second]
            beside = set(owner[links.first[outer]].tolist()) | set(owner[links.second[outer]].tolist())
            for host in self._things:
                if host.id < thing.id and host.id in beside and host.at_rim and not host.resting:
                    owner[own] = host.id
                    self._things.remove(thing)
                    break

    def _remember(self, frame: int, owner: Indices, view: View, pieces: Pieces, least: float) -> Indices:
        """Update every thing that is in view, and draw their label map."""
        links = pieces.links
        pixels = np.flatnonzero(pieces.index >= 0)
        pixel_owner = owner.take(pieces.index.take(pixels))
        meeting = owner[links.first] != owner[links.second]
        crowded = {*owner[links.first[meeting]].tolist(), *owner[links.second[meeting]].tolist()}
        crowded.update(node for pair in self._edges for node in pair)
        labels = np.zeros(pieces.index.shape, np.int32)
        for thing in self._things:
            own = owner == thing.id
            if pieces.area[own].sum() < least / 2:
                continue
            shown = pixels[pixel_owner == thing.id]
            labels.ravel()[shown] = thing.id
            thing.see(frame, own, shown, view, pieces)
            if thing.id not in crowded and not thing.resting:
                thing.learn(thing.tone, pieces.area[own], self._sigma)
        return labels

    def _unseen_contacts(self, frame: int) -> set[Pair]:
        """Contacts that hold though they may not be seen: of things that lie still, or were one just now."""
        still = {thing.id: thing for thing in self._things if thing.resting and thing.mobility < 0.5}
        kept = {
            (first, second)
            for first, second in self._edges
            if first in still and second in still and max(still[first].covered, still[second].covered) > 0.1
        }
        return kept | {(t.parent, t.id) for t in self._things if t.parent and frame - t.born < 2}

    def _forget(self, frame: int) -> None:
        missing = sorted(
            (thing for thing in self._things if thing.seen < frame), key=lambda thing: -thing.seen
        )
        for thing in missing[_REMEMBERED:]:
            self._things.remove(thing)
