"""Contact graphs from the most refined stream that a recording has."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.scene import SceneGraph
from bench.methods.method import Arrays, Method
from bench.methods.sec.tracks import encode
from bench.vision.box_contacts import BoxContact, graphs_from_boxes

VERSION = 1
"""Raised whenever the same stream and settings give other graphs."""

Source = Literal["auto", "graphs", "boxes"]
_STREAMS: dict[Source, tuple[tuple[StreamName, ...], ...]] = {
    "graphs": (("graphs",),),
    "boxes": (("boxes",),),
}


@dataclass
class ReadsContacts(Method):
    """A method whose features are a recording's contact graphs. `source` forces one kind of stream."""

    source: Source = "auto"
    boxes: BoxContact = field(default_factory=BoxContact)

    needs = tuple(streams for choices in _STREAMS.values() for streams in choices)

    def streams(self, available: Collection[StreamName]) -> tuple[StreamName, ...]:
        if self.source == "auto":
            return super().streams(available)
        for wanted in _STREAMS[self.source]:
            if set(wanted) <= set(available):
                return wanted
        raise BenchError(
            f"source={self.source} is set, but there is only: {', '.join(available) or 'labels'}"
        )

    @property
    def reads_positions(self) -> bool:
        return False

    def extraction_key(self) -> dict[str, Any]:
        return {
            "extractor": "contacts",
            "version": VERSION,
            "positions": self.reads_positions,
            "boxes": asdict(self.boxes),
        }

    def extract(self, recording: Recording) -> Arrays:
        return encode(self.graphs(recording), recording.n_frames, self.reads_positions)

    def graphs(self, recording: Recording) -> Iterator[SceneGraph]:
        chosen = self.streams(recording.streams)
        if "graphs" in chosen and recording.graphs:
            return recording.graphs()
        assert recording.boxes
        return graphs_from_boxes(recording.boxes(), recording.n_frames, recording.fps, self.boxes)
