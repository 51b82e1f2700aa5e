"""The shapes and paints of the things on the table."""

import colorsys
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bench.datasets.tabletop.simulation.script import MAX_SLICES, Role
from bench.datasets.tabletop.simulation.solids import BOX, CAPSULE, TUBE, Floats, Point, pack, turned

PLAIN, BANDS, CHECKS, CUT_FACE = range(4)
SLICE_M = 0.02
_WALL_M = 0.003
_GRIP_BELOW_TOP_M = 0.02
_UPRIGHT, _ALONG_X, _ALONG_Y = (0.0, 0.0, 0.0), (0.0, math.pi / 2, 0.0), (0.0, 0.0, math.pi / 2)


class Paint(NamedTuple):
    """Two colours in a pattern, mottled by a grain of the given strength."""

    colour: Point
    second: Point = (0.0, 0.0, 0.0)
    pattern: int = PLAIN
    period_m: float = 0.03
    grain: float = 0.2

    def row(self) -> list[float]:
        return [*self.colour, *self.second, self.pattern, self.period_m, self.grain]


class Part(NamedTuple):
    """A solid of a prop. A `handle` is what a tracker may take for a thing of its own."""

    solid: Floats
    paint: Paint
    handle: bool = False


@dataclass(frozen=True, eq=False)
class Form:
    """A prop as it lies on the table at the origin, to be reached for along the x axis.

    grip       the point between the fingertips, which are `grip_half_m` to either side
    footprint  discs (x, y, radius) that cover it, and the room that working on it takes
    tip        its working point: a blade's edge, a spoon's head, the middle of a rim
    filling    the liquid in it
    slices     the parts that can be cut off, the outermost first
    """

    name: str
    parts: tuple[Part, ...]
    height_m: float
    footprint: tuple[Point, ...]
    grip: Point = (0.0, 0.0, 0.0)
    grip_half_m: float = 0.0
    tip: Point = (0.0, 0.0, 0.0)
    filling: Part | None = None
    slices: tuple[Part, ...] = ()


def any_colour(rng: np.random.Generator) -> Point:
    return colorsys.hsv_to_rgb(rng.random(), rng.uniform(0.55, 0.95), rng.uniform(0.6, 0.95))


def _part(kind: int, size: Point, centre: Point, paint: Paint, axis: Point = _UPRIGHT) -> Part:
    return Part(pack(kind, size, centre, turned(axis)), paint)


def _vessel(radius: float, height: float, floor_z: float, paint: Paint) -> tuple[Part, ...]:
    wall = _part(TUBE, (radius - _WALL_M, radius, height / 2), (0, 0, height / 2), paint)
    return wall, _part(
        TUBE, (0, radius - _WALL_M, _WALL_M / 2), (0, 0, floor_z), paint._replace(pattern=PLAIN)
    )


def _standing(name: str, parts: tuple[Part, ...], height: float, radius: float, grip_half: float) -> Form:
    return Form(name, parts, height, ((0, 0, radius),), (0, 0, height - _GRIP_BELOW_TOP_M), grip_half)


@dataclass(frozen=True)
class Workshop:
    """Makes the props of one scene. Any cover fits closely over any small thing of radius `small_m`.

    No colour belongs to a role: cucumbers come in blue as often as cups do.
    """

    rng: np.random.Generator
    shifted: bool
    small_m: float

    def make(self, role: Role, side: int) -> Form:
        """`side` is 1 if the hand that cuts is on the left (towards y), and -1 if on the right."""
        if role in ("knife", "cleaver"):
            return self._blade(role)
        if role == "food":
            return self._food(side)
        makers = {
            "item": self._item,
            "stand": self._stand,
            "cover": self._cover,
            "small": self._small,
            "pot": self._pot,
            "spoon": self._spoon,
            "mug": self._mug,
        }
        return makers[role]()

    def _paint(self, patterned: bool = True) -> Paint:
        colour = any_colour(self.rng)
        if not patterned or self.rng.random() < 0.4:
            return Paint(colour)
        red, green, blue = (0.6 * c if self.shifted else 0.7 * c + 0.3 for c in colour)
        return Paint(
            colour, (red, green, blue), CHECKS if self.shifted else BANDS, self.rng.uniform(0.025, 0.04)
        )

    def _block(self, name: str, half_x: float, half_y: float, height: float) -> Form:
        part = _part(BOX, (half_x, half_y, height / 2), (0, 0, height / 2), self._paint())
        return _standing(name, (part,), height, math.hypot(half_x, half_y), half_y)

    def _drum(self, name: str, radius: float, height: float) -> Form:
        part = _part(TUBE, (0, radius, height / 2), (0, 0, height / 2), self._paint())
        return _standing(name, (part,), height, radius, radius)

    def _round(self, name: str, radius: float, height: float) -> Form:
        part = _part(CAPSULE, (0, radius, height / 2 - radius), (0, 0, height / 2), self._paint(False))
        return _standing(name, (part,), height, radius, 0.9 * radius)

    def _item(self) -> Form:
        half, height = self.rng.uniform(0.028, 0.038), self.rng.uniform(0.06, 0.09)
        shape = self.rng.integers(4)
        if shape == 0:
            return self._cover()
        if shape == 1:
            if self.shifted:
                return self._block("Book", 0.045, half, 0.045)
            return self._block("Box", half, half, height)
        if shape == 2:
            return self._drum("Jar", 0.044, 0.055) if self.shifted else self._drum("Can", half, height)
        if self.shifted:
            return self._round("Pepper", half, 2.5 * half)
        return self._round("Apple", half, 2 * half)

    def _stand(self) -> Form:
        half, height = self.rng.uniform(0.05, 0.06), self.rng.uniform(0.04, 0.065)
        if self.rng.random() < 0.5:
            if self.shifted:
                return self._drum("Plate", half + 0.02, 0.025)
            return self._drum("Tin", half + 0.008, height)
        if self.shifted:
            return self._block("Board", half, 0.065, 0.025)
        return self._block("Carton", half, half, height)

    def _cover(self) -> Form:
        radius = self.small_m + 0.005 + _WALL_M
        height = 2 * self.small_m + self.rng.uniform(0.02, 0.035) + 0.015 * self.shifted
        parts = _vessel(radius, height, height - _WALL_M / 2, self._paint())
        return _standing("Beaker" if self.shifted else "Cup", parts, height, radius, radius)

    def _small(self) -> Form:
        radius = self.small_m
        if self.rng.random() < 0.6:
            if self.shifted:
                return self._round("Egg", radius, 2.4 * radius)
            return self._round("Ball", radius, 2 * radius)
        half = radius / math.sqrt(2)
        if self.shifted:
            return self._drum("Candle", radius, 1.6 * radius)
        return self._block("Cube", half, half, 2 * half)

    def _pot(self) -> Form:
        radius, height = self.rng.uniform(0.065, 0.08), self.rng.uniform(0.05, 0.065) + 0.02 * self.shifted
        level = height - 0.02
        soup = _part(TUBE, (0, radius - _WALL_M, 0.002), (0, 0, level - 0.002), self._paint(False))
        parts = _vessel(radius, height, _WALL_M / 2, self._paint())
        form = _standing("Pot" if self.shifted else "Bowl", parts, height, radius, radius)
        return replace(form, tip=(0, 0, level), filling=soup)

    def _mug(self) -> Form:
        radius, height, paint = self.rng.uniform(0.032, 0.038), 0.08 + 0.02 * self.shifted, self._paint()
        grip = (-radius - 0.044, 0.0, 0.6 * height)
        ear = _part(TUBE, (0.019, 0.027, 0.006), (-radius - 0.023, 0, grip[2]), paint, _ALONG_Y)
        milk = _part(
            TUBE, (0, radius - _WALL_M, 0.002), (0, 0, height - 0.016), Paint((0.97, 0.96, 0.92), grain=0.05)
        )
        parts = (*_vessel(radius, height, _WALL_M / 2, paint), ear._replace(handle=True))
        footprint = ((0, 0, radius), (grip[0], 0, 0.025))
        return Form(
            "Jug" if self.shifted else "Mug", parts, height, footprint, grip, 0.006, (0, 0, height), milk
        )

    def _tool(
        self, name: str, handle: Part, head: Part, length: float, half_width: float, tip: Point
    ) -> Form:
        radius = float(handle.solid[2])
        footprint = tuple(
            (x, tip[1] / 3, max(half_width, 0.03)) for x in np.linspace(-0.03, length - 0.02, 5)
        )
        return Form(
            name, (head, handle._replace(handle=True)), 2 * radius, footprint, (0, 0, radius), radius, tip
        )

    def _spoon(self) -> Form:
        length, paint, radius = self.rng.uniform(0.14, 0.16), self._paint(False), 0.007
        handle = _part(
            CAPSULE, (0, radius, (length + 0.02) / 2), ((length - 0.06) / 2, 0, radius), paint, _ALONG_X
        )
        kind, size = (BOX, (0.026, 0.018, 0.003)) if self.shifted else (TUBE, (0, 0.022, 0.004))
        head = _part(kind, size, (length, 0, radius), paint)
        return self._tool(
            "Spatula" if self.shifted else "Spoon", handle, head, length + 0.025, 0.025, (length, 0, radius)
        )

    def _blade(self, role: Role) -> Form:
        length, radius = self.rng.uniform(0.11, 0.13) + 0.015 * self.shifted, 0.013
        width = self.rng.uniform(0.028, 0.034) if role == "knife" else self.rng.uniform(0.06, 0.07)
        handle = _part(CAPSULE, (0, radius, 0.038), (0, 0, radius), self._paint(False), _ALONG_X)
        steel = Paint((0.8, 0.82, 0.86), grain=0.12)
        middle = 0.045 + length / 2
        head = _part(BOX, (length / 2, width / 2, 0.0015), (middle, width / 2 - 0.008, radius), steel)
        return self._tool(
            role.title(), handle, head, 0.045 + length, width / 2 + 0.008, (middle, width - 0.008, radius)
        )

    def _food(self, side: int) -> Form:
        """It lies along y, and is cut from the end on the cutting hand's side."""
        radius, stump = self.rng.uniform(0.019, 0.025), self.rng.uniform(0.085, 0.1)
        red, green, blue = colour = any_colour(self.rng)
        paint = Paint(colour, (0.3 * red + 0.7, 0.3 * green + 0.7, 0.3 * blue + 0.6), CUT_FACE)

        def length_of(start: float, length: float) -> Part:
            kind, across = (BOX, 1.2 * radius) if self.shifted else (TUBE, 0.0)
            return _part(
                kind, (across, radius, length / 2), (0, side * (start + length / 2), radius), paint, _ALONG_Y
            )

        parts = [length_of(-0.09, stump)]
        if not self.shifted:
            parts.append(_part(CAPSULE, (0, radius, 0), (0, -0.09 * side, radius), Paint(colour)))
        slices = tuple(length_of(stump - 0.09 + i * SLICE_M, SLICE_M) for i in reversed(range(MAX_SLICES)))
        body = ((0.0, side * y, 0.04) for y in np.linspace(-0.08, 0.1, 5))
        elbow_room = ((x, side * 0.05, 0.035) for x in (0.05, -0.07, -0.13, -0.18))
        footprint = (*body, *elbow_room, (-0.06, -0.12 * side, 0.03))
        grip = (0.0, -0.075 * side, 1.3 * radius)
        name = "Loaf" if self.shifted else "Sausage"
        return Form(name, tuple(parts), 2 * radius, footprint, grip, radius, slices=slices)
