"""The variant of Farneback's flow that trajectories follow: median-filtered, and kept at every scale."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from bench.vision.trajectories.constraints import border_weights, constrain_row
from bench.vision.trajectories.expansion import TERMS, expand
from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise, minimum, where
from bench.vision.trajectories.median import BAND, median_band
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    clamped,
    convolved,
    mirror_border,
    pixel_kernel,
    planes,
    repeat_border,
)
from bench.vision.trajectories.pyramid import SCALE_RATIO, Level, Resizing, Shrinker, resize_row, resizing

_ITERATIONS = 2
_RADIUS = 5
_WINDOW = cv2.getGaussianKernel(2 * _RADIUS + 1, 1.5).ravel()
_ROWS = 4
"""Rows solved at once, which share most of their window."""
_RING = 16
"""Rows of equations kept for each iteration: a power of two, and at least `_ROWS + 2 * _RADIUS`."""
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
    ring: Floats


@lanewise()
def _blend_rows(coarse: Array, above: Value, share: Value, channel: Value, x: Value, row: Array) -> None:
    upper, lower = coarse[above, channel, x], coarse[above.wide() + 1, channel, x]
    row[x] = (upper + (lower - upper) * share) * float(SCALE_RATIO)


@lanewise()
def _smooth_across(equations: Array, channel: Value, x: Value, ring: Array, turn: Value, y: Value) -> None:
    window = [equations[0, channel, x + k] for k in range(-_RADIUS, _RADIUS + 1)]
    ring[turn, y & (_RING - 1), channel, x] = convolved(window, _WINDOW)


@lanewise()
def _solve(ring: Array, turn: Value, top: Value, x: Value, flow: Array) -> None:
    """Smooth the equations down the columns and solve them, for `_ROWS` rows from `top`."""
    height = flow.shape[0]
    slots = [clamped(top + k, height) & (_RING - 1) for k in range(-_RADIUS, _RADIUS + _ROWS)]
    smoothed = []
    for channel in range(5):
        window = [ring[turn, slot, channel, x] for slot in slots]
        smoothed.append([convolved(window[row : row + len(_WINDOW)], _WINDOW) for row in range(_ROWS)])
    # Rows past the end land on the last one, which is written after them.
    for row in reversed(range(_ROWS)):
        xx, xy, yy, hx, hy = (channel[row].double() for channel in smoothed)
        inverse = 1 / ((xx * yy - xy * xy).single() + _REGULARISER)
        for channel, numerator in enumerate((yy * hx - xy * hy, xx * hy - xy * hx)):
            step = numerator.single() * inverse
            flow[minimum(top + row, height - 1), channel, x] = where(abs(step) > _NEGLIGIBLE_PX, step, 0)


@pixel_kernel
def _enlarge_row(coarse: Floats, y: int, work: _Workspace) -> None:
    for channel in range(2):
        for x in range(MARGIN, coarse.shape[2] - MARGIN, LANES):
            _blend_rows(coarse, work.down.before[y], work.down.share[y], channel, x, work.coarse_row)
        resize_row(work.coarse_row, work.across, work.estimate, y, channel)


@pixel_kernel
def _refine(earlier: Floats, later: Floats, coarse: Floats, work: _Workspace, flow: Floats) -> None:
    """One level's flow, in one pass down the image: each stage trails the last by a few rows, in cache."""
    width, estimate, equations, ring = work.width, work.estimate, work.equations, work.ring
    height = len(estimate)
    constrained = solved = filtered = 0
    constrained_again = solved_again = 0
    while filtered < height:
        for turn in range(_ITERATIONS):
            top = solved_again if turn else solved
            stop = min(top + _ROWS + _RADIUS, height)
            if top >= height or (turn and stop > solved):
                continue
            for y in range(constrained_again if turn else constrained, stop):
                if turn == 0:
                    _enlarge_row(coarse, y, work)
                constrain_row(earlier, later, estimate, y, width, work.weights, equations)
                for channel in range(5):
                    repeat_border(equations, 0, channel, width)
                for channel in range(5):
                    for x in range(MARGIN, MARGIN + width, LANES):
                        _smooth_across(equations, channel, x, ring, turn, y)
            for x in range(MARGIN, MARGIN + width, LANES):
                _solve(ring, turn, top, x, estimate)
            if turn:
                constrained_again, solved_again = stop, top + _ROWS
                for y in range(top, min(top + _ROWS, height)):
                    repeat_border(estimate, y, 0, width)
                    repeat_border(estimate, y, 1, width)
            else:
                constrained, solved = stop, top + _ROWS
        if min(filtered + BAND + 2, height) <= solved_again:
            median_band(estimate, filtered, width, flow)
            mirror_border(flow, filtered, filtered + BAND, width)
            filtered += BAND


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
                planes(1, 5, width=level.width),
                planes(_ITERATIONS, _RING, 5, width=level.width),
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
