"""Things followed from frame to frame, and their contact graphs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics, Pair, SceneGraph
from bench.vision.contacts.masks import DepthContacts, points_at
from bench.vision.contacts.settings import Contact
from bench.vision.rgbd.frontend import FrontEndSettings, superpixel_frames
from bench.vision.tracking.breaks import broken_off
from bench.vision.tracking.matching import NOBODY, match
from bench.vision.tracking.pieces import Floats, Indices, cut_pieces
from bench.vision.tracking.population import Frame, Population
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.view import View, measured_clearance
from bench.vision.tracking.wholes import Wholes

_SOUGHT_S = 1.0
"""How long a thing that vanishes in motion is looked for near its last place."""
_SETTLED_S, _SETTLED_FRAMES = 2.0, 5
_FORMER_S = 2.0
"""How long it is remembered where a thing lay before it moved."""


@dataclass(frozen=True, eq=False)
class Tracked:
    """One frame's graph, and the node at each pixel of the frame as it was processed, or 0."""

    graph: SceneGraph
    labels: Indices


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
            yield Tracked(SceneGraph(number, frozenset(), frozenset()), np.zeros_like(frame.labels))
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
            "the depth shows no table in any frame, so nothing can be tracked. Check that the depth "
            "is not empty and that the work surface fills a tenth of it, or give masks, boxes or graphs."
        )


class Tracker:
    """Gives each frame's pieces to the things that it knows, and makes new things of the rest."""

    def __init__(self, fps: float, settings: Tracking, contact: Contact) -> None:
        self._fps, self._settings, self._sigma = fps, settings, settings.colour_sigma
        self._contacts, self._edges = DepthContacts(contact), frozenset[Pair]()
        self._population = Population(fps, settings.colour_sigma)
        self._things = self._population.things
        self._wholes = Wholes(fps, settings.colour_sigma)
        self._earlier_m: Floats | None = None
        self._start, self._nodes = 0, frozenset[int]()

    def step(self, number: int, view: View) -> Tracked:
        first, population = self._earlier_m is None, self._population
        pieces = cut_pieces(view, view.depth_m if self._earlier_m is None else self._earlier_m, self._sigma)
        self._earlier_m = view.depth_m
        sought = [t for t in self._things.values() if t.imprint or number - t.seen <= _SOUGHT_S * self._fps]
        owner, origin = match(sought, number, view, pieces, self._sigma)
        frame = Frame(number, view, pieces, owner, (self._settings.least_size * view.camera.fx) ** 2)
        if first:
            self._start = number
            population.create(frame, owner == NOBODY)
        else:
            population.explain(frame, origin)
            for thing in sought:
                if (part := broken_off(thing, frame)) is not None:
                    population.add(frame, part, thing.id)
            population.unite(frame, self._edges)
        tracked = self._report(number, self._remember(frame), view)
        if first:
            self._wholes.propose(self._edges, self._things, view)
        self._wholes.update(number, self._edges, self._things)
        population.forget(number)
        return tracked

    def _remember(self, frame: Frame) -> dict[int, NDArray[np.intp]]:
        """Update every thing that is in view, and give the pixels of each."""
        pieces, owner, links = frame.pieces, frame.owner, frame.pieces.links
        pixels = np.flatnonzero(pieces.index >= 0)
        pixel_owner = owner.take(pieces.index.take(pixels))
        meeting = owner[links.first] != owner[links.second]
        crowded = {*owner[links.first[meeting]].tolist(), *owner[links.second[meeting]].tolist()}
        crowded.update(node for pair in self._edges for node in pair)
        shown = {}
        for node, thing in self._things.items():
            if thing.former and frame.number - thing.lay_until > _FORMER_S * self._fps:
                thing.former = None
            own = owner == node
            if pieces.area[own].sum() >= frame.least_pixels / 2:
                shown[node] = pixels[pixel_owner == node]
                thing.see(frame.number, own, shown[node], frame.view, pieces)
                if node not in crowded and not thing.resting:
                    thing.learn(thing.tone, pieces.area[own], self._sigma)
        return shown

    def _report(self, frame: int, shown: dict[int, NDArray[np.intp]], view: View) -> Tracked:
        """The graph and the label map of the things that cover the `shown` pixels, with parts made whole."""
        names = self._wholes.names()
        points = {node: points_at(pixels, view.depth_m, view.camera) for node, pixels in shown.items()}
        for node, unseen in self._wholes.unseen_parts(frame, self._things, points).items():
            self._things[node].carry(frame, unseen.mean(axis=0))
            points[node] = np.vstack([points.get(node, unseen[:0]), unseen[unseen[:, 2] > 0]])
        nodes = np.repeat([names.get(node, node) for node in points], [len(rows) for rows in points.values()])
        positions_m = np.vstack([np.empty((0, 3)), *points.values()])
        labels = np.zeros(view.depth_m.shape, np.int32)
        for node, pixels in shown.items():
            labels.ravel()[pixels] = node
        kept = {(names.get(a, a), names.get(b, b)) for a, b in self._unseen_contacts(frame, view, labels)}
        graph = self._contacts(
            frame, nodes.astype(np.int32), positions_m, {(min(p), max(p)) for p in kept if p[0] != p[1]}
        )
        graph = replace(graph, edges=self._settled(frame, graph))
        self._edges = graph.edges
        for node in shown.keys() & names.keys():
            labels.ravel()[shown[node]] = names[node]
        return Tracked(graph, labels)

    def _settled(self, frame: int, graph: SceneGraph) -> frozenset[Pair]:
        """The graph's edges, but things that have long lain still in view neither meet nor part."""
        long_frames = max(min(_SETTLED_S * self._fps, frame - self._start), _SETTLED_FRAMES)
        still = {
            node
            for node in graph.nodes & self._nodes & self._things.keys()
            if (thing := self._things[node]).rested >= long_frames
            and not thing.entered
            and thing.mobility < 0.5
        }
        self._nodes = graph.nodes
        changing = {pair for pair in graph.edges if not still.issuperset(pair)}
        return frozenset(changing | {pair for pair in self._edges if still.issuperset(pair)})

    def _unseen_contacts(self, frame: int, view: View, labels: Indices) -> set[Pair]:
        """Contacts that hold, seen or not: of still things behind another, and with a parent or cover."""
        covered = {node: thing.covered for node, thing in self._things.items() if thing.mobility < 0.5}
        kept = {
            pair
            for pair in self._edges
            if covered.keys() >= set(pair) and max(map(covered.__getitem__, pair)) > 0.1
        }
        for node, thing in self._things.items():
            if thing.found_with and frame - thing.appeared < 2:
                kept.add((thing.found_with, node))
            if (
                thing.seen == frame
                and (cover := thing.cover(view, labels))
                and not self._things[cover].entered
            ):
                kept.add((cover, node))
        return kept
