"""SVMs on precomputed per-frame features, such as those of the MS-TCN layout."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.segment import Span
from bench.methods.method import Arrays, Features, Training
from bench.methods.windows import WindowMethod
from bench.methods.windows.spans import running_sums

_CHUNK_FRAMES = 4096
_SAMPLE_FRAMES = 20_000


@dataclass(kw_only=True)
class FeaturesSvm(WindowMethod):
    """A span is the mean of its frames' features, each in units of its deviation in training."""

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("features",),)

    def extraction_key(self) -> Mapping[str, Any]:
        return {"extractor": "frame-features", "version": 1}

    def estimate_bytes(self, recording: Recording) -> int:
        assert recording.features is not None
        return sum(source.stat().st_size for source in recording.features.sources)

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        assert recording.features is not None
        values = recording.features()
        for first in range(0, max(len(values), 1), _CHUNK_FRAMES):
            chunk = np.ascontiguousarray(values[first : first + _CHUNK_FRAMES], dtype=np.float32)
            if not (finite := np.isfinite(chunk).all(axis=1)).all():
                raise BenchError(
                    f"{recording.id}: the features of frame {first + finite.argmin()} are not all finite: "
                    "replace the NaN or infinite values"
                )
            yield {"values": chunk}

    def fit_encoder(self, training: Training) -> None:
        recordings = [example.features.arrays["values"] for example in training.examples]
        if len(widths := sorted({values.shape[1] for values in recordings})) > 1:
            raise BenchError(f"the recordings' features differ in size ({widths}): make them all alike")
        step = sum(map(len, recordings)) // _SAMPLE_FRAMES + 1
        deviations = np.concatenate([values[::step] for values in recordings]).std(axis=0, dtype=np.float64)
        self._deviations = np.where(deviations > 0, deviations, 1.0)

    def encode(self, features: Features, spans: Sequence[Span]) -> Iterator[NDArray[np.float32]]:
        values = np.asarray(features.arrays["values"])
        if values.shape[1] != len(self._deviations):
            raise BenchError(
                f"the model was trained on {len(self._deviations)} features a frame, but this recording has "
                f"{values.shape[1]}: compute them as for training"
            )
        sums = running_sums(spans, lambda start, stop: values[start:stop].sum(axis=0, dtype=np.float64))
        for span, total in zip(spans, sums, strict=True):
            yield (total / (span.length * self._deviations)).astype(np.float32)

    def encoder_state(self) -> Arrays:
        return {"deviations": self._deviations}

    def restore_encoder(self, state: Arrays) -> None:
        self._deviations = state["deviations"]
