"""Max-N pooling of soft assignments, around the middle, the start and the end of a span."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Span
from bench.methods.method import Features
from bench.methods.superpixel.pooling import Matches, Timeline, Vocabulary
from bench.methods.superpixel.similarity import Bins
from bench.vision.groups.enriched import HISTOGRAM_BINS
from bench.vision.groups.histograms import UNIT


def soft_assignments(similarities: NDArray[np.floating], sharpness: float) -> NDArray[np.floating]:
    """Share each group out among the mined ones: the softmax of its standardised row of `similarities`.

    In a new scene all similarities fall, but a group's order of preference holds.
    """
    deviations = np.maximum(similarities.std(axis=1, keepdims=True), 1e-6)
    odds = np.exp(sharpness * (similarities - similarities.max(axis=1, keepdims=True)) / deviations)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class SoftVocabulary(Vocabulary):
    """`window_frames` is the length of the windows that are pooled, or 0 if whole actions are."""

    bins: ClassVar[Bins] = HISTOGRAM_BINS

    sharpness: float
    window_frames: int

    def pooled(self, features: Features, spans: Iterable[Span]) -> Iterator[NDArray[np.float32]]:
        """For each span, (3, mined) flattened and of length 1, or 0 without groups.

        Each value is the root of the sum of a mined group's N highest assignments. A group counts fully at
        the span's middle, start or end, and less the further it is from there, down to nothing at half the
        span's length. So the vector changes smoothly as a window slides. An action is not looked beyond.
        """
        timeline = Timeline(features)
        matches = Matches(timeline, len(self.mined.classes), self._assignments)
        for span in spans:
            start, stop = self._uncut(span, features.n_frames)
            reach = max((stop - start) / 2, 1)
            seen = Span(0, features.n_frames) if self.window_frames else span
            parts = []
            for centre in ((start + stop - 1) / 2, start - 0.5, stop - 0.5):
                near = Span(max(ceil(centre - reach), seen.start), min(ceil(centre + reach), seen.stop))
                low, high = timeline.places(near)
                weights = 1 - np.abs(timeline.middles[low:high] - centre) / reach
                parts.append(matches.highest(low, weights.astype(np.float32), self.top_n).sum(axis=0))
            sums = np.concatenate(parts)
            yield np.sqrt(sums / (sums.sum() or 1))

    def best_matches(self, descriptors: NDArray[np.uint16], chosen: NDArray[np.intp]) -> NDArray[np.intp]:
        """Not the most similar group, which may prefer another mined one and then adds nothing here."""
        return np.asarray(self._assignments(descriptors)[:, chosen].argmax(axis=0))

    def _uncut(self, span: Span, n_frames: int) -> tuple[int, int]:
        """A window as it was before an end of the recording cut it off, so that its middle is its frame."""
        missing = max(self.window_frames - span.length, 0)
        at_start, at_end = span.start == 0, span.stop == n_frames
        each = missing // max(at_start + at_end, 1)
        return span.start - (each if at_start else 0), span.stop + (each if at_end else 0)

    def _assignments(self, descriptors: NDArray[np.uint16]) -> NDArray[np.uint16]:
        similarities = self._gallery.similarity(self._weighted(descriptors)) * np.float32(1 / UNIT)
        capped = np.minimum(similarities, self.mined.ceiling)
        return (soft_assignments(capped, self.sharpness) * UNIT).astype(np.uint16)
