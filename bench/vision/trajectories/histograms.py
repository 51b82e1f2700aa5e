"""HOG, HOF and MBH of many patches in one frame, by one sweep down the rows that they touch.

A patch reads the integral histograms as the sweep passes each of the horizontal edges of its cells.
Histograms add up in the integral's order, and take the original's only when their track is complete.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bench.core.jit import aligned
from bench.vision.trajectories.integral import (
    DIRECTIONS,
    HOF,
    KINDS,
    SUMS,
    Integral,
    add_row,
    clear,
    new_integral,
)
from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise, maximum, vector, where
from bench.vision.trajectories.planes import Bytes, Floats, Integers, pixel_kernel, summed
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import TrackSettings


class _Layout(NamedTuple):
    """`edges` are the cells' borders from a patch's corner; the kernels are compiled for their number."""

    edges: tuple[int, ...]
    offset: np.float32
    still_px: np.float32
    frame_weight: np.float32


def _size(cells: int) -> int:
    """The floats that hold some cells: the sums of each, then their still counts, up to a whole vector."""
    return cells * SUMS + -(-cells // LANES) * LANES


def _strips(integral: Sequence[Array], left: Value, edges: Sequence[Value]) -> list[list[Value]]:
    """For each column of cells, the two vectors of sums and the still count of all that lies above."""
    sums, still = integral[0].ending_in(SUMS), integral[1]
    at_edges = [[sums[left + x, 0], sums[left + x, LANES], still.item(left + x)] for x in edges]
    return [_less(after, before) for before, after in pairwise(at_edges)]


def _less(first: Sequence[Value], second: Sequence[Value]) -> list[Value]:
    return [one - other for one, other in zip(first, second, strict=True)]


@lanewise()
def _note_edge(
    integral: Sequence[Array], left: Value, edges: Sequence[Value], noted: Array, at: Sequence[Value]
) -> None:
    cells = len(edges) - 1
    noted.ending_in(cells, _size(cells))
    for column, (near, opposite, still) in enumerate(_strips(integral, left, edges)):
        noted[(*at, column * SUMS)], noted[(*at, column * SUMS + LANES)] = near, opposite
        noted[(*at, cells * SUMS + column)] = still


@lanewise()
def _look_ahead(totals: Array, target: Value, edges: Sequence[Value]) -> None:
    for start in range(0, _size((len(edges) - 1) ** 2), LANES):
        totals.prefetch(target, start)


@lanewise()
def _add_patch(
    integral: Sequence[Array],
    left: Value,
    layout: Sequence[Any],
    noted: Array,
    slot: Value,
    totals: Array,
    target: Value,
) -> None:
    """At its bottom edge, add the square roots of a patch's L1-normalised histograms to `totals[target]`."""
    edges, offset, _, weight = layout
    side = len(edges) - 1
    noted.ending_in(side, _size(side))
    cells = []
    for column, bottom in enumerate(_strips(integral, left, edges)):
        start, still = column * SUMS, side * SUMS + column
        above = [
            [noted[slot, k, start], noted[slot, k, start + LANES], noted.item(slot, k, still)]
            for k in range(side)
        ]
        cells += [
            [maximum(part, 0) + offset for part in _less(low, high)]
            for high, low in pairwise([*above, bottom])
        ]
    directions = [part for cell in cells for part in cell[:2]]
    stills = vector([cell[2] for cell in cells])
    mass = summed(directions)
    for apart in (KINDS, 2 * KINDS):
        mass += mass.shuffled([lane ^ apart for lane in range(LANES)])
    is_hof = vector([lane % KINDS == HOF for lane in range(LANES)]) > 0
    scale = weight * weight / (mass + where(is_hof, summed([cell[2] for cell in cells]), 0))
    for index, part in enumerate([*(part * scale for part in directions), stills * scale.lane(HOF)]):
        at = target, index * LANES
        totals[at] = totals.read(at, part.lanes) + part.sqrt()


@pixel_kernel
def _sweep(
    grey: Bytes,
    flow: Floats,
    patches: Integers,
    row_starts: Integers,
    layout: _Layout,
    integral: Integral,
    noted: Floats,
    totals: Floats,
) -> None:
    """`patches` (left, row of `totals`) are sorted by their top: `row_starts` says where each begins."""
    edges, last = layout.edges, len(layout.edges) - 1
    clear(integral)
    for y in range(len(grey) + 1):
        for edge in range(last + 1):
            top = y - edges[edge]
            if top < 0:
                break
            for patch in range(row_starts[top], row_starts[top + 1]):
                left, slot = patches[patch, 0], patch & (len(noted) - 1)
                if edge == last:
                    _look_ahead(totals, patches[min(patch + 4, len(patches) - 1), 1], edges)
                    _add_patch(integral, left, layout, noted, slot, totals, patches[patch, 1])
                else:
                    _note_edge(integral, left, edges, noted, (slot, edge))
                if edge == 0 or edge == last:
                    # The integral at a patch's left edge belongs to the pixel before it.
                    for block in range(max(left - 1, 0) // LANES, (left + edges[last] - 1) // LANES + 1):
                        integral.cover[block] += -1 if edge else 1
        if y < len(grey) and row_starts[y + 1] > row_starts[max(y + 1 - edges[last], 0)]:
            add_row(grey, flow, y, layout.still_px, integral)


@pixel_kernel
def _sort_patches(
    points: Floats, targets: Integers, size: tuple[int, int, int], row_starts: Integers, patches: Integers
) -> int:
    """A counting sort by top row. Returns the most patches that the sweep holds open at once."""
    height, width, side = size
    for row in range(len(row_starts)):
        row_starts[row] = 0
    for point in range(len(points)):
        row_starts[min(max(int(np.rint(points[point, 1])) - side // 2, 0), height - side) + 2] += 1
    for row in range(1, len(row_starts)):
        row_starts[row] += row_starts[row - 1]
    for point in range(len(points)):
        top = min(max(int(np.rint(points[point, 1])) - side // 2, 0), height - side)
        patch = row_starts[top + 1]
        row_starts[top + 1] += 1
        patches[patch, 0] = min(max(int(np.rint(points[point, 0])) - side // 2, 0), width - side)
        patches[patch, 1] = targets[point]
    most = 1
    for top in range(height - side + 1):
        most = max(most, row_starts[top + side + 1] - row_starts[top])
    return most


@pixel_kernel
def _add_patches(
    grey: Bytes,
    flow: Floats,
    count: int,
    points: Floats,
    targets: Integers,
    fixed: tuple[Any, ...],
    scratch: tuple[Integers, Integers, Floats],
    totals: Floats,
) -> None:
    extent, layout, integral = fixed[0], _Layout(*fixed[1]), Integral(*fixed[2])
    row_starts, patches, noted = scratch
    most_open, slots = _sort_patches(points[:count], targets, extent, row_starts, patches), 1
    while slots < most_open:
        slots *= 2
    _sweep(grey, flow, patches[:count], row_starts, layout, integral, noted[:slots], totals)


class Histograms:
    """Describes patches of one level.

    A temporal cell adds up in `size` floats. `order` picks the original's columns from a track's cells.
    """

    def __init__(self, level: Level, settings: TrackSettings) -> None:
        side, periods = settings.spatial_cells, settings.temporal_cells
        self._extent = level.height, level.width, settings.patch
        self._layout = _Layout(
            tuple(edge * (settings.patch // side) for edge in range(side + 1)),
            np.float32(settings.histogram_offset),
            np.float32(settings.still_flow_px),
            np.float32(1 / (settings.length // periods)),
        )
        # As plain tuples, whose types numba tells quickly.
        self._fixed = self._extent, tuple(self._layout), tuple(new_integral(level.width))
        self._make_room(1)
        self.size = _size(side**2)
        places = np.arange(periods * self.size).reshape(periods, self.size)
        sums, stills = np.split(places, [side**2 * SUMS], axis=1)
        kinds = list(np.moveaxis(sums.reshape(periods, side**2, DIRECTIONS, KINDS), -1, 0))
        kinds[HOF] = np.dstack([kinds[HOF], stills[:, : side**2]])
        self.order = np.concatenate([kind.ravel() for kind in kinds])

    def _make_room(self, count: int) -> None:
        """Scratch for `count` patches. Of the notes, only those for the open patches are ever touched."""
        side, room = len(self._layout.edges) - 1, 1 << (count - 1).bit_length()
        row_starts, patches = np.zeros(self._extent[0] + 3, np.int64), np.zeros((room, 2), np.int64)
        self._scratch = row_starts, patches, aligned((room, side, _size(side)))

    def add(
        self, grey: Bytes, flow: Floats, count: int, points: Floats, targets: Integers, totals: Floats
    ) -> None:
        """Add the patches round the first `count` `points` to the rows `targets` of `totals` (n, `size`)."""
        if len(points) > len(self._scratch[1]):
            self._make_room(len(points))
        _add_patches(grey, flow, count, points, targets, self._fixed, self._scratch, totals)
