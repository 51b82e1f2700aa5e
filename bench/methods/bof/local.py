"""What the extractors of local space-time features share."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.segment import Span
from bench.methods.bof.bag import Bag, BagOfWords
from bench.methods.bof.packing import BLOCK_FRAMES, Packing
from bench.methods.bof.table import PackedTable
from bench.methods.encoder import Encoder, Rows
from bench.methods.method import Arrays, Features, Floats
from bench.methods.windows.composed import ComposedMethod

_ESTIMATE_FROM_FRAMES = 20_000
"""Fewer frames take at most 1 GB if they are compact, and a sample would be a good part of the work."""
_SAMPLED_RECORDINGS, _SAMPLED_STRETCHES = 4, 3
_SAMPLED_UP_TO_FRAME = 1800
"""A frame is reached only by decoding those before it."""


@dataclass(kw_only=True)
class LocalFeatures(ComposedMethod):
    """The cache holds an extractor's rows, so every encoder and head shares one extraction.

    Parameters
    ----------
    compact : bool
        Whether encoders get a weighted sample of the rows, with values of four bits. If not, they get all
        the rows as they are, which take over ten times the disk.
    """

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour",),)
    former_defaults: ClassVar[Mapping[str, object]] = {"compact": False}

    encoding: Encoder = field(default_factory=BagOfWords)
    compact: bool = True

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

    @abstractmethod
    def packing(self) -> Packing:
        """How the cache keeps the rows."""

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        assert recording.colour is not None
        yield {"rows": np.empty((0, self.packing().width), np.float32)}  # A static clip has this shape too.
        for chunk in self.detect(recording.colour(), recording.n_frames):
            yield {"rows": chunk}

    def for_cache(self, chunks: Iterator[Arrays]) -> Iterator[Arrays]:
        others: list[Arrays] = []  # What a subclass extracts beside the rows.

        def rows() -> Iterator[Floats]:
            for chunk in chunks:
                if rest := {name: array for name, array in chunk.items() if name != "rows"}:
                    others.append(rest)
                if "rows" in chunk:
                    yield chunk["rows"]

        yield from self.packing().chunks(rows())
        yield from others

    def rows(self, features: Features) -> Rows:
        table = self.table(features)
        return Rows(features, table, self.columns(), table.between, table.weights_between)

    def table(self, features: Features) -> PackedTable:
        """The rows that the method works with, also if `features` are as `extract` gave them."""
        packing, is_packed = self.packing(), "runs" in features.arrays
        arrays = features.arrays if is_packed else _joined(packing.chunks([features.arrays["rows"]]))
        return PackedTable(packing, arrays)

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        table, cause = self.table(features), self.why_no_rows(features)
        return ["" if table.count_between(*span) else cause for span in spans]

    def estimate_total_bytes(self, recordings: Sequence[Recording]) -> int:
        n_frames = sum(recording.n_frames for recording in recordings)
        if n_frames < _ESTIMATE_FROM_FRAMES:
            return 0
        middles = (np.arange(_SAMPLED_RECORDINGS) + 0.5) * n_frames / _SAMPLED_RECORDINGS
        chosen = np.searchsorted(np.cumsum([recording.n_frames for recording in recordings]), middles)
        sampled = [recordings[index] for index in np.unique(chosen)]
        return int(n_frames * np.mean([self.estimate_bytes(each) / each.n_frames for each in sampled]))

    def estimate_bytes(self, recording: Recording) -> int:
        """From the features of a few short stretches, of which the ends are left out."""
        assert recording.colour is not None
        packing = self.packing()
        margin = BLOCK_FRAMES * (2 * packing.frame_offset // BLOCK_FRAMES + 1)
        length, reach = 2 * margin + BLOCK_FRAMES, min(recording.n_frames, _SAMPLED_UP_TO_FRAME)
        n_stretches = min(max(reach // length, 1), _SAMPLED_STRETCHES)
        gap = max(reach // n_stretches - length, 0)
        counted = Span(margin, margin + BLOCK_FRAMES) if reach >= length else Span(0, reach)
        frames, n_bytes = recording.colour(), 0
        with suppress(BenchError):  # The extraction reports it, with all other recordings that fail.
            for _ in range(n_stretches):
                arrays = _joined(packing.chunks(self.detect(islice(frames, gap, gap + length), length)))
                kept = arrays[packing.array_name]
                n_bytes += PackedTable(packing, arrays).count_between(*counted) * kept[:1].nbytes
        return n_bytes * recording.n_frames // max(n_stretches * counted.length, 1)


def _joined(chunks: Iterator[Arrays]) -> Arrays:
    listed = list(chunks)
    return {name: np.concatenate([chunk[name] for chunk in listed]) for name in listed[0]}
