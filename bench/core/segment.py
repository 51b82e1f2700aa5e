"""Stretches of frames. Frames are zero-based and half-open everywhere."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

IDLE = "Idle"
"""The label of time without an action, where a protocol names no background class of its own."""

UNKNOWN = "Unknown"
"""The label of an action that resembles no trained class. It is never trained on."""

Task = Literal["classify", "segment"]


class Span(NamedTuple):
    """Frames `start` to `stop - 1`."""

    start: int
    stop: int

    @property
    def length(self) -> int:
        return self.stop - self.start

    def overlap(self, other: "Span") -> int:
        """The number of frames that both spans hold."""
        return max(0, min(self.stop, other.stop) - max(self.start, other.start))

    def iou(self, other: "Span") -> float:
        """The frames that both spans hold, as a share of those that either holds."""
        shared = self.overlap(other)
        return shared / (self.length + other.length - shared) if shared else 0.0


@dataclass(frozen=True)
class Segment:
    """A labelled span. Segments may overlap, as parallel actions do.

    Parameters
    ----------
    start, stop : Frames, counted from 0. `stop` is the frame after the last.
    score, class_scores : The confidence in `label`, and that in every class. Higher is surer.
    hand, primary, secondary : The objects by role, with the recording's own ids.
    key_frames : The frames at which the action's primitives begin.

    Examples
    --------
    >>> Segment(10, 40, "cut").span.length
    30
    """

    start: int
    stop: int
    label: str
    score: float | None = None
    hand: str | None = None
    primary: str | None = None
    secondary: tuple[str, ...] = ()
    key_frames: tuple[int, ...] = ()
    class_scores: Mapping[str, float] = field(default_factory=dict, hash=False)

    @property
    def span(self) -> Span:
        return Span(self.start, self.stop)


def constant_spans(values: NDArray[np.intp]) -> list[Span]:
    """The stretches of equal values."""
    edges = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    return [Span(start, stop) for start, stop in pairwise(edges) if start < stop]
