"""What a faultless tracker would report, measured on the solids without rendering them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.core.scene import BoxTracks
from bench.datasets.tabletop.simulation.rays import MISS, gap_between, ray_length, to_own_axes
from bench.datasets.tabletop.simulation.solids import (
    ABSENT,
    CENTRE,
    KIND,
    TUBE,
    Floats,
    half_extents,
    reach,
    rotations_of,
)
from bench.datasets.tabletop.simulation.studio import ASPECT, Studio
from bench.datasets.tabletop.simulation.world import World

Flags = NDArray[np.bool_]

CONTACT_GAP_M = 0.01
_MIN_SEEN_M2 = 2e-4
_N_PROBES = 12
_TURNS, _LEVELS = 2.4 * np.arange(_N_PROBES), np.linspace(-0.9, 0.9, _N_PROBES)
_ON_WALL = np.column_stack([0.98 * np.cos(_TURNS), 0.98 * np.sin(_TURNS), _LEVELS])
_INSIDE = _ON_WALL * np.column_stack([*[0.85 * np.sqrt(1 - _LEVELS**2)] * 2, np.ones(_N_PROBES)])
"""Spirals of points, in a solid's half extents, at which a hollow or a full one is looked for."""


@dataclass(frozen=True, eq=False)
class Sightings:
    """Object `ids[i]` is two regions: `2 i` is its body, and `2 i + 1` its arm or handle, if it has one.

    seen_m2    (frames, regions) roughly how much of each is in view
    centres    (frames, regions, 3) the middle of that, in the camera's axes
    touching   (frames, regions, regions), whether in view or not
    """

    ids: tuple[int, ...]
    seen_m2: Floats
    centres: Floats
    touching: Flags

    @property
    def visible(self) -> Flags:
        """(frames, objects)"""
        return np.asarray(self.seen_m2[:, ::2] + self.seen_m2[:, 1::2] >= _MIN_SEEN_M2)


@kernel()
def mark_contacts(solids: Floats, reaches: Floats, regions: NDArray[np.int64], touching: Flags) -> None:
    """Set `touching[frame, a, b]` where solids of regions a and b are within the contact gap."""
    for frame in range(solids.shape[0]):
        for i in range(solids.shape[1]):
            for j in range(i):
                a, b = regions[frame, i], regions[frame, j]
                near = a != b and solids[frame, i, 0] != ABSENT and solids[frame, j, 0] != ABSENT
                for axis in range(3):
                    apart = abs(solids[frame, i, 4 + axis] - solids[frame, j, 4 + axis])
                    near &= apart < reaches[frame, i, axis] + reaches[frame, j, axis] + CONTACT_GAP_M
                if near and not touching[frame, a, b]:
                    touch = gap_between(solids[frame, i], solids[frame, j]) < CONTACT_GAP_M
                    touching[frame, a, b] = touching[frame, b, a] = touch


@kernel()
def mark_first_hits(
    solids: Floats, eye: Floats, rays: Floats, nearest: Floats, hits: NDArray[np.int64]
) -> None:
    """Note the solid that each of `rays` (frames, n, 3) meets first, if sooner than `nearest`."""
    for frame in range(solids.shape[0]):
        for index in range(solids.shape[1]):
            s = solids[frame, index]
            origin = to_own_axes(s, eye[0] - s[4], eye[1] - s[5], eye[2] - s[6])
            for ray in range(rays.shape[1] if s[0] != ABSENT else 0):
                if nearest[frame, ray] > 0:
                    direction = to_own_axes(s, rays[frame, ray, 0], rays[frame, ray, 1], rays[frame, ray, 2])
                    length = ray_length(s[0], (s[1], s[2], s[3]), origin, direction)
                    if length < nearest[frame, ray]:
                        nearest[frame, ray], hits[frame, ray] = length, index


def _probes(solids: Floats) -> tuple[Floats, Floats]:
    """Points (frames, n, probes, 3) inside the solids, and the area (frames, n) that each stands for."""
    half = half_extents(solids)
    hollow = (solids[..., KIND] == TUBE) & (solids[..., 1] > 0)
    axes = np.swapaxes(rotations_of(solids), -1, -2) * half[..., None]
    points = np.where(hollow[..., None, None], _ON_WALL, _INSIDE) @ axes
    area = 3 * half.prod(axis=-1) / half.min(axis=-1) * (solids[..., KIND] != ABSENT)
    return points + solids[..., None, CENTRE], area / _N_PROBES


def observe(world: World, studio: Studio) -> Sightings:
    """Contacts are gaps under 1 cm. An object is in view if rays to points inside it reach it first."""
    ids = sorted(world.names)
    n_frames, n_regions = len(world.solids), 2 * len(ids)
    regions = 2 * np.searchsorted(ids, world.owners) + world.appendage
    touching = np.zeros((n_frames, n_regions, n_regions), dtype=np.bool_)
    mark_contacts(world.solids, reach(world.solids), regions, touching)

    points, area = _probes(world.solids)
    points = points.reshape(n_frames, -1, 3)
    framed = np.all(np.abs(studio.project(points)) < (0.5, ASPECT / 2), axis=-1)
    hits = np.zeros(framed.shape, dtype=np.int64)
    nearest = np.where(framed, MISS, 0.0)
    mark_first_hits(world.solids, studio.eye, points - studio.eye, nearest, hits)
    aimed_at = np.repeat(regions, _N_PROBES, axis=1)
    reached = framed & (nearest < MISS) & (np.take_along_axis(regions, hits, axis=1) // 2 == aimed_at // 2)
    weights = np.repeat(area, _N_PROBES, axis=1) * reached
    bins = (aimed_at + n_regions * np.arange(n_frames)[:, None]).ravel()

    def total(values: Floats) -> Floats:
        sums = np.bincount(bins, values.ravel(), n_frames * n_regions)
        return np.asarray(sums, dtype=np.float64).reshape(n_frames, n_regions)

    seen_m2, in_camera = total(weights), studio.to_camera(points)
    centres = np.stack([total(weights * in_camera[..., axis]) for axis in range(3)], axis=-1)
    return Sightings(tuple(ids), seen_m2, centres / np.maximum(seen_m2, 1e-12)[..., None], touching)


def boxes_of(world: World, sightings: Sightings) -> BoxTracks:
    """Boxes along the table's axes around the objects in view. A hand's box ends at the wrist."""
    centres, reaches = world.solids[..., CENTRE], reach(world.solids)
    counted = (world.solids[..., KIND] != ABSENT) & ~(world.appendage & np.isin(world.owners, world.hands))
    members = [(counted & (world.owners == owner))[..., None] for owner in sightings.ids]
    low = np.stack([np.min(centres - reaches, axis=1, where=of, initial=np.inf) for of in members], axis=1)
    high = np.stack([np.max(centres + reaches, axis=1, where=of, initial=-np.inf) for of in members], axis=1)
    frame, index = np.nonzero(sightings.visible)
    track = np.array(sightings.ids, dtype=np.int64)[index]
    return BoxTracks(frame.astype(np.int64), track, low[frame, index], high[frame, index], dict(world.names))
