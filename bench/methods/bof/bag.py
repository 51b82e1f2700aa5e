"""Encoders that treat a span as a bag of local features, with a vocabulary for each descriptor."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.core.settings import Checked, PositiveInt
from bench.methods.bof.vocabulary import Fisher, Words, fit_fisher, fit_words
from bench.methods.encoder import Encoder, Rows, check_width, finite
from bench.methods.method import Arrays, Floats, Training
from bench.methods.windows.composed import ComposedMethod
from bench.methods.windows.spans import running_sums

Vocabulary = Words | Fisher


@dataclass
class Bag(Encoder, Checked):
    """
    words         the words or Gaussians of each descriptor's vocabulary
    pca_share     of a descriptor's dimensions, kept for Fisher vectors
    sample        the most training features that vocabularies are fitted on
    descriptors   the names of those to encode; all if empty
    """

    prefix: ClassVar[str] = ""
    vocabulary: ClassVar[type[Words | Fisher]]

    words: PositiveInt = 400
    pca_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    sample: PositiveInt = 100_000
    descriptors: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.words > self.sample:
            raise BenchError(f"words must be at most the sample of {self.sample}, not {self.words}")

    @abstractmethod
    def fit_vocabulary(self, descriptors: Floats, seed: int) -> Vocabulary:
        """The vocabulary of one descriptor, from a sample (n, d) of it."""

    def chosen(self, names: Sequence[str]) -> list[str]:
        """Those of an extractor's descriptors that are to be encoded."""
        if unknown := [name for name in self.descriptors if name not in names]:
            raise BenchError(f"there is no descriptor {unknown[0]!r}: choose from {', '.join(names)}")
        return [name for name in names if name in (self.descriptors or names)]

    def fit(self, training: Training, method: ComposedMethod) -> None:
        columns = method.rows(training.examples[0].features).columns
        sample = self._sample(training, method)
        self._vocabularies = {
            name: self.fit_vocabulary(finite(sample[:, columns[name]]), training.seed)
            for name in self.chosen(list(columns))
        }

    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterator[Floats]:
        parts, size = [], 0
        for name in self.chosen(list(rows.columns)):
            vocabulary = self._vocabularies[name]
            check_width(rows.columns[name], vocabulary.width)
            parts.append((vocabulary, rows.columns[name], slice(size, size + vocabulary.size)))
            size += vocabulary.size

        def sum_over(start: int, stop: int) -> Floats:
            sums = np.zeros(size, np.float32)
            values, weights = rows.weighted(start, stop)
            if len(values):
                for vocabulary, columns, part in parts:
                    vocabulary.add(values[:, columns], sums[part], weights)
            return sums

        for sums in running_sums(spans, sum_over):
            vector = np.empty(size, np.float32)
            for vocabulary, _, part in parts:
                vocabulary.normalise(sums[part], vector[part])
            yield vector

    def state(self) -> Arrays:
        return {
            f"{name}_{field.name}": getattr(vocabulary, field.name)
            for name, vocabulary in self._vocabularies.items()
            for field in fields(vocabulary)
        }

    def restore(self, state: Arrays) -> None:
        arrays = [field.name for field in fields(self.vocabulary)]
        names = dict.fromkeys(key.rpartition("_")[0] for key in state)
        self._vocabularies = {
            name: self.vocabulary(*(np.array(state[f"{name}_{array}"]) for array in arrays)) for name in names
        }

    def _sample(self, training: Training, method: ComposedMethod) -> Floats:
        """Rows drawn evenly from all training recordings, in memory of the sample's size."""
        # Each table is looked up when it is needed, so that only one is mapped into memory at a time.
        lengths = np.array([len(method.rows(example.features).values) for example in training.examples])
        ends = np.cumsum(lengths)
        random = np.random.default_rng(training.seed)
        drawn = np.sort(random.choice(ends[-1], min(self.sample, ends[-1]), replace=False))
        parts = zip(
            training.examples, np.split(drawn, np.searchsorted(drawn, ends[:-1])), ends - lengths, strict=True
        )
        return np.concatenate(
            [method.rows(each.features).values[part - first] for each, part, first in parts]
        )


class BagOfWords(Bag):
    """A histogram of k-means words for each descriptor."""

    vocabulary = Words

    def fit_vocabulary(self, descriptors: Floats, seed: int) -> Vocabulary:
        return fit_words(descriptors, self.words, seed)


class FisherVectors(Bag):
    """A Fisher vector for each descriptor."""

    vocabulary = Fisher

    def fit_vocabulary(self, descriptors: Floats, seed: int) -> Vocabulary:
        return fit_fisher(descriptors, self.words, self.pca_share, seed)
