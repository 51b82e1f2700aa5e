"""The variant of Farneback's flow that trajectories follow: median-filtered, and kept at every scale."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bench.vision.trajectories.constraints import border_weights
from bench.vision.trajectories.expansion import TERMS, expand, new_partial
from bench.vision.trajectories.iteration import RADIUS, iterate, new_equations, new_sums
from bench.vision.trajectories.lanes import REGISTER, Array, Value, lanewise
from bench.vision.trajectories.median import median_band
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    mirror_border,
    pixel_kernel,
    planes,
    repeat_border,
    ring_row,
)
from bench.vision.trajectories.pyramid import SCALE_RATIO, Level, Shrinker
from bench.vision.trajectories.resizing import Resizing, resizing
from bench.vision.trajectories.tiles import BAND, look_below

_ITERATIONS = 2
_RING_ROWS = 4 * BAND
"""Rows of the estimate that are kept: a band for each iteration, one for the median, and its border."""


@lanewise(lanes=REGISTER)
def _enlarge(
    coarse: Array, down: Sequence[Array], across: Sequence[Array], top: Value, tile: Value, estimate: Array
) -> None:
    """Fill a tile from the coarser flow, of which one vector holds all that a vector here lies between."""
    x = tile * REGISTER
    start, right_share = across[0].item(x), across[1][x] * float(SCALE_RATIO)
    before, left_share = across[0][x] - start, float(SCALE_RATIO) - right_share
    for row in range(BAND):
        above, lower_share = down[0].item(top + row).wide(), down[1].item(top + row)
        for axis in range(2):
            upper, lower = (coarse[above + k, axis, start.wide() + MARGIN] for k in (0, 1))
            between = upper + (lower - upper) * lower_share
            enlarged = between.take(before) * left_share + between.take(before + 1) * right_share
            estimate[ring_row(estimate, top) + row, axis, MARGIN + x] = enlarged
        look_below(coarse, down[0].item(top + BAND - 1).wide() + 1, tile * BAND + row, 1)


@pixel_kernel
def _refine(
    earlier: Floats,
    later: Floats,
    coarse: Floats,
    flow: Floats,
    width: int,
    down: Resizing,
    across: Resizing,
    weights: tuple[Floats, Floats],
    estimate: Floats,
    equations: tuple[Floats, ...],
    sums: Floats,
) -> None:
    """One level's flow, in one pass down the image: each stage trails the last by a few rows, in cache."""
    height, frames = len(earlier), (earlier, later, estimate, weights[0], weights[1])
    for front in range(0, height + _ITERATIONS * BAND, BAND):
        for tile in range(-(-width // REGISTER) if front < height else 0):
            _enlarge(coarse, down, across, front, tile, estimate)
        for turn in range(_ITERATIONS):
            top = front - turn * BAND
            if 0 <= top < height + RADIUS:
                coming = (later, front + BAND + 1) if turn else (earlier, front + BAND)
                iterate(frames, top, width, equations[turn], sums, coming)
        top = front - _ITERATIONS * BAND
        if top >= 0:
            for y in range(top, min(top + BAND + 2, height)):
                repeat_border(estimate, y % _RING_ROWS, 0, width)
                repeat_border(estimate, y % _RING_ROWS, 1, width)
            median_band(estimate, top, height, width, flow)
            mirror_border(flow, top, top + BAND, width)


def _workspace(level: Level, coarser: Level) -> tuple[Any, ...]:
    """The arguments of `_refine` that stay the same: a level's tables and scratch."""
    return (
        level.width,
        resizing(coarser.height, level.height),
        resizing(coarser.width, level.width),
        (border_weights(level.height), border_weights(level.width)),
        planes(_RING_ROWS, 2, width=level.width),
        tuple(new_equations(level.height, level.width) for _ in range(_ITERATIONS)),
        new_sums(level.width),
    )


class Farneback:
    """Flow between frames of one size. Its methods take and fill one array per level, finest first."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._levels = levels
        self._shrinkers = [Shrinker(levels[0], level) for level in levels]
        self._partial = new_partial(levels[0].height, levels[0].width)
        self._rest = planes(2, 2, width=2)
        self._workspaces = [_workspace(*pair) for pair in pairwise([*levels, Level(0, 2, 2)])]

    def new_terms(self) -> list[Floats]:
        return [planes(level.height, TERMS, width=level.width) for level in self._levels]

    def new_flows(self) -> list[Floats]:
        """(rows, 2) planes for dx and dy, in pixels of their level. Rows past its height mean nothing."""
        return [planes(-(-level.height // BAND) * BAND, 2, width=level.width) for level in self._levels]

    def expand(self, grey: Bytes, terms: Sequence[Floats]) -> None:
        """Fill `terms` from a full-size frame."""
        for level, shrink, out in zip(self._levels, self._shrinkers, terms, strict=True):
            expand(shrink(grey), level.width, self._partial, out)

    def flow(self, earlier: Sequence[Floats], later: Sequence[Floats], flows: Sequence[Floats]) -> None:
        """Fill `flows` from two frames' terms."""
        coarse = self._rest
        for index in reversed(range(len(flows))):
            _refine(earlier[index], later[index], coarse, flows[index], *self._workspaces[index])
            coarse = flows[index]
