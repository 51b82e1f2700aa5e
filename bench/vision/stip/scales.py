"""The detector's state on one level of the pyramid, which advances a block of frames at a time.

Smoothing in time is a product with a banded matrix. A block reads the past frames once for all its
frames, where a frame-by-frame filter would be bound by memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import aligned
from bench.vision.stip.descriptors import HOF_SIZE, HOG_SIZE, cell_edges, describe, flow_bins
from bench.vision.stip.harris import (
    Floats,
    gaussian,
    harris_response,
    local_maxima,
    outer_products,
    phase_taps,
    sample_gradients,
)
from bench.vision.stip.settings import StipSettings

BLOCK_FRAMES = 12
_SOBEL_GAIN = 8


@dataclass(frozen=True, eq=False)
class Points:
    """The points of one frame at one scale. `known_at` is the last frame that they depend on."""

    known_at: int
    frame: int
    spatial_variance: float
    temporal_variance: float
    positions: NDArray[np.int64]
    descriptors: Floats


class Scratch:
    """Working arrays that all scales use in turn. Fresh ones would cost more in page faults than in work."""

    def __init__(self) -> None:
        self._buffers: dict[str, Floats] = {}

    def array(self, name: str, *shape: int) -> Floats:
        size = int(np.prod(shape))
        if len(self._buffers.get(name, ())) < size:
            self._buffers[name] = aligned([size])
        return self._buffers[name][:size].reshape(shape)


class TemporalScale:
    """The filters of one tau, and how far their output lags behind their input."""

    def __init__(self, variance: float, settings: StipSettings) -> None:
        self.variance = variance
        smooth = np.pad(gaussian(variance), 1)
        derivative = np.sqrt(variance) * (np.roll(smooth, 1) - np.roll(smooth, -1)) / 2
        self.filters = np.array([smooth, smooth, derivative])
        self.integration = gaussian(2 * variance)
        self.edges = cell_edges(settings.patch_taus * np.sqrt(variance), 2)
        self.lag = len(smooth) // 2
        self.reach = max(len(self.integration) // 2, -int(self.edges[0]))


class Level:
    """All scales of one pyramid level of `shape` (height, width)."""

    def __init__(self, shape: tuple[int, ...], settings: StipSettings, scratch: Scratch) -> None:
        self._settings, self._scratch = settings, scratch
        self._height, self._width = shape
        self._last_pixel = np.array(shape)[:, None] - 1
        self._variances = sorted(set(settings.spatial_variances))
        self._taus = [TemporalScale(each, settings) for each in sorted(set(settings.temporal_variances))]
        self._margin = len(phase_taps(self._variances[-1])[0]) // 2
        half_height, half_width = (self._height + 1) // 2, (self._width + 1) // 2
        rows, columns = half_height + 2 * self._margin, -(-(half_width + 2 * self._margin) // 16) * 16
        self._slots = BLOCK_FRAMES + 2 * max(tau.lag + tau.reach for tau in self._taus) + 1
        # Like the original, the past starts out black.
        self._rings = aligned((len(self._variances), rows, 3, self._slots, columns))
        self._flow = np.zeros((self._slots, rows, columns), np.uint8)
        self._latest = np.zeros((2, rows, 3, columns), np.float32)
        self._responses = np.zeros(
            (len(self._variances), len(self._taus), 3, 2 * half_height, 2 * half_width), np.float32
        )
        self._n_frames = self._n_searched = 0

    def add(self, grey: Floats) -> None:
        """Take the next frame, from 0 to 255. At most `BLOCK_FRAMES` may come between two searches."""
        slot, scratch = self._n_frames % self._slots, self._scratch
        rimmed = scratch.array("rimmed", self._height + 2, self._width + 2)
        smooth = scratch.array("smooth", *rimmed.shape)
        cv2.copyMakeBorder(grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE, rimmed)
        earlier, later = self._latest[1 - self._n_frames % 2], self._latest[self._n_frames % 2]
        for index, variance in enumerate(self._variances):
            weights = gaussian(variance)
            cv2.sepFilter2D(rimmed, -1, weights, weights, smooth, borderType=cv2.BORDER_REPLICATE)
            sampled = scratch.array("sampled", *later.shape) if index else later
            sample_gradients(smooth, np.float32(_gain(variance) / _SOBEL_GAIN), self._margin, sampled)
            self._rings[index, :, :, slot] = sampled
        self._flow[slot] = flow_bins(earlier, later, _gain(self._variances[0]), self._settings.still_flow)
        self._n_frames += 1

    def search(self) -> Iterator[Points]:
        """The points that the frames added since the last search have settled."""
        for sigma_index in range(len(self._variances)):
            for tau_index, tau in enumerate(self._taus):
                delay = tau.lag + tau.reach
                frames = range(max(self._n_searched - delay, 0), self._n_frames - delay)
                if frames:
                    yield from self._search_scale(sigma_index, tau_index, frames)
        self._n_searched = self._n_frames

    def _search_scale(self, sigma_index: int, tau_index: int, frames: range) -> Iterator[Points]:
        """Compute the response in `frames`, and find the maxima of the frame before each."""
        settings, variance, tau = self._settings, self._variances[sigma_index], self._taus[tau_index]
        around = range(frames.start - 1 - tau.reach, frames.stop + tau.reach)
        gradients, tensors = self._tensors(self._rings[sigma_index], tau, frames, around)
        # The original pairs each smoothed frame with the newest flow, which is `lag` frames ahead of it.
        flow = self._flow[(np.array(around) + tau.lag) % self._slots]
        even, odd = phase_taps(variance)
        spare = self._margin - len(even) // 2
        edges = cell_edges(settings.patch_sigmas * np.sqrt(variance), 3)
        # Grey values stay in 0 to 255: in 0 to 1 the response of flat areas is denormal, which is slow.
        threshold = np.float32(settings.threshold * 255**6)
        for newest, tensor in zip(frames, tensors, strict=True):
            frame = newest - 1
            before, now, after = (
                self._responses[sigma_index, tau_index, (frame + i) % 3] for i in (-1, 0, 1)
            )
            harris_response(tensor, spare, even, odd, np.float32(settings.k), after)
            if frame + tau.edges[0] < 0:
                continue
            positions = local_maxima(
                before, now, after, threshold, settings.border, self._height, self._width
            )
            if not len(positions):
                continue
            descriptors = np.empty((len(positions), HOG_SIZE + HOF_SIZE), np.float32)
            times = tau.edges + frame - around.start
            patches = np.minimum(np.maximum(positions[:, :, None] + edges, 0), self._last_pixel)
            for (rows, columns), descriptor in zip(patches, descriptors, strict=True):
                describe(gradients, flow, self._margin, times, rows, columns, descriptor)
            yield Points(newest + tau.lag + tau.reach, frame, variance, tau.variance, positions, descriptors)

    def _tensors(
        self, ring: Floats, tau: TemporalScale, frames: range, around: range
    ) -> tuple[Floats, Floats]:
        """Gradients (rows, 3, around, columns), and tensors (frames, rows, 6, columns) integrated in time."""
        rows, _, _, columns = ring.shape
        filters = _band(tau.filters, np.array(around), self._slots)
        integration = _band(tau.integration, np.array(frames) - around.start, len(around))
        gradients = self._scratch.array("gradients", rows, 3, len(around), columns)
        products = self._scratch.array("products", 6, len(around), columns)
        tensors = self._scratch.array("tensors", len(frames), rows, 6, columns)
        for row, integrals in enumerate(tensors.transpose(1, 2, 0, 3)):
            np.matmul(filters, ring[row], out=gradients[row])
            outer_products(gradients[row].reshape(3, -1), products.reshape(6, -1))
            np.matmul(integration, products, out=integrals)
        return gradients, tensors


def _gain(variance: float) -> float:
    """The original halves an unnormalised Sobel response, so its spatial gradients are 4 sigma too large."""
    return 4 * float(np.sqrt(variance))


def _band(taps: NDArray[np.float64], centres: NDArray[np.int64], size: int) -> Floats:
    """(..., centres, size): `taps` (..., n) around each of `centres`, wrapping round as a ring does."""
    matrix = np.zeros((*taps.shape[:-1], len(centres), size), np.float32)
    places = centres[:, None] + np.arange(taps.shape[-1]) - taps.shape[-1] // 2
    matrix[..., np.arange(len(centres))[:, None], places % size] = taps[..., None, :]
    return matrix
