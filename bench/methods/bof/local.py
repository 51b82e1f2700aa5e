"""What the extractors of local space-time features share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording, StreamName
from bench.methods.bof.bag import Bag, BagOfWords
from bench.methods.encoder import Encoder
from bench.methods.method import Arrays, Floats
from bench.methods.windows.composed import ComposedMethod


@dataclass(kw_only=True)
class LocalFeatures(ComposedMethod):
    """The cache holds the raw rows of an extractor, so every encoder and head shares one extraction."""

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour",),)

    encoding: Encoder = field(default_factory=BagOfWords)

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.encoding, Bag):
            self.encoding.chosen(list(self.columns()))  # Refuses a wrong name before anything is extracted.

    @abstractmethod
    def columns(self) -> Mapping[str, slice]:
        """Where each descriptor lies in a row. The last one ends it."""

    @abstractmethod
    def detect(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        """The extractor's rows, in chunks."""

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        assert recording.colour is not None
        yield {"rows": np.empty((0, self.row_width), np.float32)}  # A static clip has this shape too.
        for chunk in self.detect(recording.colour(), recording.n_frames):
            yield {"rows": chunk}

    @property
    def row_width(self) -> int:
        return int(max(columns.stop for columns in self.columns().values()))

    def bytes_for(self, recording: Recording, rows_per_pixel_and_frame: float) -> int:
        """The size of the recording's features at this density."""
        assert recording.colour is not None
        pixels = next((frame.shape[0] * frame.shape[1] for frame in recording.colour()), 0)
        return int(rows_per_pixel_and_frame * pixels * recording.n_frames) * self.row_width * 4
