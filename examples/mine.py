from dataclasses import dataclass

import cv2
import numpy as np

from bench import Method, Segment, Span


@dataclass
class Mine(Method):
    """Where the picture changes, compared with each class's mean."""

    grid: int = 8
    window: int = 15
    needs = (("colour",),)

    def extract(self, recording):
        size = (self.grid, self.grid)
        small = np.float32(
            [cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) for rgb in recording.colour()]
        )
        return {"change": abs(np.diff(small, axis=0, prepend=small[:1])).reshape(len(small), -1)}

    def fit(self, training):
        pairs = [(s.label, self.describe(e.features, s)) for e in training.examples for s in e.segments]
        self.labels = sorted({label for label, _ in pairs})
        self.means = np.array([np.mean([x for y, x in pairs if y == own], axis=0) for own in self.labels])

    def classify(self, features, spans):
        nearest = [((self.means - self.describe(features, s)) ** 2).sum(axis=1).argmin() for s in spans]
        return [Segment(s.start, s.stop, self.labels[i]) for s, i in zip(spans, nearest, strict=True)]

    def segment(self, features):
        n = features.n_frames
        return self.classify(features, [Span(t, min(t + self.window, n)) for t in range(0, n, self.window)])

    def describe(self, features, span):
        mean = features.arrays["change"][span.start : span.stop].mean(axis=0)
        return mean / (np.linalg.norm(mean) + 1e-9)
