"""The recogniser: groups, mined per class, pooled over windows and classified by SVMs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.core.recording import Recording, StreamName
from bench.core.segment import Span
from bench.methods.encoder import Encoder, Rows
from bench.methods.exhibits import Exhibit
from bench.methods.method import Arrays, Features, Floats, Question, Shown, Training
from bench.methods.superpixel.encoder import MaxN
from bench.methods.superpixel.extraction import extract_groups, frames_of, preview_groups
from bench.methods.superpixel.pooling import Timeline
from bench.methods.superpixel.similarity import Bins
from bench.methods.windows.composed import ComposedMethod
from bench.vision.groups.grouping import GroupSettings
from bench.vision.groups.histograms import BINS, HISTOGRAM_BINS, UNIT, PaperDescriber
from bench.vision.rgbd.flow import ArrivingFlow
from bench.vision.rgbd.frontend import FrontEndSettings, SuperpixelFrame

_PAPER_WINDOW_FRAMES, _PAPER_FPS = 155, 30
_BYTES_PER_FRAME = 2000


class _HistogramTable:
    """A timeline's descriptors as histograms that sum to 1. Only the rows that are indexed are converted."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self.shape = timeline, timeline.descriptors.shape

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, key: Any) -> Floats:
        return np.asarray(self._timeline.descriptors[key] / np.float32(UNIT))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)


@dataclass(kw_only=True)
class SuperpixelMining(ComposedMethod):
    """Superpixel groups, by default with the paper's mining, Max-N pooling and SVMs."""

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour", "depth"), ("colour",))
    bins: ClassVar[Bins] = HISTOGRAM_BINS

    encoding: Encoder = field(default_factory=MaxN)
    front_end: FrontEndSettings = field(default_factory=FrontEndSettings)
    groups: GroupSettings = field(default_factory=GroupSettings)

    def extraction_key(self) -> Mapping[str, Any]:
        settings = asdict(self.front_end) | asdict(self.groups)
        return {"extractor": "superpixel-groups", **settings}

    def estimate_bytes(self, recording: Recording) -> int:
        return recording.n_frames * _BYTES_PER_FRAME

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        return extract_groups(
            self._frames(recording), self.groups, PaperDescriber(self.groups.still_speed), BINS
        )

    def _frames(self, recording: Recording) -> Iterator[SuperpixelFrame]:
        return frames_of(recording, self.front_end, ArrivingFlow)

    def rows(self, features: Features) -> Rows:
        timeline = Timeline(features)
        values = _HistogramTable(timeline)
        stops = accumulate(self.bins.values())
        columns = {
            name: slice(stop - self.bins[name], stop) for name, stop in zip(self.bins, stops, strict=True)
        }
        return Rows(features, values, columns, lambda *span: values[timeline.rows_in(Span(*span))])

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        timeline, cause = Timeline(features), self.why_no_rows(features)  # `between` would read the groups.
        return ["" if len(timeline.rows_in(span)) else cause for span in spans]

    def why_no_rows(self, features: Features) -> str:
        return "nothing large enough for a group moves or stands on the work surface (groups.min_share)"

    def default_window(self, training: Training) -> int:
        """The paper's 155 frames at 30 a second, or as long a time at another rate."""
        fps = np.median([example.features.fps for example in training.examples])
        return int(_PAPER_WINDOW_FRAMES * fps / _PAPER_FPS) | 1

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:
        from bench.methods.superpixel.explanation import write_explanations

        if isinstance(self.encoding, MaxN):
            write_explanations(folder, self, self.encoding, train, test)

    def explain_spans(self, train: Sequence[Shown], questions: Sequence[Question]) -> list[list[Exhibit]]:
        from bench.methods.superpixel.exhibits import group_exhibits

        return group_exhibits(self, train, questions)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        return preview_groups(self._frames(shown.recording), shown.segments, self.groups)
