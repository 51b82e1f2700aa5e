"""The STIP baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording
from bench.methods.bof.bag import BagOfFeatures, RowsBetween, frame_pixels
from bench.methods.bof.vocabulary import Floats
from bench.methods.method import Shown
from bench.vision import stip
from bench.vision.stip import StipSettings

_POINTS_PER_PIXEL_AND_FRAME = 3e-4


@dataclass(kw_only=True)
class Stip(BagOfFeatures):
    """Space-time interest points with HOG and HOF."""

    points: StipSettings = field(default_factory=StipSettings)

    def columns(self) -> Mapping[str, slice]:
        return stip.DESCRIPTOR_COLUMNS

    def rows(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        return stip.space_time_interest_points(frames, n_frames, self.points)

    def rows_between(self, rows: Floats) -> RowsBetween:
        return stip.points_between(rows)

    def extraction_key(self) -> Mapping[str, Any]:
        return {"extractor": "stip", "version": stip.VERSION, **asdict(self.points)}

    def estimate_bytes(self, recording: Recording) -> int:
        return (
            int(_POINTS_PER_PIXEL_AND_FRAME * frame_pixels(recording) * recording.n_frames)
            * self.row_width
            * 4
        )

    def text_header(self, recording: Recording) -> str:
        return stip.text_header(recording.id)

    def format_rows(self, rows: Floats) -> str:
        """The original program's text."""
        return stip.format_rows(rows)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        assert shown.recording.colour is not None
        return stip.draw_points(shown.recording.colour(), shown.features.arrays["rows"])
