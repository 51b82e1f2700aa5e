"""Rays and distances on the `solids`, as compiled kernels."""

import math

from bench.core.jit import kernel
from bench.datasets.tabletop.simulation.solids import BOX, CAPSULE, TUBE, Floats, Point

MISS = 1e9


@kernel()
def to_own_axes(s: Floats, x: float, y: float, z: float) -> Point:
    """A direction in the axes of solid `s`."""
    return (
        s[7] * x + s[10] * y + s[13] * z,
        s[8] * x + s[11] * y + s[14] * z,
        s[9] * x + s[12] * y + s[15] * z,
    )


@kernel()
def to_table_axes(s: Floats, x: float, y: float, z: float) -> Point:
    """A direction, given in the axes of solid `s`, in the table's."""
    return (
        s[7] * x + s[8] * y + s[9] * z,
        s[10] * x + s[11] * y + s[12] * z,
        s[13] * x + s[14] * y + s[15] * z,
    )


@kernel()
def _slab(origin: float, direction: float, half: float) -> tuple[float, float]:
    """The stretch of a ray that lies between -half and half."""
    inverse = 1 / (direction if direction != 0 else 1e-30)
    middle, spread = -origin * inverse, abs(half * inverse)
    return middle - spread, middle + spread


@kernel()
def _roots(a: float, b: float, c: float) -> tuple[float, float]:
    """The stretch over which a t^2 + 2 b t + c is negative; an empty one ends before it starts."""
    if a < 1e-18:
        return (-MISS, MISS) if c < 0 else (MISS, -MISS)
    square = b * b - a * c
    if square <= 0:
        return MISS, -MISS
    root = math.sqrt(square)
    return (-b - root) / a, (-b + root) / a


@kernel()
def ray_length(kind: float, size: Point, origin: Point, direction: Point) -> float:
    """How many `direction`s from `origin` a ray enters a solid, or MISS. Both are in its own axes."""
    (x, y, z), (dx, dy, dz) = origin, direction
    if kind == BOX:
        x0, x1 = _slab(x, dx, size[0])
        y0, y1 = _slab(y, dy, size[1])
        z0, z1 = _slab(z, dz, size[2])
        enter = max(x0, max(y0, z0))
        return enter if 0 < enter <= min(x1, min(y1, z1)) else MISS
    a, b, c = dx * dx + dy * dy, x * dx + y * dy, x * x + y * y
    enter, leave = _roots(a, b, c - size[1] * size[1])
    if enter > leave:
        return MISS
    if kind == CAPSULE:
        height = z + enter * dz
        if abs(height) > size[2]:
            z -= math.copysign(size[2], height)
            enter = _roots(a + dz * dz, b + z * dz, c + z * z - size[1] * size[1])[0]
        return enter if enter > 0 else MISS
    z0, z1 = _slab(z, dz, size[2])
    enter, leave = max(enter, z0), min(leave, z1)
    bore0, bore1 = _roots(a, b, c - size[0] * size[0])
    if bore0 < enter < bore1:
        enter = bore1
    return enter if 0 < enter <= leave else MISS


@kernel()
def nearest_point(s: Floats, point: Point) -> Point:
    """The point of solid `s`, surface or inside, that is nearest to `point`."""
    x, y, z = to_own_axes(s, point[0] - s[4], point[1] - s[5], point[2] - s[6])
    level = min(max(z, -s[3]), s[3])
    if s[0] == BOX:
        x, y, z = min(max(x, -s[1]), s[1]), min(max(y, -s[2]), s[2]), level
    elif s[0] == TUBE:
        x += 1e-12
        radius = math.sqrt(x * x + y * y)
        scale = min(max(radius, s[1]), s[2]) / radius
        x, y, z = x * scale, y * scale, level
    else:
        scale = min(s[2] / math.sqrt(x * x + y * y + (z - level) * (z - level)), 1.0)
        x, y, z = x * scale, y * scale, level + (z - level) * scale
    x, y, z = to_table_axes(s, x, y, z)
    return x + s[4], y + s[5], z + s[6]


@kernel()
def gap_between(a: Floats, b: Floats) -> float:
    """The distance between two solids, by projecting onto each in turn until that gains no more."""
    on_b, gap = (b[4], b[5], b[6]), MISS
    for _ in range(60):
        on_a = nearest_point(a, on_b)
        on_b = nearest_point(b, on_a)
        x, y, z = on_a[0] - on_b[0], on_a[1] - on_b[1], on_a[2] - on_b[2]
        before, gap = gap, math.sqrt(x * x + y * y + z * z)
        if before - gap < 1e-6:
            break
    return gap
