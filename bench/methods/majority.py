"""The floor that every method must beat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.recording import Recording
from bench.core.segment import Segment, Span
from bench.methods.method import Arrays, Example, Features, Method, Training


@dataclass
class Majority(Method):
    """Always answers the commonest training label: by spans, or by frames when it is to segment."""

    counts_frames = False

    def extract(self, recording: Recording) -> Arrays:
        return {}

    def fit(self, training: Training) -> None:
        counts = Counter[str]()
        for example in training.examples:
            for segment in example.segments:
                counts[segment.label] += segment.span.length if training.task == "segment" else 1
            if training.task == "segment":
                counts[training.background] += _uncovered_frames(example)
        self.label = max(sorted(counts), key=counts.__getitem__)

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        return [Segment(*span, self.label) for span in spans]

    def segment(self, features: Features) -> list[Segment]:
        return [Segment(0, features.n_frames, self.label)] if features.n_frames else []

    def state(self) -> Arrays:
        return {"label": np.array(self.label)}

    def restore(self, state: Arrays) -> None:
        self.label = str(state["label"])


def _uncovered_frames(example: Example) -> int:
    covered = np.zeros(example.features.n_frames, bool)
    for span in (*example.unknown, *(segment.span for segment in example.segments)):
        covered[span.start : span.stop] = True
    return int(np.count_nonzero(~covered))
