"""The state of a scene while a script is acted out, and the moves that all actions share."""

import math
from dataclasses import dataclass

import numpy as np

from bench.datasets.tabletop.simulation.layout import Layout
from bench.datasets.tabletop.simulation.motion import OPENING, PITCH, ROLL, ease, hop, progress_over
from bench.datasets.tabletop.simulation.person import Person
from bench.datasets.tabletop.simulation.props import Form, Workshop
from bench.datasets.tabletop.simulation.script import Prop, Script, Step
from bench.datasets.tabletop.simulation.solids import Floats, Point, turned

_OPEN_M = 0.022
"""How much wider than its grip a hand opens on each side."""


@dataclass(frozen=True, eq=False)
class Slice:
    """Slice number `index` of `food`, a thing of its own from frame `born`, and how far it has slid."""

    food: int
    index: int
    born: int
    slid_m: Floats


@dataclass(frozen=True)
class Pour:
    """Milk runs from `mug` into `pot` over these frames."""

    mug: int
    pot: int
    start: int
    stop: int


class Stage:
    """The tracks of both hands and of every prop. Moves are written in the order of time."""

    def __init__(self, script: Script, person: Person, rng: np.random.Generator, shifted: bool) -> None:
        self.script, self.person, self.rng = script, person, rng
        self.facing = -math.pi / 2 + rng.uniform(-1, 1) * (0.2 if script.two_handed else 1.25)
        self.layout = Layout(rng, self.facing)
        workshop = Workshop(rng, shifted, rng.uniform(0.027, 0.035))
        self.forms = {prop.id: workshop.make(prop.role, person.side) for prop in script.props}
        self.tracks = {prop.id: np.zeros((script.n_frames, 7)) for prop in script.props}
        self.places: dict[int, Floats] = {}
        self.floors_m: dict[int, float] = {}
        self.slices: list[Slice] = []
        self.pours: list[Pour] = []
        self.hands = [np.tile(self._rest(hand), (script.n_frames, 1)) for hand in (0, 1)]
        self._let_go: list[int | None] = [None, None]
        self._props = {prop.id: prop for prop in script.props}
        self._set_table()

    def side(self, hand: int) -> int:
        return -self.person.side if hand else self.person.side

    def shoulder(self, hand: int) -> Floats:
        return np.asarray(turned((self.facing, 0, 0)) @ [-1.05, 0.33 * self.side(hand), 0.58])

    def zone(self, prop: int) -> tuple[float, float]:
        """How far to the subject's left a prop may lie, so that the two arms need not cross."""
        hand, border = self._props[prop].hand, -1.0
        if self.script.two_handed:
            border = 0.15 if hand else -0.07
        elif steadied := [step.others[0] for step in self.script.steps if step.steadied]:
            if prop in steadied:
                return (-1.0, 0.16) if self.person.side > 0 else (-0.16, 1.0)
            if self._props[prop].role in ("knife", "cleaver"):
                border = 0.0
        return (border, 1.0) if self.side(hand) > 0 else (-1.0, -border)

    def settle(self, prop: int, place: Floats, floor_m: float = 0.0) -> Floats:
        """Note that `prop` comes to lie at `place` (x, y, yaw), and give its track's row there."""
        form = self.forms[prop]
        self.places[prop], self.floors_m[prop] = place, floor_m
        self.layout.put(prop, form, place, floor_m)
        return np.array([*self.point_on(prop, form.grip), place[2], 0, 0, form.grip_half_m])

    def point_on(self, prop: int, point: Point | Floats) -> Floats:
        """Where a point of a prop's form is while the prop lies in its place."""
        x, y, yaw = self.places[prop]
        return np.asarray(turned((yaw, 0, 0)) @ np.array(point) + np.array([x, y, self.floors_m[prop]]))

    def onto(self, base: int, covering: bool) -> tuple[Floats, float]:
        """The place and the floor of something that is put over or on `base`."""
        slack = self.rng.uniform(-1, 1, 3) * ((0.001, 0.001, 0.2) if covering else (0.008, 0.008, 0.2))
        return self.places[base] + slack, self.floors_m[base] + (0 if covering else self.forms[base].height_m)

    def carry(self, prop: int, start: int, stop: int, goal: Floats, hanging_m: float | None = None) -> None:
        """Lift `prop`, which hangs `hanging_m` below the grip, over whatever is in the way to `goal`."""
        track = self.tracks[prop]
        below_m = self.forms[prop].grip[2] if hanging_m is None else hanging_m
        top_m = self.layout.top_between(track[start], goal, prop) + below_m + self.person.lift_m
        hop(track, start, stop, goal, top_m, self.person.bow + self.rng.uniform(-0.08, 0.08))

    def hold(self, step: Step, pitch_share: float = 0.0, roll_share: float = 0.0) -> None:
        """Have the hand go with the held prop. The wrist takes a share of its tilt, the fingers the rest."""
        rows = self.tracks[step.held][step.start : step.stop].copy()
        rows[:, PITCH] *= pitch_share
        rows[:, ROLL] *= roll_share
        self.use_hand(step.hand, step.start, rows)

    def use_hand(self, hand: int, start: int, rows: Floats, open_m: float = _OPEN_M) -> None:
        """Bring a hand from where it last let go, by way of its rest if there is time, and follow `rows`."""
        track, reach, let_go = self.hands[hand], self.script.reach, self._let_go[hand]
        if let_go is not None and start - let_go < 2 * reach + 2:
            self._travel(hand, let_go, start, rows[0], open_m)
        else:
            self.withdraw(hand)
            self._travel(hand, max(start - reach, 0), start, rows[0], open_m)
        track[start : start + len(rows)] = rows
        self._let_go[hand] = start + len(rows) - 1

    def withdraw(self, hand: int) -> None:
        """Take a hand out of view after its last grasp."""
        if (let_go := self._let_go[hand]) is not None:
            stop = min(let_go + self.script.reach, self.script.n_frames - 1)
            self._travel(hand, let_go, stop, self._rest(hand), _OPEN_M)

    def _travel(self, hand: int, start: int, stop: int, goal: Floats, open_m: float) -> None:
        track = self.hands[hand]
        hop(track, start, stop, goal, self.layout.top_between(track[start], goal) + 0.035, self.person.bow)
        progress = progress_over(start, stop)
        track[start + 1 : stop + 1, OPENING] += open_m * (ease(progress, 0, 0.15) - ease(progress, 0.85, 1))

    def _rest(self, hand: int) -> Floats:
        x, y, _ = turned((self.facing, 0, 0)) @ np.array([-0.72, 0.26 * self.side(hand), 0])
        return np.array([x, y, 0.22, self.facing, 0, 0, 0.02])

    def _set_table(self) -> None:
        """Lay out what is used before the clutter, large things first, and piles from the bottom up."""
        used = {prop for step in self.script.steps for prop in (step.held, *step.others)}
        props = self._props

        def depth(prop: Prop) -> int:
            return 0 if prop.base is None else 1 + depth(props[prop.base])

        def bulk(form: Form) -> float:
            return sum(radius**2 for _, _, radius in form.footprint)

        last = np.zeros(2)
        for prop in sorted(
            props.values(), key=lambda p: (depth(p), p.id not in used, -bulk(self.forms[p.id]))
        ):
            if prop.base is not None:
                place, floor_m = self.onto(prop.base, covering=props[prop.base].role == "small")
            else:
                near = last if prop.id in used and len(self.script.steps) == 1 else None
                place = self.layout.free_place(prop.id, self.forms[prop.id], self.zone(prop.id), near)
                floor_m = 0.0
                last = place
            self.tracks[prop.id][:] = self.settle(prop.id, place, floor_m)
