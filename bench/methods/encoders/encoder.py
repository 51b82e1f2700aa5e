"""The contract of an encoder."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Span
from bench.methods.loading.parts import LearnedPart
from bench.methods.method import Features, Training

if TYPE_CHECKING:
    from bench.methods.windows.composed import ComposedMethod

Floats = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Rows:
    """A recording's features as a table, with a row for each frame, track, interest point or group.

    Attributes
    ----------
    features : Features
        What the table was made from.
    values : (rows, width) array
        The whole table. It may be a read-only memory map.
    columns : dict of slice
        Where each descriptor lies in a row, from left to right and without gaps.
    between : callable
        Gives the rows that belong to the frames from a start to a stop.
    """

    features: Features
    values: Floats
    columns: Mapping[str, slice]
    between: Callable[[int, int], Floats]


class Encoder(LearnedPart):
    """Turns each span into one vector. A subclass is a dataclass, chosen with `--set encoding=file.py:Class`.

    Set `supervised` if `fit` looks at labels. The decoder is then calibrated with encoders fitted anew.
    """

    shipped: ClassVar[Mapping[str, str]] = {
        "mean": "bench.methods.encoders.mean:Mean",
        "words": "bench.methods.bof.bag:BagOfWords",
        "fisher": "bench.methods.bof.bag:FisherVectors",
        "max-n": "bench.methods.superpixel.encoder:MaxN",
    }
    supervised: ClassVar[bool] = False

    @abstractmethod
    def fit(self, training: Training, method: "ComposedMethod") -> None:
        """Learn from the training fold. `method.rows(example.features)` is a recording's table."""

    @abstractmethod
    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterable[Floats]:
        """One vector for each of `spans`, which are not empty and are ordered by stop, then start."""
