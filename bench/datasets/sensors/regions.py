"""The regions that ids cover in label maps and clouds, and which of them are objects."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import NO_ID, OBJECT_ZERO, BoxTracks, LabelledCloud
from bench.datasets.sensors.tracks import TRUST, Source, check_identities, is_regular
from bench.io.tracks.clouds import is_placed

Labels = NDArray[np.int32]

FIRST_FRAMES = 6
"""A stream is first judged once so many frames have shown an object."""
VOID_IDS = (255, 65535, 0xE0E0C0)
"""The ids that tools give to pixels that nobody labelled. The last is the colour of DAVIS and Pascal VOC."""

_SPRAWL = 0.9
_SMALL_IDS = 4096
_SMALLEST_TABLE_M = 1.0
_FEWEST_POINTS = 20
_SAMPLED_POINTS = 20_000


class Regions:
    """Each id's bounding box and its share of the scene, gathered as the frames go by."""

    def __init__(self, source: Source, n_axes: int) -> None:
        self._source, self._n_axes = source, n_axes
        self._rows = array("d")
        self._n_frames = self._n_shown = 0

    def add(
        self, ids: Labels, low: NDArray[np.number], high: NDArray[np.number], weights: NDArray[np.number]
    ) -> bool:
        """Take the next frame's pieces, with their corners (n, axes). Say whether it is time to judge."""
        shown = bool((ids > 0).any())
        if len(ids) and (self._n_axes == 3 or ids.min() < ids.max()):  # A blank picture shows nothing.
            order = np.argsort(ids, kind="stable")
            found, starts = np.unique(ids[order], return_index=True)
            low, high = np.minimum.reduceat(low[order], starts), np.maximum.reduceat(high[order], starts)
            sizes, sides, scene = (
                np.add.reduceat(weights[order], starts),
                high - low,
                high.max(0) - low.min(0),
            )
            # A picture's sides count each for itself. A cloud has none, so only its longest counts.
            spread = sides / np.maximum(scene if self._n_axes == 2 else scene.max(), 1e-9)
            frame = np.full(len(found), self._n_frames)
            rows = np.column_stack([frame, found, sizes, sizes / sizes.sum(), spread.max(axis=1), low, high])
            self._rows.frombytes(rows[found != NO_ID].tobytes())
        self._n_frames += 1
        self._n_shown += shown
        return (shown and self._n_shown == FIRST_FRAMES) or self._n_frames == self._source.n_frames

    def judge(self) -> None:
        """Refuse a background that passes for an object or the reverse, and ids that are no tracks."""
        rows = np.array(self._rows).reshape(-1, 5 + 2 * self._n_axes)
        objects = rows[rows[:, 1] > 0]
        frame, track = objects[:, :2].T.astype(np.int64)
        low, high = np.hsplit(objects[:, 5:], 2)
        check_identities(BoxTracks(frame, track, low, high), self._source)
        if is_regular(steps := np.diff(np.unique(frame))) and not self._source.settings.trust_ids:
            raise BenchError(
                f"{self._source.name} has objects in only one of every {np.median(steps):.0f} frames. "
                f"Label the frames between them too, or keep only the labelled frames of each stream. {TRUST}"
            )
        large = rows[rows[:, 3] > 1 / 2, 1]
        for label in sorted({0, OBJECT_ZERO, *VOID_IDS, *large.astype(int).tolist()}):
            if len(own := rows[rows[:, 1] == label]):
                self._judge_id(label, own, others=track[track != label])

    def _judge_id(self, label: int, own: NDArray[np.float64], others: NDArray[np.int64]) -> None:
        alone = not len(others)
        size, share, spread = np.median(own[:, 2:5], axis=0)
        low, high = np.hsplit(own[:, 5:], 2)
        sprawls = spread > _SPRAWL and (self._n_axes == 2 or not alone)
        table_sized = self._n_axes == 2 or np.median((high - low).max(axis=1)) > _SMALLEST_TABLE_M
        void = label in VOID_IDS and not alone and (self._n_axes == 2 or share < 1 / 2)
        if label == OBJECT_ZERO and sprawls:
            fault = "id 0 spreads over the whole scene, like a background. Add it to background_ids."
        elif self._source.settings.background_ids is not None:
            return
        elif label == 0 and spread < 1 / 2 and size >= _FEWEST_POINTS:
            fault = (
                "id 0, which would be the background, is as compact as an object. List the ids that are no "
                "objects in dataset.toml: background_ids = [-1] if 0 is an object, or [0] if it is not."
            )
        elif label and sprawls and (void or (share > 1 / 2 and table_sized)):
            fault = (
                f"id {label} spreads over the whole scene, like a background, a table or a marker for void. "
                f"List the ids that are no objects in dataset.toml, such as background_ids = [0, {label}]. "
                "Leave out 0 if that is an object."
            )
        elif label == VOID_IDS[1] and not alone and others.max() < _SMALL_IDS:
            fault = (
                f"id {label} lies far above the others, like a marker for void. List the ids that are no "
                f"objects in dataset.toml: background_ids = [0, {label}], or [0] if it is an object."
            )
        else:
            return
        raise BenchError(f"{self._source.name}: {fault}")


def without_background(labels: Labels, source: Source) -> Labels:
    """The labels with NO_ID for negative and stated background ids. If 0 is not stated, it is an object."""
    if (stated := source.settings.background_ids) is None:
        return np.maximum(labels, NO_ID)
    objects = np.where(labels == 0, np.int32(OBJECT_ZERO), labels)
    return np.where((labels < 0) | np.isin(labels, stated), np.int32(NO_ID), objects)


def checked_clouds(clouds: Iterable[LabelledCloud], source: Source) -> Iterator[LabelledCloud]:
    """The clouds, with only the points that were measured, and with 0 for all that is no object."""
    regions = Regions(source, n_axes=3)
    for cloud in clouds:
        points_m, labels = cloud.points_m, without_background(cloud.labels.astype(np.int32), source)
        if not (placed := is_placed(points_m)).all():
            points_m, labels = points_m[placed], labels[placed]
        sample = np.flatnonzero(labels != NO_ID)
        sample = sample[:: 1 + len(sample) // _SAMPLED_POINTS]
        if regions.add(labels[sample], points_m[sample], points_m[sample], np.ones(len(sample))):
            regions.judge()
        yield LabelledCloud(points_m, np.maximum(labels, 0))
