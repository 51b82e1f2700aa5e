"""The recogniser: the paper's, on groups that are described with their surroundings."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

from bench.core.recording import Recording
from bench.methods.encoder import Encoder
from bench.methods.method import Arrays, Features, Training
from bench.methods.superpixel.enriched.encoder import SoftMaxN
from bench.methods.superpixel.extraction import extract_groups, frames_of
from bench.methods.superpixel.method import SuperpixelMining
from bench.methods.superpixel.similarity import Bins
from bench.methods.windows import WindowMethod
from bench.vision.groups.enriched import HISTOGRAM_BINS, CellSettings, EnrichedDescriber
from bench.vision.groups.flow import ArrivingFarneback
from bench.vision.groups.grouping import GroupSettings
from bench.vision.rgbd.frontend import FrontEndSettings, SuperpixelFrame

_BYTES_PER_FRAME = 12_000


@dataclass(kw_only=True)
class EnrichedSuperpixelMining(SuperpixelMining):
    """Small superpixel groups with motion boundaries, a layout in space and time, height and neighbours."""

    bins: ClassVar[Bins] = HISTOGRAM_BINS

    encoding: Encoder = field(default_factory=SoftMaxN)
    front_end: FrontEndSettings = field(
        default_factory=lambda: FrontEndSettings(superpixels=432, max_pixels=160 * 120)
    )
    groups: GroupSettings = field(default_factory=lambda: GroupSettings(max_share=0.015, min_share=0.001))
    cells: CellSettings = field(default_factory=CellSettings)

    def extraction_key(self) -> Mapping[str, Any]:
        return {**super().extraction_key(), **asdict(self.cells), "extractor": "enriched-superpixel-groups"}

    def estimate_bytes(self, recording: Recording) -> int:
        return recording.n_frames * _BYTES_PER_FRAME

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        describer = EnrichedDescriber(self.cells, self.groups.max_frames)
        return extract_groups(self._frames(recording), self.groups, describer, sum(self.bins.values()))

    def _frames(self, recording: Recording) -> Iterator[SuperpixelFrame]:
        return frames_of(recording, self.front_end, ArrivingFarneback)

    def why_no_rows(self, features: Features) -> str:
        return "too little moves (groups.min_share, cells.least_moving)"

    def default_window(self, training: Training) -> int:
        """It follows the training actions, as with the other window methods."""
        return WindowMethod.default_window(self, training)
