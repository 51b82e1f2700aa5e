"""The variant of Farneback's flow that trajectories follow: median-filtered, and kept at every scale."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from bench.core.jit import aligned
from bench.vision.trajectories.constraints import border_weights, constrain_tile
from bench.vision.trajectories.expansion import TERMS, expand
from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise, vector, where
from bench.vision.trajectories.median import median_band
from bench.vision.trajectories.planes import (
    BAND,
    MARGIN,
    Bytes,
    Floats,
    convolved,
    mirror_border,
    pixel_kernel,
    planes,
    repeat_border,
    shifts,
)
from bench.vision.trajectories.pyramid import SCALE_RATIO, Level, Resizing, Shrinker, resize_row, resizing

_ITERATIONS = 2
_RADIUS = 5
_WINDOW = cv2.getGaussianKernel(2 * _RADIUS + 1, 1.5).ravel()
_REGULARISER = 1e-3
_NEGLIGIBLE_PX = 1e-12
"""Smaller flow becomes zero, or flat regions would sink into denormal numbers, which are slow."""


class _Workspace(NamedTuple):
    """A level's tables and scratch."""

    width: int
    down: Resizing
    across: Resizing
    weights: tuple[Floats, Floats]
    coarse_row: Floats
    estimate: Floats
    equations: Floats
    history: Floats
    smoothed: Floats


@lanewise()
def _blend_rows(coarse: Array, above: Value, share: Value, channel: Value, x: Value, row: Array) -> None:
    upper, lower = coarse[above, channel, x], coarse[above.wide() + 1, channel, x]
    row[x] = (upper + (lower - upper) * share) * float(SCALE_RATIO)


@lanewise()
def _repeat_lane(equations: Array, source: Sequence[Value], target: Sequence[Value], row: Value) -> None:
    """Copy the `source` tile and lane over the `target` tile from its lane on, in one row."""
    equations.ending_in(BAND, 5, LANES)
    for channel in range(5):
        value = equations.item(source[0] & 3, row, channel, source[1])
        at = target[0] & 3, row, channel, 0
        equations[at] = where(vector(range(LANES)) >= target[1].single(), value, equations[at])


@lanewise()
def _smooth(
    equations: Array, block: Value, channel: Value, is_top: Value, history: Array, smoothed: Array
) -> None:
    """Smooth a tile across and then down, after the rows above it, which `history` hands on."""
    equations.ending_in(BAND, 5, LANES)
    history.ending_in(5, 2 * _RADIUS, LANES)
    rows = []
    for row in range(BAND):
        left, middle, right = (equations[(block + k) & 3, row, channel, 0] for k in (-1, 0, 1))
        rows.append(convolved(shifts(left, middle, right, _RADIUS), _WINDOW))
    rows[:0] = [where(is_top, rows[0], history[block, channel, row, 0]) for row in range(2 * _RADIUS)]
    for row in range(2 * _RADIUS):
        history[block, channel, row, 0] = rows[BAND + row]
    for row in range(BAND):
        smoothed.ending_in(5, LANES)[row, channel, 0] = convolved(rows[row : row + len(_WINDOW)], _WINDOW)


@lanewise()
def _solve(smoothed: Array, row: Value, flow: Array, y: Value, x: Value) -> None:
    xx, xy, yy, hx, hy = (smoothed.ending_in(5, LANES)[row, channel, 0].double() for channel in range(5))
    inverse = 1 / ((xx * yy - xy * xy).single() + _REGULARISER)
    for channel, numerator in enumerate((yy * hx - xy * hy, xx * hy - xy * hx)):
        step = numerator.single() * inverse
        flow[y, channel, x] = where(abs(step) > _NEGLIGIBLE_PX, step, 0)


@pixel_kernel
def _iterate(earlier: Floats, later: Floats, top: int, work: _Workspace, history: Floats) -> None:
    """Take in `BAND` rows of the estimate from `top`, and improve as many from `_RADIUS` rows higher."""
    width, estimate, equations, smoothed = work.width, work.estimate, work.equations, work.smoothed
    last, last_lane = divmod(width - 1, LANES)
    for ahead in range(last + 2):
        if ahead <= last:
            constrain_tile(earlier, later, estimate, top, ahead, width, work.weights, equations)
        if ahead == 0:
            for row in range(BAND):
                _repeat_lane(equations, (0, 0), (-1, 0), row)
        if ahead >= last:
            for row in range(BAND):
                _repeat_lane(equations, (last, last_lane), (ahead, last_lane if ahead == last else 0), row)
        if ahead > 0:
            for channel in range(5):
                _smooth(equations, ahead - 1, channel, top == 0, history, smoothed)
            for y in range(max(top - _RADIUS, 0), min(top - _RADIUS + BAND, len(estimate))):
                _solve(smoothed, y - top + _RADIUS, estimate, y, MARGIN + (ahead - 1) * LANES)


@pixel_kernel
def _enlarge_row(coarse: Floats, y: int, work: _Workspace) -> None:
    for channel in range(2):
        for x in range(MARGIN, coarse.shape[2] - MARGIN, LANES):
            _blend_rows(coarse, work.down.before[y], work.down.share[y], channel, x, work.coarse_row)
        resize_row(work.coarse_row, work.across, work.estimate, y, channel)


@pixel_kernel
def _refine(earlier: Floats, later: Floats, coarse: Floats, work: _Workspace, flow: Floats) -> None:
    """One level's flow, in one pass down the image: each stage trails the last by a few rows, in cache."""
    width, estimate, height = work.width, work.estimate, len(work.estimate)
    for front in range(0, height + _ITERATIONS * BAND, BAND):
        for y in range(front, min(front + BAND, height)):
            _enlarge_row(coarse, y, work)
        for turn in range(_ITERATIONS):
            if 0 <= front - turn * BAND < height + _RADIUS:
                _iterate(earlier, later, front - turn * BAND, work, work.history[turn])
        top = front - _ITERATIONS * BAND
        if top >= 0:
            for y in range(top, min(top + BAND + 2, height)):
                repeat_border(estimate, y, 0, width)
                repeat_border(estimate, y, 1, width)
            median_band(estimate, top, width, flow)
            mirror_border(flow, top, top + BAND, width)


class Farneback:
    """Flow between frames of one size. Its methods take and fill one array per level, finest first."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._levels = levels
        self._shrinkers = [Shrinker(levels[0], level) for level in levels]
        self._partials = [planes(1, 3, width=level.width) for level in levels]
        self._rest = planes(2, 2, width=2)
        self._workspaces = [
            _Workspace(
                level.width,
                resizing(coarser.height, level.height),
                resizing(coarser.width, level.width),
                (border_weights(level.height), border_weights(level.width)),
                planes(width=coarser.width),
                planes(level.height, 2, width=level.width),
                aligned((4, BAND, 5, LANES)),
                aligned((_ITERATIONS, -(-level.width // LANES), 5, 2 * _RADIUS, LANES)),
                aligned((BAND, 5, LANES)),
            )
            for level, coarser in zip(levels, [*levels[1:], Level(0, 2, 2)], strict=True)
        ]

    def new_terms(self) -> list[Floats]:
        return [planes(level.height, TERMS, width=level.width) for level in self._levels]

    def new_flows(self) -> list[Floats]:
        """(rows, 2) planes for dx and dy, in pixels of their level. Rows past its height mean nothing."""
        return [planes(-(-level.height // BAND) * BAND, 2, width=level.width) for level in self._levels]

    def expand(self, grey: Bytes, terms: Sequence[Floats]) -> None:
        """Fill `terms` from a full-size frame."""
        for level, shrink, partial, out in zip(
            self._levels, self._shrinkers, self._partials, terms, strict=True
        ):
            expand(shrink(grey), level.width, partial, out)

    def flow(self, earlier: Sequence[Floats], later: Sequence[Floats], flows: Sequence[Floats]) -> None:
        """Fill `flows` from two frames' terms."""
        coarse = self._rest
        for index in reversed(range(len(flows))):
            _refine(earlier[index], later[index], coarse, self._workspaces[index], flows[index])
            coarse = flows[index]
