"""Label maps without their markers for void and background, and with sharp edges."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import NO_ID
from bench.datasets.sensors.regions import VOID_IDS, Labels, Regions, without_background
from bench.datasets.sensors.tracks import TRUST, Source

_RIM_REACH = 0.01
"""The widest rim of void, as a share of the picture's diagonal. It is at least 5 pixels."""
_BLURRED_SHARE = 0.12
_FEWEST_RAMPS = 20
_FEWEST_SHADES = 16


def checked_masks(masks: Iterable[Labels], source: Source) -> Iterator[Labels]:
    """The label maps, with 0 for all that is no object."""
    markers, regions, edges = _Markers(source), Regions(source, n_axes=2), _Edges()
    for stored in masks:
        labels = markers.removed(stored.astype(np.int32, copy=False))
        starts, lengths, ids = _runs(labels)
        y, x = np.divmod(starts, labels.shape[1])
        edges.add(labels)
        if regions.add(ids, np.column_stack([x, y]), np.column_stack([x + lengths, y + 1]), lengths):
            if edges.blurred and not source.settings.trust_ids:
                raise BenchError(
                    f"{source.name} has blurred ids: the edges of objects hold the values between two ids. "
                    f"Resize label maps to the nearest neighbour, and never save them as JPEG. {TRUST}"
                )
            regions.judge()
        yield np.maximum(labels, 0)


def _runs(labels: Labels) -> tuple[NDArray[np.intp], NDArray[np.intp], Labels]:
    """The flat start, the length and the id of each run of one id along the rows."""
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    return starts, np.diff(starts, append=labels.size), labels[np.divmod(starts, labels.shape[1])]


class _Markers:
    """Tells markers from objects by their shape, and remembers what it has seen."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._stated = source.settings.background_ids
        self._void: set[int] | None = None
        self._objects: set[int] = set()

    def removed(self, stored: Labels) -> Labels:
        """The next frame, with NO_ID for void and for a background that is not 0."""
        if self._void is None:
            self._void = self._first_markers(stored)
        labels = without_background(stored, self._source)
        for marker in sorted({*VOID_IDS, *self._void} - self._objects):
            if (self._stated is None or marker in self._stated) and (marked := stored == marker).any():
                self._remove(marker, marked, labels, self._void)
        return labels

    def _first_markers(self, stored: Labels) -> set[int]:
        """Where no pixel is 0 or negative, the background is the id that covers most of the picture."""
        if self._stated is not None:
            return {*VOID_IDS}.intersection(self._stated)
        usual = int(np.median(stored))
        is_background = stored.min() > 0 and 1 / 2 < (stored == usual).mean() < 1
        return {VOID_IDS[-1], usual} if is_background else {VOID_IDS[-1]}

    def _remove(self, marker: int, marked: NDArray[np.bool_], labels: Labels, void: set[int]) -> None:
        """A rim hides the outline along its middle, so each object grows by half of the rim's width."""
        from scipy.ndimage import distance_transform_edt

        objects = (labels > 0) & ~marked
        near = np.zeros(1, bool)
        if objects.any() and marked.mean() < 1 / 2:
            distances, nearest = distance_transform_edt(~objects, return_indices=True)
            near = distances[marked] <= max(5, _RIM_REACH * math.hypot(*labels.shape))
            if near.mean() > 1 / 2 and marked[(distances > 0) & (distances <= 1)].mean() > 1 / 2:
                void.add(marker)
        if marker not in void and near.mean() < 0.9 and not marked.all():
            self._objects.add(marker)
            return
        labels[marked] = NO_ID
        if near.any() and marker in VOID_IDS:
            grown = marked & (distances < max(np.median(distances[marked][near]), 1.5))
            labels[grown] = labels[nearest[0][grown], nearest[1][grown]]


class _Edges:
    """Counts the edges between ids that are sharp, and those that pass through the ids between."""

    def __init__(self) -> None:
        self._ramps: Counter[tuple[int, bool]] = Counter()  # By the id passed through, and by direction.
        self._n_sharp = self._n_frames = self._n_speckled = 0

    def add(self, labels: Labels) -> None:
        thin_pixels = max(2, max(labels.shape) // 200)
        for lines in (labels[::3], labels[:, ::3].T):
            _, lengths, ids = _runs(np.maximum(lines, 0))
            steps, thin = np.diff(ids), lengths <= thin_pixels
            ramps = thin[1:-1] & (np.sign(steps[:-1]) * np.sign(steps[1:]) > 0)
            self._ramps.update(zip(ids[1:-1][ramps].tolist(), (steps[1:][ramps] > 0).tolist(), strict=True))
            self._n_sharp += int(((np.abs(steps) > 1) & ~thin[:-1] & ~thin[1:]).sum())
        n_solid = len(np.unique(ids[lengths > 4 * thin_pixels]))
        self._n_speckled += len(np.unique(ids)) > max(_FEWEST_SHADES, 5 * n_solid) and thin.mean() > 1 / 2
        self._n_frames += 1

    @property
    def blurred(self) -> bool:
        """An object that peeps out beside another makes ramps of one kind, so the commonest is left out."""
        n_ramps = self._ramps.total() - max(self._ramps.values(), default=0)
        ramped = n_ramps >= _FEWEST_RAMPS and n_ramps > _BLURRED_SHARE * (n_ramps + self._n_sharp)
        return ramped or self._n_speckled > self._n_frames / 2
