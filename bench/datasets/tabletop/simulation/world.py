"""A performed script as plain arrays of solids: the one geometry behind every stream."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.datasets.tabletop.simulation.motion import ease
from bench.datasets.tabletop.simulation.person import N_HAND_SOLIDS
from bench.datasets.tabletop.simulation.props import Part
from bench.datasets.tabletop.simulation.solids import (
    ABSENT,
    CAPSULE,
    CENTRE,
    KIND,
    SIZE,
    Floats,
    pack,
    rotations_of,
    turned,
)
from bench.datasets.tabletop.simulation.stage import Pour, Stage

_FIRST_DERIVED_ID = 21
"""Liquids and slices are numbered on from here, above the script's ids."""


@dataclass(frozen=True, eq=False)
class World:
    """Solids (frames, n, 16), and the object (frames, n) that each belongs to; a cut changes that.

    `paints` has a row for each solid. `appendage` marks the solids of arms and handles.
    """

    solids: Floats
    owners: NDArray[np.int32]
    paints: Floats
    appendage: NDArray[np.bool_]
    names: Mapping[int, str]
    hands: tuple[int, ...]


@dataclass
class _Assembly:
    stage: Stage
    solids: list[Floats] = field(default_factory=list)
    owners: list[NDArray[np.int32]] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)

    def new_object(self, name: str) -> int:
        number = max([_FIRST_DERIVED_ID - 1, *self.names]) + 1
        self.names[number] = name
        return number

    def add(self, owner: int, part: Part, solids: Floats) -> None:
        self.solids.append(solids)
        self.owners.append(np.full(len(solids), owner, dtype=np.int32))
        self.parts.append(part)

    def moved(self, prop: int, part: Part) -> Floats:
        """A part of a prop's form at every frame of the prop's track."""
        track, solid = self.stage.tracks[prop], part.solid
        rotation = turned(track[:, 3:6])
        centre = track[:, :3] + rotation @ (solid[CENTRE] - self.stage.forms[prop].grip)
        return pack(int(solid[KIND]), solid[SIZE], centre, rotation @ rotations_of(solid))

    def add_hand(self, hand: int) -> None:
        stage, owner = self.stage, self.stage.script.hands[hand]
        self.names[owner] = "Hand_left" if stage.side(hand) > 0 else "Hand_right"
        limb = stage.person.limb(stage.hands[hand], stage.shoulder(hand), stage.side(hand))
        for index, paint in enumerate(stage.person.paints):
            self.add(owner, Part(limb[0, index], paint, index >= N_HAND_SOLIDS), limb[:, index])

    def add_prop(self, prop: int) -> None:
        form = self.stage.forms[prop]
        self.names[prop] = form.name
        for part in form.parts:
            self.add(prop, part, self.moved(prop, part))
        cut = {piece.index: piece for piece in self.stage.slices if piece.food == prop}
        for index, part in enumerate(form.slices):
            self.add(prop, part, solids := self.moved(prop, part))
            if index in cut:
                outwards = self.stage.person.side * turned(self.stage.tracks[prop][0, 3:6])[:, 1]
                solids[:, CENTRE] += cut[index].slid_m[:, None] * outwards
                self.owners[-1][cut[index].born :] = self.new_object("Slice")
        if form.filling is not None:
            pour = next((pour for pour in self.stage.pours if pour.mug == prop), None)
            liquid = self.new_object("Milk" if pour else "Soup")
            self.add(liquid, form.filling, self.moved(prop, form.filling))
            if pour:
                self.add_pour(liquid, form.filling, pour)

    def add_pour(self, liquid: int, milk: Part, pour: Pour) -> None:
        """Empty the mug, let a jet fall from its lip, and spread a pool on what is in the pot."""
        stage, in_mug = self.stage, self.solids[-1]
        frames = np.arange(len(in_mug), dtype=np.float64)
        in_mug[pour.stop :, KIND] = ABSENT
        surface = stage.point_on(pour.pot, stage.forms[pour.pot].tip)
        rotation, radius = rotations_of(in_mug), milk.solid[SIZE][1]
        lip = in_mug[:, CENTRE] + rotation @ np.array([0, -stage.person.side * radius, 0.016])
        jet = pack(CAPSULE, (0, 0.006, 0), lip, np.eye(3))
        jet[:, 3] = np.abs(lip[:, 2] - surface[2]) / 2
        jet[:, 6] -= jet[:, 3]
        jet[(frames < pour.start) | (frames >= pour.stop), KIND] = ABSENT
        self.add(liquid, milk, jet)
        pool = pack(int(milk.solid[KIND]), milk.solid[SIZE], np.tile(surface, (len(frames), 1)), np.eye(3))
        pool[:, 2] = 0.008 + 0.03 * ease(frames, pour.start, pour.stop)
        pool[: pour.start, KIND] = ABSENT
        self.add(liquid, milk, pool)


def assemble(stage: Stage) -> World:
    """The world of a stage on which the script has been performed."""
    assembly, script = _Assembly(stage), stage.script
    n_hands = 2 if any(step.hand or step.steadied for step in script.steps) else 1
    for hand in range(n_hands):
        assembly.add_hand(hand)
    for prop in script.props:
        assembly.add_prop(prop.id)
    return World(
        solids=np.stack(assembly.solids, axis=1),
        owners=np.stack(assembly.owners, axis=1),
        paints=np.array([part.paint.row() for part in assembly.parts], dtype=np.float64),
        appendage=np.array([part.handle for part in assembly.parts]),
        names=assembly.names,
        hands=script.hands[:n_hands],
    )
