"""A ray caster. Each solid is tried only on the pixels of its bounding rectangle."""

import itertools
import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.datasets.tabletop.simulation.props import BANDS, CHECKS, CUT_FACE
from bench.datasets.tabletop.simulation.rays import MISS, ray_length, to_own_axes, to_table_axes
from bench.datasets.tabletop.simulation.solids import (
    ABSENT,
    BOX,
    CAPSULE,
    CENTRE,
    KIND,
    Floats,
    Point,
    half_extents,
    rotations_of,
)
from bench.datasets.tabletop.simulation.studio import ASPECT, Studio, intrinsics_for
from bench.datasets.tabletop.simulation.world import World

Indices = NDArray[np.int32]
Image = NDArray[np.uint8]

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_GRAIN_CELL_M = 0.007


class View(NamedTuple):
    """The exact depth at each pixel, and the solid seen there; -1 is the table."""

    depth_m: Floats
    solid: Indices


@cache
def _grain() -> Floats:
    return np.random.default_rng(0).uniform(-1, 1, (32, 32, 32))


@kernel()
def cast(solids: Floats, windows: Indices, eye: Floats, rays: Floats, depth: Floats, seen: Indices) -> None:
    """Draw each solid into `depth` and `seen`, within its window of left, top, right and bottom."""
    for index in range(len(solids)):
        s = solids[index]
        kind, size = s[0], (s[1], s[2], s[3])
        origin = to_own_axes(s, eye[0] - s[4], eye[1] - s[5], eye[2] - s[6])
        for row in range(windows[index, 1], windows[index, 3]):
            for column in range(windows[index, 0], windows[index, 2]):
                direction = to_own_axes(s, rays[row, column, 0], rays[row, column, 1], rays[row, column, 2])
                length = ray_length(kind, size, origin, direction)
                if length < depth[row, column]:
                    depth[row, column], seen[row, column] = length, index


@kernel()
def cast_shadows(
    solids: Floats, windows: Indices, light: Floats, table: Floats, shaded: Image, image: Image
) -> None:
    """Copy from `shaded` to `image` the points of the `table` from which a solid hides the light."""
    for index in range(len(solids)):
        s = solids[index]
        kind, size = s[0], (s[1], s[2], s[3])
        direction = to_own_axes(s, light[0], light[1], light[2])
        for row in range(windows[index, 1], windows[index, 3]):
            for column in range(windows[index, 0], windows[index, 2]):
                origin = to_own_axes(s, table[row, column, 0] - s[4], table[row, column, 1] - s[5], -s[6])
                if ray_length(kind, size, origin, direction) < MISS:
                    for channel in range(3):
                        image[row, column, channel] = shaded[row, column, channel]


@kernel()
def normal_at(s: Floats, x: float, y: float, z: float) -> Point:
    """The outward normal at a point of a solid's surface, both in its own axes."""
    to_end = abs(abs(z) - s[3])
    if s[0] == CAPSULE:
        return x / s[2], y / s[2], (z - min(max(z, -s[3]), s[3])) / s[2]
    if to_end < 1e-7:
        return 0.0, 0.0, math.copysign(1.0, z)
    if s[0] == BOX:
        on_x = abs(abs(x) - s[1]) < 1e-7
        return (math.copysign(1.0, x), 0.0, 0.0) if on_x else (0.0, math.copysign(1.0, y), 0.0)
    radius = math.sqrt(x * x + y * y)
    outwards = math.copysign(1 / radius, 2 * radius - s[1] - s[2])
    return x * outwards, y * outwards, 0.0


@kernel()
def grain_at(grain: Floats, x: float, y: float, z: float) -> float:
    """Linear interpolation in a cube of 32 cells a side that repeats without end."""
    i, j, k = math.floor(x), math.floor(y), math.floor(z)
    total = 0.0
    for corner in range(8):
        a, b, c = i + (corner & 1), j + (corner >> 1 & 1), k + (corner >> 2)
        total += (1 - abs(x - a)) * (1 - abs(y - b)) * (1 - abs(z - c)) * grain[a & 31, b & 31, c & 31]
    return total


@kernel()
def shade(
    solids: Floats, paints: Floats, grain: Floats, lamp: Floats, points: Floats, seen: Indices
) -> Image:
    """The colours of `points` (n, 3) on solids `seen`. `lamp` is direction, tint and ambient share."""
    colours = np.empty((len(seen), 3), dtype=np.uint8)
    for point in range(len(seen)):
        s, paint = solids[seen[point]], paints[seen[point]]
        x, y, z = to_own_axes(s, points[point, 0] - s[4], points[point, 1] - s[5], points[point, 2] - s[6])
        nx, ny, nz = normal_at(s, x, y, z)
        wave = math.floor(2 * z / paint[7] + 0.5)
        if paint[6] == CHECKS:
            wave += math.floor(2 * x / paint[7] + 0.5) + math.floor(2 * y / paint[7] + 0.5)
        second = abs(nz) == 1 if paint[6] == CUT_FACE else paint[6] >= BANDS and wave & 1 == 1
        nx, ny, nz = to_table_axes(s, nx, ny, nz)
        facing = nx * lamp[0] + ny * lamp[1] + nz * lamp[2]
        mottle = grain_at(grain, x / _GRAIN_CELL_M + 5.3 * seen[point], y / _GRAIN_CELL_M, z / _GRAIN_CELL_M)
        level = 255 * (lamp[6] + (1 - lamp[6]) * max(facing, 0.3 * facing)) * (1 + paint[8] * mottle)
        for channel in range(3):
            colours[point, channel] = min(level * lamp[3 + channel] * paint[3 * second + channel], 255.0)
    return colours


def _table_pattern(x: Floats, y: Floats, tiled: bool) -> Floats:
    """Brightness about 1: tiles with joints, or planks with a grain."""
    if tiled:
        joint = np.minimum(np.abs(x % 0.12 - 0.06), np.abs(y % 0.12 - 0.06))
        return 1 + 0.05 * np.sin(70 * x) * np.sin(83 * y) - 0.18 * np.exp(-((joint / 0.003) ** 2))
    plank = np.floor(y / 0.16)
    streaks = np.sin(330 * y + 2.5 * np.sin(9 * x + 2 * plank) + 3 * np.sin(47 * y))
    return np.asarray(1 + 0.035 * streaks + 0.04 * np.sin(2.1 * plank))


class Renderer:
    """Draws the frames of one world, in any order. The empty table is drawn once."""

    def __init__(self, world: World, studio: Studio, width: int) -> None:
        self._world, self._studio = world, studio
        self._size = np.array([width, round(ASPECT * width)])
        camera = intrinsics_for(width)
        rows, columns = np.indices(tuple(self._size[::-1]))
        rays = [(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(rows.shape)]
        self._rays = np.stack(rays, axis=-1) @ studio.axes
        self._table_depth = -studio.eye[2] / self._rays[..., 2]
        self._table = studio.eye + self._rays * self._table_depth[..., None]
        pattern = _table_pattern(self._table[..., 0], self._table[..., 1], studio.tiled)
        lit = 255 * pattern[..., None] * studio.table_colour * studio.tint
        self._lit, self._shaded = lit.astype(np.uint8), (lit * (0.5 + studio.ambient / 2)).astype(np.uint8)
        self._lamp = np.array([*studio.light, *studio.tint, studio.ambient])

    def view(self, frame: int) -> View:
        solids = self._world.solids[frame]
        view = View(self._table_depth.copy(), np.full(self._table_depth.shape, -1, dtype=np.int32))
        cast(solids, self._windows(solids, _corners(solids)), self._studio.eye, self._rays, *view)
        return view

    def colour(self, frame: int, view: View) -> Image:
        solids, light = self._world.solids[frame], self._studio.light
        corners = _corners(solids)
        on_table = corners - corners[..., 2:] / light[2] * light
        image = self._lit.copy()
        cast_shadows(solids, self._windows(solids, on_table), light, self._table, self._shaded, image)
        pixels = np.flatnonzero(view.solid >= 0)
        points = (
            self._studio.eye + self._rays.reshape(-1, 3).take(pixels, 0) * view.depth_m.take(pixels)[:, None]
        )
        colours = shade(solids, self._world.paints, _grain(), self._lamp, points, view.solid.take(pixels))
        image.reshape(-1, 3)[pixels] = colours
        return image

    def mask(self, frame: int, view: View) -> Indices:
        return np.append(self._world.owners[frame], np.int32(0)).take(view.solid)

    def _windows(self, solids: Floats, corners: Floats) -> Indices:
        pixels = self._studio.project(corners) * self._size[0] + (self._size - 1) / 2
        bounds = np.concatenate([pixels.min(axis=1), pixels.max(axis=1) + 1], axis=1)
        bounds[solids[:, KIND] == ABSENT] = 0
        return np.asarray(np.clip(bounds, 0, np.tile(self._size, 2)), dtype=np.int32)


def _corners(solids: Floats) -> Floats:
    """The corners (n, 8, 3) of a box around each solid."""
    own = _CORNERS * half_extents(solids)[:, None]
    return np.asarray(own @ rotations_of(solids).transpose(0, 2, 1) + solids[:, None, CENTRE])
