"""The static and the dynamic relation between two things, as numbers and as the symbols of a chain."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.methods.sec.enriched.layout import Floats, Indices, Layout, Things, dot, length

STATIC = ("apart", "near", "beside", "above", "below", "inside")
DYNAMIC = ("still", "approaching", "parting", "together")
UNMEASURED = -1

SLIGHT = 0.05
"""A length that a tracker cannot tell from none, in units. It keeps ratios of small lengths small."""

_INSIDE_UNITS, _BESIDE_UNITS, _NEAR_UNITS = 0.25, 1.0, 2.0
_STEEP = np.sqrt(0.5)
_STRIDE_STEPS, _MOVING_UNITS, _TOGETHER = 3, 0.12, 0.6


@dataclass(frozen=True, eq=False)
class Relation:
    """Of `first` to `second`, at every step. All values are NaN where either has no position.

    A `lag` is in steps, and negative for the past. A `stride` reaches that many steps to each side.
    """

    layout: Layout
    first: Things
    second: Things

    def offset(self, lag: int = 0) -> Floats:
        """From the second thing to the first."""
        steps = self.layout.steps + lag
        return self.layout.centres(self.first, steps) - self.layout.centres(self.second, steps)

    def distance(self, lag: int = 0) -> Floats:
        return length(self.offset(lag))

    @cached_property
    def bearing(self) -> Floats:
        """The direction of `offset`. It is shorter than 1 where the two nearly coincide."""
        return self.offset() / (self.distance()[:, None] + SLIGHT)

    def elevation(self) -> Floats:
        """1 if the first thing is straight above the second, and -1 if it is straight below."""
        return self.bearing @ self.layout.up

    def parting(self, stride: int) -> Floats:
        """How much the distance grows."""
        return self.distance(stride) - self.distance(-stride)

    def heading(self, stride: int) -> Floats:
        """1 if the first thing moves straight towards the second, and -1 if it moves straight away."""
        own = move(self.layout, self.first, stride)
        return -dot(own, self.bearing) / (length(own) + SLIGHT)

    def togetherness(self, stride: int) -> Floats:
        """1 if both make the same move, 0 if one rests, and -1 if they make opposite moves."""
        own, other = move(self.layout, self.first, stride), move(self.layout, self.second, stride)
        return 2 * dot(own, other) / (dot(own, own) + dot(other, other) + (2 * SLIGHT) ** 2)

    def static(self) -> Indices:
        """An index into `STATIC` for each step, or `UNMEASURED`. Where up is unknown, nothing is above."""
        distance, elevation = self.distance(), self.elevation()
        conditions = {
            "inside": distance < _INSIDE_UNITS,
            "apart": distance > _NEAR_UNITS,
            "above": elevation > _STEEP,
            "below": elevation < -_STEEP,
            "beside": distance < _BESIDE_UNITS,
            "near": np.isfinite(distance),
        }
        return np.select(list(conditions.values()), list(map(STATIC.index, conditions)), UNMEASURED)

    def dynamic(self) -> Indices:
        """An index into `DYNAMIC` for each step, or `UNMEASURED`."""
        parting = self.parting(_STRIDE_STEPS)
        conditions = {
            "together": self.togetherness(_STRIDE_STEPS) > _TOGETHER,
            "parting": parting > _MOVING_UNITS,
            "approaching": parting < -_MOVING_UNITS,
            "still": np.isfinite(parting),
        }
        return np.select(list(conditions.values()), list(map(DYNAMIC.index, conditions)), UNMEASURED)


def move(layout: Layout, things: Things, stride: int) -> Floats:
    """At every step, how `things` move from `stride` steps before it to `stride` steps after it."""
    return layout.centres(things, layout.steps + stride) - layout.centres(things, layout.steps - stride)


def contrast(before: Floats, after: Floats) -> Floats:
    """From -1 to 1: which of two lengths is the greater, whatever their scale."""
    return (after - before) / (after + before + 2 * SLIGHT)
