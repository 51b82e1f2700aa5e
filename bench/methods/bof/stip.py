"""The STIP baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording
from bench.methods.bof.local import LocalFeatures
from bench.methods.bof.packing import Packing
from bench.methods.method import Features, Floats, Shown
from bench.vision import stip
from bench.vision.stip.settings import StipSettings

_FRAME_COLUMN, _HEADER_COLUMNS = 6, 9


@dataclass(kw_only=True)
class Stip(LocalFeatures):
    """Space-time interest points with HOG and HOF."""

    points: StipSettings = field(default_factory=StipSettings)

    def columns(self) -> Mapping[str, slice]:
        return stip.DESCRIPTOR_COLUMNS

    def detect(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        return stip.space_time_interest_points(frames, n_frames, self.points)

    def packing(self) -> Packing:
        return Packing(self.columns(), _FRAME_COLUMN, compact=self.compact)

    def why_no_rows(self, features: Features) -> str:
        return (
            "no motion changes sharply enough for an interest point (points.threshold), or its "
            f"{features.n_frames} frames are too short for one, which needs about 20 (points.patch_taus)"
        )

    def extraction_key(self) -> Mapping[str, Any]:
        return {"extractor": "stip", "compact": self.compact, **asdict(self.points)}

    def text_header(self, recording: Recording) -> str:
        return stip.text_header(recording.id)

    def format_rows(self, rows: Floats) -> str:
        """The original program's text."""
        return stip.format_rows(rows)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        assert shown.recording.colour is not None
        return stip.draw_points(shown.recording.colour(), self.table(shown.features)[:, :_HEADER_COLUMNS])
