"""Things followed from frame to frame, and their contact graphs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics, Pair, SceneGraph
from bench.vision.contacts.masks import DepthContacts, points_at
from bench.vision.contacts.settings import Contact
from bench.vision.frontend import FrontEndSettings, superpixel_frames
from bench.vision.tracking.matching import UNEXPLAINED, Costs, costs_of, strays
from bench.vision.tracking.objects import find_objects
from bench.vision.tracking.pieces import Flags, Floats, Indices, Pieces, cut_pieces
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.things import Thing
from bench.vision.tracking.view import View, measured_clearance
from bench.vision.tracking.wholes import Wholes

_SOUGHT_S = 1.0
_YOUNG_S = 0.7
_REMEMBERED = 32
_REACH = 0.15
_SLACK = 0.07
_STEADY = 0.7
_SCRAP = 6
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
        self._wholes = Wholes(fps, settings.colour_sigma)
        self._ids = count(1)
        self._earlier_m: Floats | None = None

    def step(self, frame: int, view: View) -> Tracked:
        first = self._earlier_m is None
        pieces = cut_pieces(view, view.depth_m if self._earlier_m is None else self._earlier_m, self._sigma)
        self._earlier_m = view.depth_m
        least = (self._settings.least_size * view.camera.fx) ** 2
        if first:
            owner = self._populate(frame, pieces, least)
        else:
            owner, origin = self._match(frame, view, pieces)
            self._explain(frame, owner, origin, pieces, least)
            self._unite(frame, owner, pieces, least)
        shown = self._remember(frame, owner, view, pieces, least)
        tracked = self._report(frame, shown, view)
        things = {thing.id: thing for thing in self._things}
        if first:
            self._wholes.propose(self._edges, things, view)
        self._wholes.update(frame, self._edges, things)
        self._forget(frame)
        return tracked

    def _report(self, frame: int, shown: dict[int, NDArray[np.intp]], view: View) -> Tracked:
        """The graph and the label map of the things that cover the `shown` pixels, with parts made whole."""
        things, names = {thing.id: thing for thing in self._things}, self._wholes.names()
        points = {node: points_at(pixels, view.depth_m, view.camera) for node, pixels in shown.items()}
        for node, unseen in self._wholes.unseen_parts(frame, things, points).items():
            things[node].carry(frame, unseen.mean(axis=0))
            points[node] = np.vstack([points.get(node, unseen[:0]), unseen[unseen[:, 2] > 0]])
        nodes = np.repeat([names.get(node, node) for node in points], [len(rows) for rows in points.values()])
        positions_m = np.vstack([np.empty((0, 3)), *points.values()])
        graph = self._contacts(frame, nodes.astype(np.int32), positions_m, self._unseen_contacts(frame))
        self._edges = graph.edges
        labels = np.zeros(view.depth_m.shape, np.int32)
        for node, pixels in shown.items():
            labels.ravel()[pixels] = names.get(node, node)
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
        slack = np.array([_SLACK * thing.entered for thing in sought])
        unmoved = (imprinted > 0.5) & [thing.rested > 0 for thing in sought]

        def cheapest(costs: Costs) -> Indices:
            return np.where(costs.min(axis=1) < UNEXPLAINED, costs.argmin(axis=1), nobody).astype(np.int32)

        def cut_off(best: Indices) -> Flags:
            parts = pieces.components(best[pieces.links.first] == best[pieces.links.second])
            held = unmoved[np.arange(len(best)), best]
            merit = pieces.area * (3 - 2 * pieces.steady)
            return strays(best, parts, merit, held, slack[best], view, pieces)

        best = cheapest(costs)
        stray = cut_off(best)
        origin = np.where(stray, ids[best], nobody)
        if stray.any():
            costs[stray, best[stray]] = 2 * UNEXPLAINED
            best = cheapest(costs)
            best[cut_off(best)] = _NOBODY
        return np.where(best >= 0, ids[best], nobody), origin

    def _populate(self, frame: int, pieces: Pieces, least: float) -> Indices:
        """Make things of all that is in the first frame."""
        owner = np.full(len(pieces.area), _NOBODY, np.int32)
        self._create(frame, owner == _NOBODY, owner, pieces, least)
        return owner

    def _explain(self, frame: int, owner: Indices, origin: Indices, pieces: Pieces, least: float) -> None:
        """Find an owner for each connected group of pieces that has none, or leave it for a later frame."""
        links, free = pieces.links, owner == _NOBODY
        if not free.any():
            return
        groups = pieces.components(free[links.first] & free[links.second])
        sizes = np.bincount(groups, pieces.area * free)
        for group in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            own, large = groups == group, sizes[group] >= least
            steady = np.average(pieces.steady[own], weights=pieces.area[own]) > _STEADY
            source = int(np.bincount(origin[own] + 1, pieces.area[own]).argmax()) - 1
            returning = self._returning(own, owner, pieces) if large and source == _NOBODY else None
            if known := self._bearer(own, owner, pieces, alike=True) or returning:
                owner[own] = known.id
            elif bearer := self._bearer(own, owner, pieces, alike=False):
                owner[own] = bearer.id
            elif large and pieces.at_rim[own].any() and not steady:
                self._add(frame, own, owner, pieces)
            elif large and steady:
                self._create(frame, own, owner, pieces, least, source)
            else:
                owner[own] = source

    def _bearer(self, own: Flags, owner: Indices, pieces: Pieces, alike: bool) -> Thing | None:
        """The moving thing that the `own` pieces come into view with, and whose colours they have if `alike`.

        They continue its surface, or it reaches in from outside and is close by, where the two may meet unseen.
        """
        at_rim, area = pieces.at_rim[own].any(), pieces.area[own]
        if not at_rim and np.average(pieces.arrived[own], weights=area) < 0.5:
            return None
        border, found = pieces.borders(own, owner), []
        for thing in self._things:
            theirs = owner == thing.id
            if thing.mobility < 0.5 or not theirs.any() or (alike and not self._fits(thing, own, pieces)):
                continue
            gap = cdist(pieces.centre_m[theirs], pieces.centre_m[own]).min() / pieces.centre_m[own, 2].mean()
            if (
                thing.entered
                and gap < _REACH
                and (alike or at_rim)
                or (thing.id in border and (thing.entered or not at_rim))
            ):
                found.append((-border.get(thing.id, 0), gap, thing.id, thing))
        return min(found)[-1] if found else None

    def _fits(self, thing: Thing, own: Flags, pieces: Pieces) -> bool:
        """Whether the `own` pieces have the thing's colours."""
        distances = thing.colour_distance(pieces.tone[own])
        return bool(np.average(distances, weights=pieces.area[own]) < 1.5 * self._sigma)

    def _returning(self, own: Flags, owner: Indices, pieces: Pieces) -> Thing | None:
        """The nearest missing thing of these colours. What left over the rim returns over the rim."""
        present, place = set(owner.tolist()), pieces.centre_m[own].mean(axis=0)
        alike = [
            thing
            for thing in self._things
            if thing.id not in present and (thing.imprint is None or thing.entered)
            if thing.at_rim == pieces.at_rim[own].any() and self._fits(thing, own, pieces)
        ]
        return min(alike, key=lambda thing: float(np.linalg.norm(thing.middle_m - place)), default=None)

    def _create(
        self, frame: int, own: Flags, owner: Indices, pieces: Pieces, least: float, parent: int = _NOBODY
    ) -> None:
        """Make a thing of each object among the `own` pieces, which may have come away from a `parent`."""
        objects = find_objects(pieces, own, 2 * least, self._sigma)
        for number in np.flatnonzero(np.bincount(objects, pieces.area * own) >= least):
            self._add(frame, objects == number, owner, pieces).parent = None if parent == _NOBODY else parent
        for thing in self._things:
            if thing.id == parent:
                thing.lift()

    def _add(self, frame: int, own: Flags, owner: Indices, pieces: Pieces) -> Thing:
        thing = Thing(next(self._ids), frame, frame, entered=bool(pieces.at_rim[own].any()))
        thing.learn(pieces.tone[own], pieces.area[own], self._sigma)
        owner[own] = thing.id
        self._things.append(thing)
        return thing

    def _unite(self, frame: int, owner: Indices, pieces: Pieces, least: float) -> None:
        """Undo false starts: fingers that entered apart from their hand, or a part that rejoins its parent."""
        for thing in self._things[::-1]:
            if thing not in self._things:
                continue
            young = frame - thing.appeared <= _YOUNG_S * self._fps
            if thing.resting or not (
                (thing.entered or thing.parent) and (young or thing.largest < _SCRAP * least)
            ):
                continue
            if not (own := owner == thing.id).any():
                continue
            beside = set(pieces.borders(own, owner))
            if thing.entered:
                beside.update(node for pair in self._edges if thing.id in pair for node in pair)
            for host in self._things:
                if host is thing or host.id not in beside or not (owner == host.id).any():
                    continue
                both_enter = thing.entered and host.entered and not host.resting
                if (both_enter and (young or self._fits(host, own, pieces))) or (
                    young and host.id == thing.parent
                ):
                    elder, other = sorted((host, thing), key=lambda each: (each.appeared, each.id))
                    owner[owner == other.id] = elder.id
                    elder.learn(other.palette, np.ones(len(other.palette), np.float32), self._sigma)
                    self._things.remove(other)
                    break

    def _remember(
        self, frame: int, owner: Indices, view: View, pieces: Pieces, least: float
    ) -> dict[int, NDArray[np.intp]]:
        """Update every thing that is in view, and give the pixels of each."""
        links = pieces.links
        pixels = np.flatnonzero(pieces.index >= 0)
        pixel_owner = owner.take(pieces.index.take(pixels))
        meeting = owner[links.first] != owner[links.second]
        crowded = {*owner[links.first[meeting]].tolist(), *owner[links.second[meeting]].tolist()}
        crowded.update(node for pair in self._edges for node in pair)
        shown = {}
        for thing in self._things:
            own = owner == thing.id
            if pieces.area[own].sum() < least / 2:
                continue
            shown[thing.id] = pixels[pixel_owner == thing.id]
            if thing.entered and thing.seen < frame - 1 and not thing.resting:
                thing.appeared = frame
            thing.see(frame, own, shown[thing.id], view, pieces)
            if thing.id not in crowded and not thing.resting:
                thing.learn(thing.tone, pieces.area[own], self._sigma)
        return shown

    def _unseen_contacts(self, frame: int) -> set[Pair]:
        """Contacts that hold though they may not be seen: of things that lie still, or were one just now."""
        still = {thing.id: thing for thing in self._things if thing.resting and thing.mobility < 0.5}
        kept = {
            (first, second)
            for first, second in self._edges
            if first in still and second in still and max(still[first].covered, still[second].covered) > 0.1
        }
        return kept | {(t.parent, t.id) for t in self._things if t.parent and frame - t.appeared < 2}

    def _forget(self, frame: int) -> None:
        missing = sorted(
            (thing for thing in self._things if thing.seen < frame), key=lambda thing: -thing.seen
        )
        for thing in missing[_REMEMBERED:]:
            self._things.remove(thing)
