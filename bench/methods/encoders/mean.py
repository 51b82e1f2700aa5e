"""The simplest encoder: a span is the mean of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.methods.encoders.encoder import Encoder, Floats, Rows
from bench.methods.method import Arrays, Training
from bench.methods.windows.spans import running_sums

if TYPE_CHECKING:
    from bench.methods.windows.composed import ComposedMethod

_SAMPLE_ROWS = 20_000


@dataclass
class Mean(Encoder):
    """Each value is in units of its deviation in training. A span without rows is the zero vector."""

    def fit(self, training: Training, method: "ComposedMethod") -> None:
        step = sum(len(method.rows(example.features).values) for example in training.examples) // _SAMPLE_ROWS
        tables = (method.rows(example.features) for example in training.examples)
        sample = np.concatenate([rows.values[:: step + 1, _described(rows)].copy() for rows in tables])
        sample = sample[np.isfinite(sample).all(axis=1)]  # `between` reports such rows, with their frame.
        deviations = sample.std(axis=0, dtype=np.float64) if len(sample) else np.ones(sample.shape[1])
        self._deviations = np.where(deviations == 0, 1.0, deviations)

    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterator[Floats]:
        def sum_and_count(start: int, stop: int) -> NDArray[np.float64]:
            values = rows.between(start, stop)[:, _described(rows)]
            return np.append(values.sum(axis=0, dtype=np.float64), len(values))

        for sums in running_sums(spans, sum_and_count):
            if len(sums) - 1 != len(self._deviations):
                raise BenchError(
                    f"the model was trained on {len(self._deviations)} features a frame, but this recording "
                    f"has {len(sums) - 1}: compute them as for training"
                )
            yield (sums[:-1] / (max(sums[-1], 1) * self._deviations)).astype(np.float32)

    def state(self) -> Arrays:
        return {"deviations": self._deviations}

    def restore(self, state: Arrays) -> None:
        self._deviations = state["deviations"]


def _described(rows: Rows) -> slice:
    """The columns that hold descriptors, and not a track's place or time."""
    columns = list(rows.columns.values())
    return slice(columns[0].start, columns[-1].stop)
