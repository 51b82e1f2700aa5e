"""The one description that every level reads: where each thing is, and what it touches, step by step.

Time is in steps of a tenth of a second. Lengths are in units of the hands' range: see `reading.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from bench.core.intervals import Intervals
from bench.core.scene import Pair, pair

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Things = Indices | int
"""The index of one path, or of a path for each step."""

STEPS_PER_S = 10
NOBODY = -1
"""The thing in a role that nothing fills. It is never seen, and its positions are NaN."""

_REST_STEPS = 10
_FLATNESS = 0.1
"""In units: how far off their plane the centres of resting objects are taken to lie at least."""


@dataclass(frozen=True, eq=False)
class Path:
    """One hand or object, from step `start` on.

    Attributes
    ----------
    name : What predictions call it.
    centres : (steps, 3), interpolated where it is out of sight. NaN if the stream has no positions.
    sizes : (steps, 3), the sides of its box. NaN if the stream has no boxes.
    seen : (steps,), whether the tracker saw it.
    """

    name: str
    start: int
    centres: Floats
    sizes: Floats
    seen: Flags

    @property
    def steps(self) -> Indices:
        return np.arange(self.start, self.start + len(self.seen))


@dataclass(frozen=True, eq=False)
class Layout:
    """`n_steps` steps of a recording. The first `n_hands` paths are hands, and `contacts` are in steps."""

    paths: Sequence[Path]
    n_hands: int
    n_steps: int
    contacts: Mapping[Pair, Intervals]

    @property
    def steps(self) -> Indices:
        return np.arange(self.n_steps)

    @property
    def objects(self) -> range:
        return range(self.n_hands, len(self.paths))

    @property
    def has_positions(self) -> bool:
        return bool(np.isfinite(self._centres).any())

    def centres(self, things: Things, steps: Indices) -> Floats:
        """Where `things` are at `steps`, as (steps, 3). Outside its life, a thing rests at its path's end."""
        return self._centres.take(self._rows(things, steps), axis=0)

    def sizes(self, things: Things, steps: Indices) -> Floats:
        """The sides of their boxes, as (steps, 3)."""
        return self._sizes.take(self._rows(things, steps), axis=0)

    def seen(self, thing: int) -> Flags:
        """Whether `thing` is seen, at every step."""
        seen = np.zeros(self.n_steps, bool)
        if thing != NOBODY:
            seen[self.paths[thing].steps] = self.paths[thing].seen
        return seen

    def touching(self, first: int, second: int, steps: Indices) -> Flags:
        """Whether two things touch at `steps`."""
        edges = self._edges.get(pair(first, second), ())
        return np.asarray(np.searchsorted(edges, steps, side="right") % 2, bool)

    def smoothed(self, deviation_steps: float) -> Self:
        """The layout with a Gaussian filter over each path's centres."""
        paths = [
            replace(path, centres=gaussian_filter1d(path.centres, deviation_steps, axis=0, mode="nearest"))
            for path in self.paths
        ]
        return replace(self, paths=paths)

    @cached_property
    def up(self) -> Floats:
        """The unit vector that points away from the table, or NaN if the scene does not show one.

        Objects rest in about one plane, and what moves does so above it. So this is the direction that
        best tells the places of movement from those of rest, as in Fisher's discriminant.
        """
        paths = [path for path in self.paths if np.isfinite(path.centres).all()]
        objects = [path for path in self.paths[self.n_hands :] if np.isfinite(path.centres).all()]
        if not objects or not np.nanmax(np.abs(self._centres[:, 2])):
            return np.full(3, np.nan)
        ends = (slice(_REST_STEPS), slice(-_REST_STEPS, None))
        rests = np.array([np.median(path.centres[end], axis=0) for path in objects for end in ends])
        weights = np.repeat([path.seen.sum() + 1 for path in objects], len(ends))
        scatter = np.cov(rests.T, aweights=weights, ddof=0) + _FLATNESS**2 * np.eye(3)
        middle = np.average(rests, axis=0, weights=weights)
        lift = sum(length(np.diff(path.centres, axis=0)) @ (path.centres[1:] - middle) for path in paths)
        direction = np.asarray(np.linalg.solve(scatter, lift), float)
        return np.asarray(direction / (length(direction) or np.nan))

    def _rows(self, things: Things, steps: Indices) -> Indices:
        offsets, starts, lasts = self._index[:, things]
        rows: Indices = offsets + np.minimum(np.maximum(steps - starts, 0), lasts)  # np.clip is slower.
        return rows

    @cached_property
    def _edges(self) -> dict[Pair, Indices]:
        return {key: np.ravel(times) for key, times in self.contacts.items()}

    @cached_property
    def _index(self) -> Indices:
        """For each path and for `NOBODY`: its first row in the stacked arrays, its start, its last step."""
        lengths = np.array([*(len(path.seen) for path in self.paths), 1])
        return np.array(
            [np.cumsum(lengths) - lengths, [*(path.start for path in self.paths), 0], lengths - 1]
        )

    @cached_property
    def _centres(self) -> Floats:
        return np.concatenate([*(path.centres for path in self.paths), np.full((1, 3), np.nan)])

    @cached_property
    def _sizes(self) -> Floats:
        return np.concatenate([*(path.sizes for path in self.paths), np.full((1, 3), np.nan)])


def dot(first: Floats, second: Floats) -> Floats:
    """Scalar products along the last axis."""
    products: Floats = np.einsum("...i,...i", first, second)
    return products


def length(vectors: Floats) -> Floats:
    """Euclidean lengths along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def interpolated(wanted: Floats | Indices, known: Floats | Indices, rows: Floats) -> Floats:
    """`rows`, which hold at the times `known`, at the times `wanted`."""
    return np.column_stack([np.interp(wanted, known, column) for column in rows.T])
