"""Encoders, which turn what was extracted in a span into one vector: their contract, and the simplest."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.methods.loading.parts import LearnedPart
from bench.methods.method import Arrays, Features, Floats, Training
from bench.methods.windows.spans import running_sums

if TYPE_CHECKING:
    from bench.methods.windows.composed import ComposedMethod
_SAMPLE_ROWS = 20_000


class Table(Protocol):
    """A 2D array, or something that gives one when it is indexed or passed to `np.asarray`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Rows:
    """A recording's features as a table, with a row for each frame, track, interest point or group.

    Attributes
    ----------
    features : Features
        What the table was made from.
    values : (rows, width) Table
        The whole table. It may be larger than memory, so index the rows that you need.
    columns : dict of slice
        Where each descriptor lies in a row, from left to right and without gaps.
    between : callable
        Gives the rows that belong to the frames from a start to a stop.
    weights_between : callable, optional
        If the table is a sample, gives how many rows each of those stands for.
    """

    features: Features
    values: Table
    columns: Mapping[str, slice]
    between: Callable[[int, int], Floats]
    weights_between: Callable[[int, int], Floats] | None = None

    def weighted(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """The rows (n, width) of these frames, and how many rows (n) each stands for."""
        values = self.between(start, stop)
        if self.weights_between is None:
            return values, np.ones(len(values), np.float32)
        return values, self.weights_between(start, stop)


class Encoder(LearnedPart):
    """Turns each span into one vector. A subclass is a dataclass, chosen with `--set encoding=file.py:Class`.

    Attributes
    ----------
    memorises : bool
        Whether the recordings that `fit` saw may be encoded unlike new ones, as with a codebook or with mined
        groups. The decoder is then calibrated with encoders that are fitted anew on each inner fold.
    """

    shipped: ClassVar[Mapping[str, str]] = {
        "mean": "bench.methods.encoder:Mean",
        "words": "bench.methods.bof.bag:BagOfWords",
        "fisher": "bench.methods.bof.bag:FisherVectors",
        "max-n": "bench.methods.superpixel.encoder:MaxN",
        "soft-max-n": "bench.methods.superpixel.enriched.encoder:SoftMaxN",
    }

    @property
    def memorises(self) -> bool:
        return True

    @abstractmethod
    def fit(self, training: Training, method: "ComposedMethod") -> None:
        """Learn from the training fold. `method.rows(example.features)` is a recording's table."""

    @abstractmethod
    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterable[Floats]:
        """One vector for each of `spans`, which are not empty and are ordered by stop, then start."""


@dataclass
class Mean(Encoder):
    """The mean of a span's rows, in units of each value's deviation in training; zero without rows."""

    @property
    def memorises(self) -> bool:
        return type(self).fit is not Mean.fit  # A subclass may learn more than the deviations.

    def fit(self, training: Training, method: "ComposedMethod") -> None:
        step = sum(len(method.rows(example.features).values) for example in training.examples) // _SAMPLE_ROWS
        tables = (method.rows(example.features) for example in training.examples)
        sample = np.concatenate([finite(rows.values[:: step + 1, _described(rows)]) for rows in tables])
        deviations = sample.std(axis=0, dtype=np.float64) if len(sample) else np.ones(sample.shape[1])
        self._deviations = np.where(deviations == 0, 1.0, deviations)

    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterator[Floats]:
        described = _described(rows)
        check_width(described, len(self._deviations))

        def sum_and_count(start: int, stop: int) -> NDArray[np.float64]:
            values, weights = rows.weighted(start, stop)
            sums = (values[:, described] * weights[:, None]).sum(axis=0, dtype=np.float64)
            return np.append(sums, weights.sum(dtype=np.float64))

        for sums in running_sums(spans, sum_and_count):
            yield (sums[:-1] / (max(sums[-1], 1) * self._deviations)).astype(np.float32)

    def state(self) -> Arrays:
        return {"deviations": self._deviations}

    def restore(self, state: Arrays) -> None:
        self._deviations = state["deviations"]


def finite(sample: Floats) -> Floats:
    """A copy without the rows that hold NaN or infinity. `Rows.between` reports those, with their frame."""
    return sample[np.isfinite(sample).all(axis=1)]


def check_width(columns: slice, trained: int) -> None:
    """Refuse `columns` of another number than in training, which numpy might broadcast in silence."""
    if (width := columns.stop - columns.start) != trained:
        raise BenchError(
            f"the model was trained on {trained} features a frame, but this recording has {width}: "
            "compute them as for training"
        )


def _described(rows: Rows) -> slice:
    """The columns that hold descriptors, and not a track's place or time."""
    columns = list(rows.columns.values())
    return slice(columns[0].start, columns[-1].stop)
