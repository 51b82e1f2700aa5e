"""The search of one tile at every pair of a spatial and a temporal scale. It depends on no other tile."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.core.jit import aligned
from bench.vision.stip.descriptors import HOF_SIZE, HOG_SIZE, cell_edges, describe, flow_bins
from bench.vision.stip.gradients import Floats, Integers, folded, gaussian, sample_gradients, sobel_taps
from bench.vision.stip.harris import (
    harris_response,
    integrate_in_time,
    local_maxima,
    phase_taps,
    smooth_in_time,
)
from bench.vision.stip.settings import StipSettings
from bench.vision.stip.tiles import Tile

_VECTOR = 16
"""Rows are a multiple of this many floats long, so that each begins on a cache line."""


@dataclass(frozen=True, eq=False)
class Points:
    """Points of one scale, which depend on `delay` later frames. `places` are t, y and x in their level."""

    level: int
    spatial_variance: float
    temporal_variance: float
    delay: int
    places: Integers
    descriptors: Floats


class _Scratch(threading.local):
    """Each thread's working arrays. Fresh ones would cost more in page faults than in work."""

    def __init__(self) -> None:
        self._buffers: dict[str, NDArray[Any]] = {}

    def array(self, name: str, *shape: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        if len(self._buffers.get(name, ())) < prod(shape):
            self._buffers[name] = aligned([prod(shape)], dtype)
        return self._buffers[name][: prod(shape)].reshape(shape)


class _SpatialScale:
    """The filters of one sigma. The response of a sample depends on `reach` samples on each side."""

    def __init__(self, variance: float, settings: StipSettings) -> None:
        self.variance = variance
        # The original halves an unnormalised Sobel response, so its spatial gradients are 4 sigma too large.
        self.gain = 4 * float(np.sqrt(variance))
        self.sobel = sobel_taps(variance, self.gain)
        self.integration = phase_taps(variance)
        self.edges = cell_edges(settings.patch_sigmas * np.sqrt(variance), 3)
        self.reach = len(self.integration[0]) // 2


class _TemporalScale:
    """The filters of one tau. A point needs `reach` smoothed frames on each side, and those `lag` frames."""

    def __init__(self, variance: float, settings: StipSettings) -> None:
        self.variance = variance
        smooth = np.pad(gaussian(variance), 1)
        self.smooth = folded(smooth)
        self.derivative = folded(np.sqrt(variance) * (np.roll(smooth, 1) - np.roll(smooth, -1)) / 2)
        self.integration = folded(gaussian(2 * variance))
        self.edges = cell_edges(settings.patch_taus * np.sqrt(variance), 2)
        self.lag = len(smooth) // 2
        self.reach = max(len(self.integration) - 1, -int(self.edges[0]))
        self.delay = self.lag + self.reach + 1


@dataclass(frozen=True, eq=False)
class _Volume:
    """A tile with its surroundings. The arrays begin at frame `start` and at the sample `corner`."""

    tile: Tile
    start: int
    corner: tuple[int, int]
    sampled: Floats
    flow: NDArray[np.uint8]


class Detector:
    """Searches tiles on any threads. It reads `history` frames before one and `halo` samples around it."""

    def __init__(self, settings: StipSettings) -> None:
        self._settings, self._scratch = settings, _Scratch()
        self._sigmas = [_SpatialScale(each, settings) for each in sorted(set(settings.spatial_variances))]
        self._taus = [_TemporalScale(each, settings) for each in sorted(set(settings.temporal_variances))]
        self.history = 2 * self._taus[-1].delay
        # A maximum is compared with one more sample, and the flow at a patch's edge is summed over one more.
        self._margin = self._sigmas[-1].reach + 1
        self.halo = max(self._margin, (1 - int(self._sigmas[-1].edges[0])) // 2 + 2)

    def search(self, tile: Tile) -> Iterator[Points]:
        """The points that the tile's new frames have settled."""
        volume, still = self._volume(tile), np.float32(self._settings.still_flow)
        for sigma in self._sigmas:
            self._sample(volume, sigma)
            if sigma is self._sigmas[0]:
                first = self.history - 2 * self._taus[-1].reach - 1
                flow_bins(volume.sampled, first, np.float32(sigma.gain), still, volume.flow)
            for tau in self._taus:
                yield from self._search_scale(volume, sigma, tau)

    def _volume(self, tile: Tile) -> _Volume:
        place = tile.place
        (top, bottom), (left, right) = (
            (
                max(own.start - self.halo, -self._margin),
                min(own.stop + self.halo, (size + 1) // 2 + self._margin),
            )
            for own, size in zip((place.rows, place.columns), tile.stacks[0].shape[1:], strict=True)
        )
        rows, columns = bottom - top, -((left - right) // _VECTOR) * _VECTOR
        frames = self.history + len(place.frames)
        sampled = self._scratch.array("sampled", rows, 3, frames, columns)
        flow = self._scratch.array("flow", rows, frames, columns, dtype=np.uint8)
        return _Volume(tile, place.frames.stop - frames, (top, left), sampled, flow)

    @staticmethod
    def _sample(volume: _Volume, sigma: _SpatialScale) -> None:
        time = volume.sampled.shape[2]
        for stack in reversed(volume.tile.stacks):
            frames = stack[max(len(stack) - time, 0) :]
            time -= len(frames)
            sample_gradients(frames, volume.corner, sigma.sobel, time, volume.sampled)
        # Like the original, the past starts out black.
        volume.sampled[:, :, :time] = 0

    def _search_scale(self, volume: _Volume, sigma: _SpatialScale, tau: _TemporalScale) -> Iterator[Points]:
        place, (n_rows, _, _, n_columns) = volume.tile.place, volume.sampled.shape
        frames = range(max(place.frames.start - tau.delay, -int(tau.edges[0])), place.frames.stop - tau.delay)
        if not frames:
            return
        around = range(frames.start - 1 - tau.reach, frames.stop + 1 + tau.reach)
        gradients = self._scratch.array("gradients", n_rows, 3, len(around), n_columns)
        smooth_in_time(
            volume.sampled, around.start - tau.lag - volume.start, tau.smooth, tau.derivative, gradients
        )
        places = self._maxima(volume, gradients, sigma, tau, frames)
        if not len(places):
            return
        last_pixel = np.array(volume.tile.stacks[0].shape[1:])[:, None] - 1
        patches = (places[:, 1:, None] + sigma.edges).clip(0, last_pixel) - 2 * np.array(volume.corner)[
            :, None
        ]
        descriptors = np.empty((len(places), HOG_SIZE + HOF_SIZE), np.float32)
        # The original pairs each smoothed frame with the newest flow, which is `lag` frames ahead of it.
        ahead = around.start + tau.lag - volume.start
        describe(
            gradients, volume.flow, ahead, places[:, :1] - around.start + tau.edges, patches, descriptors
        )
        yield Points(place.level, sigma.variance, tau.variance, tau.delay, places, descriptors)

    def _maxima(
        self, volume: _Volume, gradients: Floats, sigma: _SpatialScale, tau: _TemporalScale, frames: range
    ) -> Integers:
        """(n, 3) t, y and x of the tile's own points. The response goes one step further on every side."""
        settings, rows, columns = self._settings, volume.tile.place.rows, volume.tile.place.columns
        top, left = (
            own.start - 1 - sigma.reach - at for own, at in zip((rows, columns), volume.corner, strict=True)
        )
        n_frames, n_rows = len(frames) + 2, len(rows) + 2 + 2 * sigma.reach
        tensors = self._scratch.array("tensors", n_frames, n_rows, 6, gradients.shape[3])
        integrate_in_time(gradients[top:], tau.reach + 1 - len(tau.integration), tau.integration, tensors)
        responses = self._scratch.array("responses", n_frames, 2 * len(rows) + 4, 2 * len(columns) + 4)
        harris_response(tensors, left, *sigma.integration, np.float32(settings.k), responses)
        # Grey values stay in 0 to 255: in 0 to 1 the response of flat areas is denormal, which is slow.
        places = local_maxima(responses, np.float32(settings.threshold * 255**6))
        places += frames.start - 1, 2 * rows.start - 2, 2 * columns.start - 2
        size = np.array(volume.tile.stacks[0].shape[1:])
        least = np.maximum((2 * rows.start, 2 * columns.start), settings.border)
        stop = np.minimum((2 * rows.stop, 2 * columns.stop), size - settings.border)
        return places.compress(((places[:, 1:] >= least) & (places[:, 1:] < stop)).all(axis=1), axis=0)
