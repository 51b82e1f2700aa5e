"""Spans as bags of local features, with a vocabulary for each kind of descriptor."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.segment import Span
from bench.methods.bof.fisher import Fisher, fit_fisher
from bench.methods.bof.vocabulary import Floats, Vocabulary
from bench.methods.bof.words import Words, fit_words
from bench.methods.method import Arrays, Features, Training
from bench.methods.windows import WindowMethod
from bench.methods.windows.spans import running_sums

RowsBetween = Callable[[int, int], Floats]


@dataclass(kw_only=True)
class BagOfFeatures(WindowMethod):
    """Features are the raw rows of an extractor, so every encoding and SVM shares one extraction.

    encoding      k-means `words`, or `fisher` vectors
    words         the words or Gaussians of each descriptor's vocabulary
    pca_share     of a descriptor's dimensions, kept for Fisher vectors
    sample        the most training features that vocabularies are fitted on
    descriptors   the names of those to encode; all if empty
    """

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour",),)

    encoding: Literal["words", "fisher"] = "words"
    words: int = 400
    pca_share: float = 0.5
    sample: int = 100_000
    descriptors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.words <= self.sample:
            raise BenchError(f"words must be from 1 to the sample of {self.sample}, not {self.words}")
        if not 0 < self.pca_share <= 1:
            raise BenchError(f"pca_share must be above 0 and at most 1, not {self.pca_share}")
        if unknown := [name for name in self.descriptors if name not in self.columns()]:
            raise BenchError(
                f"there is no descriptor {unknown[0]!r}: choose from {', '.join(self.columns())}"
            )

    @abstractmethod
    def columns(self) -> Mapping[str, slice]:
        """Where each descriptor lies in a row. The last one ends it."""

    @abstractmethod
    def rows(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        """The extractor's output, in chunks."""

    @abstractmethod
    def rows_between(self, rows: Floats) -> RowsBetween:
        """A function from a start and a stop to the rows of the features centred on those frames."""

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        assert recording.colour is not None
        yield {"rows": np.empty((0, self.row_width), np.float32)}  # A static clip has this shape too.
        for chunk in self.rows(recording.colour(), recording.n_frames):
            yield {"rows": chunk}

    @property
    def row_width(self) -> int:
        return int(max(columns.stop for columns in self.columns().values()))

    def fit_encoder(self, training: Training) -> None:
        sample = self._sample(training)
        self._vocabularies: dict[str, Vocabulary] = {}
        for name, columns in self._encoded().items():
            descriptors = np.ascontiguousarray(sample[:, columns])
            self._vocabularies[name] = (
                fit_words(descriptors, self.words, training.seed)
                if self.encoding == "words"
                else fit_fisher(descriptors, self.words, self.pca_share, training.seed)
            )

    def encode(self, features: Features, spans: Sequence[Span]) -> Iterator[Floats]:
        rows_between = self.rows_between(np.asarray(features.arrays["rows"]))
        parts, size = [], 0
        for name, columns in self._encoded().items():
            vocabulary = self._vocabularies[name]
            parts.append((vocabulary, columns, slice(size, size + vocabulary.size)))
            size += vocabulary.size

        def sum_over(start: int, stop: int) -> Floats:
            sums = np.zeros(size, np.float32)
            if len(rows := rows_between(start, stop)):
                for vocabulary, columns, part in parts:
                    vocabulary.add(rows[:, columns], sums[part])
            return sums

        for sums in running_sums(spans, sum_over):
            vector = np.empty(size, np.float32)
            for vocabulary, _, part in parts:
                vocabulary.normalise(sums[part], vector[part])
            yield vector

    def encoder_state(self) -> Arrays:
        states = (vocabulary.state(name) for name, vocabulary in self._vocabularies.items())
        return {key: array for state in states for key, array in state.items()}

    def restore_encoder(self, state: Arrays) -> None:
        kind = Words if self.encoding == "words" else Fisher
        self._vocabularies = {name: kind.restored(state, name) for name in self._encoded()}

    def _encoded(self) -> dict[str, slice]:
        wanted = self.descriptors or self.columns()
        return {name: columns for name, columns in self.columns().items() if name in wanted}

    def _sample(self, training: Training) -> Floats:
        """Rows drawn evenly from all training recordings, in memory of the sample's size."""
        # Each table is looked up when it is needed, so that only one is mapped into memory at a time.
        lengths = np.array([len(example.features.arrays["rows"]) for example in training.examples])
        ends = np.cumsum(lengths)
        random = np.random.default_rng(training.seed)
        drawn = np.sort(random.choice(ends[-1], min(self.sample, ends[-1]), replace=False))
        parts = zip(
            training.examples, np.split(drawn, np.searchsorted(drawn, ends[:-1])), ends - lengths, strict=True
        )
        return np.concatenate(
            [example.features.arrays["rows"][part - first] for example, part, first in parts]
        )


def frame_pixels(recording: Recording) -> int:
    """The number of pixels in the recording's first frame."""
    assert recording.colour is not None
    return next((frame.shape[0] * frame.shape[1] for frame in recording.colour()), 0)
