"""The faults of a real tracker, laid over exact sightings. Nothing here knows which action is shown."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from bench.core.scene import Pair, SceneGraph
from bench.datasets.tabletop.simulation.contacts import Flags, Sightings
from bench.datasets.tabletop.simulation.options import TrackerFaults
from bench.datasets.tabletop.simulation.solids import Floats
from bench.datasets.tabletop.simulation.world import World

_ACTION_FRAMES = 90
"""About how long a hand is in view for one action at a tempo of 1: the time that rates refer to."""
# As counted in the real demos: a fault's length as a share of its demo, and how unevenly faults are spread.
_FAULT_LENGTH, _FAULT_LENGTH_LOG_SD, _PRONENESS_SHAPE = 0.017, 1.0, 0.15
_BRUSH_REACH_M = 0.15


def _pair(a: int, b: int) -> Pair:
    return min(a, b), max(a, b)


class Tracker:
    """What a tracker with these `faults` reports: each node's name, when and where it is, and its contacts.

    It starts with one faultless node for each object, and commits one kind of fault after another.
    """

    def __init__(
        self, world: World, seen: Sightings, faults: TrackerFaults, tempo: float, rng: np.random.Generator
    ):
        self.seen, self.faults, self.rng = seen, faults, rng
        self.n_frames, self.action_frames = len(seen.seen_m2), _ACTION_FRAMES * tempo
        self.names = dict(world.names)
        self.there = dict(zip(seen.ids, seen.visible.T, strict=True))
        weights = seen.seen_m2.reshape(self.n_frames, -1, 2, 1) + 1e-15
        centres = (seen.centres.reshape(self.n_frames, -1, 2, 3) * weights).sum(axis=2) / weights.sum(axis=2)
        self.positions = dict(zip(seen.ids, centres.transpose(1, 0, 2), strict=True))
        self.by_region = seen.touching.reshape(self.n_frames, len(seen.ids), 2, len(seen.ids), 2)
        whole = np.asarray(self.by_region.any(axis=(2, 4)))
        pairs = np.argwhere(np.triu(whole.any(axis=0), 1))
        self.touching = {(seen.ids[a], seen.ids[b]): whole[:, a, b] for a, b in pairs}
        self.commit_faults()

    def graphs(self) -> Iterator[SceneGraph]:
        for frame in range(self.n_frames):
            nodes = frozenset(node for node, there in self.there.items() if there[frame])
            edges = (pair for pair, touch in self.touching.items() if touch[frame] and nodes.issuperset(pair))
            positions = {node: tuple(self.positions[node][frame].tolist()) for node in sorted(nodes)}
            yield SceneGraph(frame, nodes, frozenset(edges), positions)

    def moments(self, rate: float, during: Flags, uneven: bool = False) -> list[int]:
        """Random frames of those `during`. If `uneven`, a few things get most of the faults."""
        frames = np.flatnonzero(during)
        expected = self.faults.noise * rate * len(frames) / self.action_frames
        if uneven and expected > 0:
            shape = _PRONENESS_SHAPE * max(1.0, len(frames) / self.action_frames)
            expected *= self.rng.gamma(shape, 1 / shape)
        return sorted(self.rng.choice(frames, min(self.rng.poisson(expected), len(frames))).tolist())

    def spells(self, rate: float, during: Flags) -> Flags:
        """Brief stretches of the frames `during`."""
        flags = np.zeros(self.n_frames, dtype=np.bool_)
        for start in self.moments(rate, during, uneven=True):
            share = min(_FAULT_LENGTH * self.rng.lognormal(0, _FAULT_LENGTH_LOG_SD), 0.1)
            flags[start : start + max(1, round(share * self.action_frames))] = True
        return flags & during

    def rate(self, node: int, fault: str) -> float:
        return float(getattr(self.faults, f"{'hand' if self.is_hand(node) else 'object'}_{fault}"))

    def is_hand(self, node: int) -> bool:
        return self.names[node].startswith("Hand")

    def new_node(self, name: str, there: Flags, positions: Floats) -> int:
        node = max(self.names) + 1
        self.names[node], self.there[node], self.positions[node] = name, there, positions
        return node

    def contacts_of(self, node: int) -> list[tuple[int, Flags]]:
        return [(sum(pair) - node, touch) for pair, touch in self.touching.items() if node in pair]

    def split(self, node: int) -> None:
        """For a while or for good, report an arm, a handle or just some patch as a node of its own."""
        lasting = self.rng.random() < self.faults.noise * self.rate(node, "lasting_splits")
        when = self.there[node] if lasting else self.spells(self.rate(node, "splits"), self.there[node])
        index = self.seen.ids.index(node)
        both_seen = np.all(self.seen.seen_m2[:, 2 * index : 2 * index + 2] > 0, axis=1)
        fingers = self.is_hand(node) and self.rng.random() < self.faults.finger_share
        if (when & both_seen).any() and not fingers:
            self.split_off_appendage(node, index, when & both_seen)
        elif when.any():
            patch = self.new_node(self.names[node], when, self.positions[node] + self.rng.normal(0, 0.015, 3))
            for other, touch in self.contacts_of(node):
                if fingers or self.rng.random() < 0.5:
                    self.touching[other, patch] = touch
            self.touching[node, patch] = when

    def split_off_appendage(self, node: int, index: int, when: Flags) -> None:
        """Each half keeps the contacts that it really has."""
        body, appendage = self.seen.centres[:, 2 * index], self.seen.centres[:, 2 * index + 1]
        piece = self.new_node(self.names[node].replace("Hand", "Arm"), when, appendage)
        self.positions[node] = np.where(when[:, None], body, self.positions[node])
        for other, touch in self.contacts_of(node):
            if other in self.seen.ids:
                by_half = np.asarray(self.by_region[:, index, :, self.seen.ids.index(other)].any(axis=-1))
                self.touching[_pair(node, other)] = touch & (by_half[:, 0] | ~when)
                self.touching[other, piece] = touch & by_half[:, 1]
        self.touching[node, piece] = when

    def brush(self) -> None:
        """Report brief contacts between things that are merely near each other."""
        near = {}
        for a, b in itertools.combinations(self.seen.ids, 2):
            close = np.linalg.norm(self.positions[a] - self.positions[b], axis=1) < _BRUSH_REACH_M
            if (a, b) not in self.touching and (close := close & self.there[a] & self.there[b]).any():
                near[a, b] = close
        share = self.n_frames / max(sum(int(close.sum()) for close in near.values()), self.n_frames / 4)
        for pair, close in near.items():
            self.touching[pair] = self.spells(self.faults.brushes * share, close)

    def haunt(self) -> None:
        """Take patches of the background for objects, for good or now and then."""
        for _ in range(self.rng.poisson(self.faults.noise * self.faults.ghosts)):
            always = np.ones(self.n_frames, dtype=np.bool_)
            there = always if self.rng.random() < 0.5 else self.spells(10, always)
            place = (self.rng.choice([-1, 1]) * self.rng.uniform(0.4, 0.6), self.rng.uniform(-0.4, -0.2), 1.1)
            self.new_node("Background", there, np.tile(place, (self.n_frames, 1)))

    def renumber(self, node: int, frame: int) -> int:
        """From `frame` on, `node` goes by a new id."""
        later = np.arange(self.n_frames) >= frame
        heir = self.new_node(self.names[node], self.there[node] & later, self.positions[node])
        self.there[node] = self.there[node] & ~later
        for other, touch in self.contacts_of(node):
            self.touching[other, heir] = touch
        return heir

    def give_new_ids(self, lineages: Mapping[int, list[int]]) -> None:
        """Renumber the share `new_ids` of the objects (no hand), in the middle 60% of their time in view."""
        frames = {
            node: np.flatnonzero(np.any([self.there[heir] for heir in heirs], axis=0))
            for node, heirs in lineages.items()
            if not self.is_hand(node)
        }
        objects = [node for node in frames if len(frames[node]) > 1]
        count = int(self.faults.new_ids * len(objects) + self.rng.random())
        for node in self.rng.permutation(objects)[:count].tolist():
            frame = frames[node][max(1, int(self.rng.uniform(0.2, 0.8) * len(frames[node])))]
            self.renumber(next(heir for heir in lineages[node] if self.there[heir][frame]), frame)

    def commit_faults(self) -> None:
        """`new_ids` comes last, so that it changes no other fault."""
        self.brush()
        for pair, touch in self.touching.items():
            self.touching[pair] = touch & ~self.spells(self.faults.flicker, touch)
        for node in self.seen.ids:
            self.split(node)
        self.haunt()
        lineages = {node: [node] for node in self.seen.ids}
        for node, heirs in lineages.items():
            there = self.there[node]
            self.there[node] = there & ~self.spells(self.rate(node, "losses"), there)
            for frame in self.moments(self.rate(node, "renumbering"), there):
                heirs.append(self.renumber(heirs[-1], frame))
        self.give_new_ids(lineages)
        jitter_m = self.faults.noise * self.faults.jitter_m
        self.positions = {node: self.rng.normal(exact, jitter_m) for node, exact in self.positions.items()}
