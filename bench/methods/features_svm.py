"""Precomputed per-frame features, such as those of the MS-TCN layout, for any head."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.methods.method import Arrays
from bench.methods.windows.composed import FrameMethod

_CHUNK_FRAMES = 4096


@dataclass(kw_only=True)
class FeaturesSvm(FrameMethod):
    """Takes the recording's `features` as they are. The presets `features-svm` and `tcn` are built on it."""

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("features",),)

    def extraction_key(self) -> Mapping[str, Any]:
        return {"extractor": "frame-features"}

    def estimate_bytes(self, recording: Recording) -> int:
        sources = recording.features.sources if recording.features else ()
        return sum(source.stat().st_size for source in sources)

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        if recording.features is None:
            raise BenchError(
                "to read other streams than `features`, subclass bench.FrameMethod and write extract"
            )
        values = recording.features()
        for first in range(0, max(len(values), 1), _CHUNK_FRAMES):
            chunk = np.ascontiguousarray(values[first : first + _CHUNK_FRAMES], dtype=np.float32)
            if not (finite := np.isfinite(chunk).all(axis=1)).all():
                raise BenchError(
                    f"{recording.id}: the features of frame {first + finite.argmin()} are not all finite: "
                    "replace the NaN or infinite values"
                )
            yield {"values": chunk}
