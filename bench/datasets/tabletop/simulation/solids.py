"""The three shapes that everything is made of.

A solid is a row of 16 numbers: its kind, three sizes, its centre and its rotation (row by row, from
its own axes to the table's). Lengths are metres; the table is the plane z = 0.

BOX      sizes are the half extents
TUBE     inner radius (0 for a full cylinder), outer radius, half height; the axis is z
CAPSULE  unused, radius, half length (0 for a ball); the axis is z
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Point = tuple[float, float, float]

ABSENT, BOX, TUBE, CAPSULE = range(4)
KIND, SIZE, CENTRE, ROTATION = 0, slice(1, 4), slice(4, 7), slice(7, 16)


def pack(kind: int, size: ArrayLike, centre: ArrayLike, rotation: Floats) -> Floats:
    """Solids (..., 16) from sizes (..., 3), centres (..., 3) and rotations (..., 3, 3), broadcast."""
    solids = np.empty((*np.shape(centre)[:-1], 16))
    solids[..., KIND] = kind
    solids[..., SIZE] = size
    solids[..., CENTRE] = centre
    solids[..., ROTATION] = rotation.reshape(*rotation.shape[:-2], 9)
    return solids


def rotations_of(solids: Floats) -> Floats:
    return solids[..., ROTATION].reshape(*solids.shape[:-1], 3, 3)


def turned(angles: ArrayLike) -> Floats:
    """Rotations (..., 3, 3) from yaw, pitch and roll (..., 3). A positive pitch dips the x axis."""
    radians = np.moveaxis(np.asarray(angles, dtype=np.float64), -1, 0)
    (cy, cp, cr), (sy, sp, sr) = np.cos(radians), np.sin(radians)
    rows = (
        (cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr),
        (sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr),
        (-sp, cp * sr, cp * cr),
    )
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def capsules_between(start: Floats, end: Floats, radius: ArrayLike, across: Floats) -> Floats:
    """Capsules from `start` to `end`, (..., 3). `across` fixes their spin, and with it their texture."""
    length = np.linalg.norm(end - start, axis=-1, keepdims=True)
    z = (end - start) / length
    x = across - z * np.sum(across * z, axis=-1, keepdims=True)
    x /= np.linalg.norm(x, axis=-1, keepdims=True)
    size = np.stack(np.broadcast_arrays(0.0, np.asarray(radius), length[..., 0] / 2), axis=-1)
    return pack(CAPSULE, size, (start + end) / 2, np.stack([x, np.cross(z, x), z], axis=-1))


def half_extents(solids: Floats) -> Floats:
    """Half the size of each solid along its own axes, (..., 3)."""
    kind, half = solids[..., KIND], solids[..., SIZE].copy()
    half[..., 0] = np.where(kind == BOX, half[..., 0], half[..., 1])
    half[..., 2] += np.where(kind == CAPSULE, half[..., 1], 0)
    return half


def reach(solids: Floats) -> Floats:
    """Half the size of each solid along the table's axes, (..., 3)."""
    kind, size, axes = solids[..., KIND, None], solids[..., SIZE], np.abs(rotations_of(solids))
    radius, along = size[..., 1:2], axes[..., 2]
    box = np.einsum("...ij,...j->...i", axes, size)
    disc = radius * np.sqrt(np.maximum(1 - along**2, 0))
    return np.where(kind == BOX, box, along * size[..., 2:3] + np.where(kind == TUBE, disc, radius))
