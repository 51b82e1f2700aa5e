"""Methods that only extract, and leave the rest to an encoder and a head that are chosen by name."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.methods.encoder import Encoder, Mean, Rows
from bench.methods.method import Arrays, Features, Floats, Training
from bench.methods.windows import WindowMethod


@dataclass(kw_only=True)
class ComposedMethod(WindowMethod):
    """An extractor, with any encoder as `encoding`. A subclass writes `extract` and `rows`."""

    encoding: Encoder = field(default_factory=Mean)

    @abstractmethod
    def rows(self, features: Features) -> Rows:
        """What `extract` gave, as the table that encoders read."""

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        between, cause = self.rows(features).between, self.why_no_rows(features)
        return ["" if len(between(*span)) else cause for span in spans]

    def why_no_rows(self, features: Features) -> str:
        """What a user is told of a span without rows."""
        return "the extractor finds nothing"

    @property
    def encoder_memorises(self) -> bool:
        return self.encoding.memorises

    def fit_encoder(self, training: Training) -> None:
        widths = {self.rows(example.features).values.shape[1] for example in training.examples}
        if len(widths) > 1:
            raise BenchError(f"the recordings' features differ in size ({sorted(widths)}): make them alike")
        self.encoding.fit(training, self)

    def encode(self, features: Features, spans: Sequence[Span]) -> Iterable[Floats]:
        return self.encoding.encode(self.rows(features), spans)

    def encoder_state(self) -> Arrays:
        return self.encoding.state()

    def restore_encoder(self, state: Arrays) -> None:
        self.encoding.restore(state)


@dataclass(kw_only=True)
class FrameMethod(ComposedMethod):
    """A method on per-frame features. A subclass writes `extract`, and names its streams in `needs`.

    `extract` gives one or more arrays of numbers under any names, each with one row for each frame.
    By default a span is the mean of its frames, and linear SVMs classify it.

    Examples
    --------
    >>> class Brightness(FrameMethod):
    ...     needs = (("colour",),)
    ...
    ...     def extract(self, recording):
    ...         return {"brightness": np.array([rgb.mean() for rgb in recording.colour()])}
    >>> Brightness().tasks
    ('classify', 'segment')
    """

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        return [""] * len(spans)  # Every frame has its row.

    def rows(self, features: Features) -> Rows:
        tables = {name: _by_frame(name, features) for name in sorted(features.arrays)}
        if not tables:
            raise BenchError('extract gave no array. Give one row for each frame, as in {"values": array}.')
        columns, width = {}, 0
        for name, table in tables.items():
            columns[name] = slice(width, width + table.shape[1])
            width += table.shape[1]
        values = np.hstack([*tables.values()]) if len(tables) > 1 else next(iter(tables.values()))
        values.flags.writeable = False  # Windows overlap, so a change would reach the next one.

        def between(start: int, stop: int) -> Floats:
            if not (finite := np.isfinite(values[start:stop]).all(axis=1)).all():
                raise BenchError(
                    f"extract gave NaN or an infinite value for frame {start + finite.argmin()}. "
                    "Give finite numbers."
                )
            return values[start:stop]

        return Rows(features, values, columns, between)


def _by_frame(name: str, features: Features) -> Floats:
    array = np.asarray(features.arrays[name])
    if array.shape[:1] != (features.n_frames,) or array.dtype.kind not in "biuf":
        raise BenchError(
            f"extract gave '{name}' as {array.dtype} {array.shape} for a recording of {features.n_frames} "
            "frames. Give real numbers, with one row for each frame."
        )
    return array.reshape(len(array), np.prod(array.shape[1:], dtype=int)).astype(np.float32, copy=False)
