"""Where there is room on the table."""

from dataclasses import dataclass, field

import numpy as np

from bench.datasets.tabletop.simulation.props import Form
from bench.datasets.tabletop.simulation.solids import Floats

_HALF_AREA_M = np.array([0.38, 0.25])
_ROOM_M = 0.05
"""Enough between two props for the fingers."""
_TRIES = 96


def _discs(form: Form, places: Floats) -> Floats:
    """A footprint (..., discs, 3) at each place (..., 3) of x, y and yaw."""
    x, y, radius = np.array(form.footprint).T
    cos, sin = np.cos(places[..., 2:]), np.sin(places[..., 2:])
    moved = places[..., :1] + cos * x - sin * y, places[..., 1:2] + sin * x + cos * y
    return np.stack(np.broadcast_arrays(*moved, radius), axis=-1)


@dataclass
class Layout:
    """The footprint and the height of each prop as things stand. The subject looks along `facing`."""

    rng: np.random.Generator
    facing: float
    _footprints: dict[int, Floats] = field(default_factory=dict)
    _tops_m: dict[int, float] = field(default_factory=dict)

    def put(self, prop: int, form: Form, place: Floats, floor_m: float) -> None:
        self._footprints[prop] = _discs(form, place)
        self._tops_m[prop] = floor_m + form.height_m

    def room(self, prop: int, form: Form, places: Floats, zone: tuple[float, float]) -> Floats:
        """The room around `prop` at each place. `zone` bounds how far to the subject's left it lies."""
        discs = _discs(form, places)
        radius, leftwards = discs[..., 2], discs[..., :2] @ (-np.sin(self.facing), np.cos(self.facing))
        inside = np.min(_HALF_AREA_M - np.abs(discs[..., :2]), axis=-1)
        room = np.minimum(inside, np.minimum(leftwards - zone[0], zone[1] - leftwards)) - radius + _ROOM_M
        for other, footprint in self._footprints.items():
            if other != prop:
                apart = np.linalg.norm(discs[..., None, :2] - footprint[:, :2], axis=-1) - footprint[:, 2]
                room = np.minimum(room, apart.min(axis=-1) - radius)
        return np.asarray(room.min(axis=-1))

    def free_place(
        self, prop: int, form: Form, zone: tuple[float, float], near: Floats | None = None
    ) -> Floats:
        """A place with room, some way from `near` if that is given; on a full table, the roomiest."""
        places = np.column_stack(
            [
                self.rng.uniform(-_HALF_AREA_M, _HALF_AREA_M, (4 * _TRIES, 2)),
                self.facing + self.rng.uniform(-0.4, 0.4, 4 * _TRIES),
            ]
        )
        merit = np.minimum(self.room(prop, form, places, zone), _ROOM_M)
        if near is not None:
            distance = np.linalg.norm(places[:, :2] - near[:2], axis=1)
            merit -= 0.05 * np.maximum(distance - 0.26, 0) + 0.5 * np.maximum(0.13 - distance, 0)
        return np.array(places[np.argmax(merit)])

    def free_run(
        self, prop: int, form: Form, place: Floats, zone: tuple[float, float]
    ) -> tuple[Floats, float]:
        """Where `prop` can be pushed to, with room for the hand behind it, and the heading of the push."""
        heading = self.facing + self.rng.triangular(-np.pi, 0, np.pi, _TRIES)
        length = self.rng.uniform(0.06, 0.26, _TRIES)
        direction = np.column_stack([np.cos(heading), np.sin(heading), np.zeros(_TRIES)])
        along = np.linspace(0.3, 1, 6)[:, None, None] * length[:, None] * direction
        ahead = self.room(prop, form, place + along, zone).min(axis=0)
        behind = self.room(prop, form, place - 0.06 * direction, (-1, 1)) + 0.02
        merit = np.minimum(np.minimum(ahead, behind), 0.035)
        best = np.argmax(merit - 0.15 * np.maximum(0.16 - length, 0))
        return place + along[-1, best], float(heading[best])

    def top_between(self, start: Floats, end: Floats, skip: int | None = None) -> float:
        """The height of the tallest thing near the straight way from `start` to `end`."""
        way = np.linspace(start[:2], end[:2], 12)[:, None]
        tops = (
            self._tops_m[prop]
            for prop, discs in self._footprints.items()
            if prop != skip and np.min(np.linalg.norm(way - discs[:, :2], axis=-1) - discs[:, 2]) < 0.09
        )
        return max(tops, default=0.0)
