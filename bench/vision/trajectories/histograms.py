"""HOG, HOF and MBH of many patches in one frame, by one sweep down the rows that they touch.

Only the current row of the integral histogram exists. A patch reads it as the sweep passes each of the
horizontal edges of its cells.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from bench.vision.trajectories.lanes import (
    LANES,
    VECTOR,
    Array,
    Value,
    lanewise,
    maximum,
    minimum,
    vector,
    where,
)
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    Integers,
    aligned,
    neighbours,
    pixel_kernel,
    planes,
)
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import BINS, TrackSettings, descriptor_columns

_ARCTANGENT = np.array([-0.04432655554792128, 0.1555786518463281, -0.3258083974640975, 0.9997878412794807])
"""The odd polynomial of OpenCV's fastAtan2 on [0, 1], highest power first, in radians."""
_KINDS, _HOF, _DIRECTIONS = 4, 1, 8
_STILL = _KINDS * _DIRECTIONS
"""Sums are laid out as eight directions each of HOG, HOF, MBHx and MBHy, then HOF's count of still pixels."""


def _polar(dx: Value, dy: Value) -> tuple[Value, Value]:
    """The direction in bins, from 0 to 8 with y downwards, and the length."""
    across, down = abs(dx), abs(dy)
    ratio = minimum(across, down) / maximum(maximum(across, down), 1e-16)
    first, *others = _ARCTANGENT * 4 / np.pi
    series = ratio * ratio * first + others[0]
    for coefficient in others[1:]:
        series = series * (ratio * ratio) + coefficient
    angle = where(across >= down, series * ratio, 2 - series * ratio)
    angle = where(dx < 0, 4 - angle, angle)
    return where(dy < 0, 8 - angle, angle), (dx * dx + dy * dy).sqrt()


@lanewise()
def _cast_votes(grey: Array, flow: Array, y: Value, x: Value, still_px: Value, votes: Array) -> None:
    up, down = neighbours(y, grey.shape[0])

    def gradient(image: Array, channel: int) -> tuple[Value, Value]:
        across = image[y, channel, x + 1] - image[y, channel, x - 1]
        return across, image[down, channel, x] - image[up, channel, x]

    fields = gradient(grey, 0), (flow[y, 0, x], flow[y, 1, x]), gradient(flow, 0), gradient(flow, 1)
    for kind, field in enumerate(fields):
        angle, length = _polar(*field)
        if kind == _HOF:
            votes[2 * _KINDS, x] = where(length <= still_px, 1, 0)
            length = where(length <= still_px, 0, length)
        votes[2 * kind, x], votes[2 * kind + 1, x] = angle, length


@lanewise(VECTOR, VECTOR, types.float32)
def _integrate(
    running: Sequence[Value], votes: Array, x: Value, integral: Array, still: Array
) -> list[Value]:
    """Add the votes of pixel `x` to the `running` sums of its row, and those to the integral."""
    is_first = vector(range(16)) < _DIRECTIONS
    # A direction's share is 1 at its own angle and 0 from one bin away, either way round the circle.
    opposite = vector([(direction + 4) % 8 or 8 for direction in range(_DIRECTIONS)] * 2)
    sums = []
    for pair in range(2):
        angle, length = (
            where(is_first, votes.item(4 * pair + k, MARGIN + x), votes.item(4 * pair + 2 + k, MARGIN + x))
            for k in range(2)
        )
        sums.append(running[pair] + maximum(1 - abs(abs(angle - opposite) - 4), 0) * length)
        integral[x + 1, 16 * pair] += sums[-1]
    sums.append(running[2] + votes.item(2 * _KINDS, MARGIN + x))
    still[x + 1] = still.item(x + 1) + sums[-1]
    return sums


@lanewise(VECTOR, VECTOR, types.float32)
def _no_sums() -> list[Value]:
    return [vector([0] * 16), vector([0] * 16), vector([0]).lane(0)]


@lanewise()
def _read_edge(
    integral: Array, still: Array, span: Sequence[Value], edges: Array, at: Sequence[Value]
) -> None:
    left, right = span
    for start in (0, 16):
        edges[(*at, start)] = integral.read((right, start), 16) - integral.read((left, start), 16)
    edges[(*at, _STILL)] = still.item(right) - still.item(left)


def _cell(edges: Array, slot: Value, column: Value, row: Value, offset: Value) -> list[Value]:
    """The eight directions of each kind, and the still count, with the offset added."""
    parts = [(kind * _DIRECTIONS, _DIRECTIONS) for kind in range(_KINDS)] + [(_STILL, 0)]
    return [
        maximum(edges.read((slot, row + 1, column, at), n) - edges.read((slot, row, column, at), n), 0)
        + offset
        for at, n in parts
    ]


@lanewise(*[types.float32] * _KINDS)
def _add_masses(masses: Sequence[Value], edges: Array, cell: Sequence[Value], offset: Value) -> list[Value]:
    *kinds, still = _cell(edges, *cell, offset)
    sums = [mass + kind.total() for mass, kind in zip(masses, kinds, strict=True)]
    sums[_HOF] += still
    return sums


@lanewise()
def _add_cell(
    edges: Array,
    cell: Sequence[Value],
    offset: Value,
    scales: Sequence[Value],
    rows: Array,
    target: Sequence[Value],
    starts: Sequence[Value],
) -> None:
    *kinds, still = _cell(edges, *cell, offset)
    row, position = target
    for kind, bins in enumerate(BINS.values()):
        at = starts[kind] + position * bins
        rows[row, at] = rows.read((row, at), _DIRECTIONS) + kinds[kind].sqrt() * scales[kind]
        if kind == _HOF:
            rows[row, at + _DIRECTIONS] = rows.item(row, at + _DIRECTIONS) + still.sqrt() * scales[kind]


class _Layout(NamedTuple):
    cells: int
    cell_px: int
    starts: tuple[int, ...]
    offset: np.float32
    still_px: np.float32
    frame_weight: np.float32


class _Scratch(NamedTuple):
    votes: Floats
    integral: Floats
    still: Floats
    cover: Integers


@pixel_kernel
def _integrate_row(grey: Bytes, flow: Floats, y: int, still_px: np.float32, scratch: _Scratch) -> None:
    """Add row `y` to the integral, in the blocks of `LANES` pixels that some patch covers."""
    votes, integral, still, cover = scratch
    for block in range(len(cover)):
        if cover[block]:
            _cast_votes(grey, flow, y, MARGIN + block * LANES, still_px, votes)
    running = _no_sums()
    for block in range(len(cover)):
        if not cover[block]:
            running = _no_sums()
            continue
        for lane in range(LANES):
            running = _integrate(running, votes, block * LANES + lane, integral, still)


@pixel_kernel
def _add_patch(edges: Floats, slot: int, layout: _Layout, rows: Floats, row: int, period: int) -> None:
    """Add the square roots of a patch's L1-normalised histograms to a temporal cell of its track's row."""
    cells, weight = layout.cells, layout.frame_weight
    masses = np.float32(0), np.float32(0), np.float32(0), np.float32(0)
    for across in range(cells):
        for down in range(cells):
            masses = _add_masses(masses, edges, (slot, across, down), layout.offset)
    hog, hof, mbhx, mbhy = masses
    scales = weight / np.sqrt(hog), weight / np.sqrt(hof), weight / np.sqrt(mbhx), weight / np.sqrt(mbhy)
    for across in range(cells):
        for down in range(cells):
            target = row, (period * cells + across) * cells + down
            _add_cell(edges, (slot, across, down), layout.offset, scales, rows, target, layout.starts)


@pixel_kernel
def _sweep(
    grey: Bytes,
    flow: Floats,
    patches: NDArray[np.int32],
    row_starts: Integers,
    layout: _Layout,
    scratch: _Scratch,
    edges: Floats,
    rows: Floats,
) -> None:
    """`patches` (left, row of `rows`, temporal cell) are sorted by their top: `row_starts` says where."""
    cells, cell_px, cover = layout.cells, layout.cell_px, scratch.cover
    for y in range(len(grey) + 1):
        for edge in range(min(cells, y // cell_px) + 1):
            top = y - edge * cell_px
            for patch in range(row_starts[top], row_starts[top + 1]):
                left, slot = np.int64(patches[patch, 0]), patch & (len(edges) - 1)
                for across in range(cells):
                    span = left + across * cell_px, left + (across + 1) * cell_px
                    _read_edge(scratch.integral, scratch.still, span, edges, (slot, edge, across))
                if edge == 0 or edge == cells:
                    # The integral at a patch's left edge belongs to the pixel before it.
                    for block in range(max(left - 1, 0) // LANES, (left + cells * cell_px - 1) // LANES + 1):
                        cover[block] += -1 if edge else 1
                if edge == cells:
                    _add_patch(edges, slot, layout, rows, np.int64(patches[patch, 1]), patches[patch, 2])
        if y < len(grey):
            _integrate_row(grey, flow, y, layout.still_px, scratch)


@pixel_kernel
def _sort_patches(
    points: Floats,
    targets: NDArray[np.int32],
    size: tuple[int, int, int],
    row_starts: Integers,
    patches: NDArray[np.int32],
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
        patches[patch, 1], patches[patch, 2] = targets[point, 0], targets[point, 1]
    most = 1
    for top in range(height - side + 1):
        most = max(most, row_starts[top + side + 1] - row_starts[top])
    return most


class Histograms:
    """Describes patches of one level."""

    def __init__(self, level: Level, settings: TrackSettings) -> None:
        blocks, columns, cells = (
            -(-level.width // LANES),
            descriptor_columns(settings),
            settings.spatial_cells,
        )
        self._size = level.height, level.width, settings.patch
        self._layout = _Layout(
            cells,
            settings.patch // cells,
            tuple(columns[name].start for name in BINS),
            np.float32(settings.histogram_offset),
            np.float32(settings.still_flow_px),
            np.float32(1 / (settings.length // settings.temporal_cells)),
        )
        self._scratch = _Scratch(
            planes(2 * _KINDS + 1, width=level.width),
            aligned((blocks * LANES + 1, _STILL)),
            aligned((blocks * LANES + 1,)),
            np.zeros(blocks, np.int64),
        )
        self._row_starts = np.zeros(level.height + 3, np.int64)
        self._edges = aligned((0, cells + 1, cells, _STILL + 16))

    def add(
        self, grey: Bytes, flow: Floats, points: Floats, targets: NDArray[np.int32], rows: Floats
    ) -> None:
        """Add one frame to the histogram columns of `rows`. The images' margins must mirror their borders.

        `points` (n, 2) are the patches' centres, and `targets` (n, 2) their rows and temporal cells.
        """
        patches = np.empty((len(points), 3), np.int32)
        most_open = _sort_patches(points, targets, self._size, self._row_starts, patches)
        slots = 1 << (most_open - 1).bit_length()
        if slots > len(self._edges):
            self._edges = aligned((slots, *self._edges.shape[1:]))
        self._scratch.integral.fill(0)
        self._scratch.still.fill(0)
        _sweep(grey, flow, patches, self._row_starts, self._layout, self._scratch, self._edges[:slots], rows)
