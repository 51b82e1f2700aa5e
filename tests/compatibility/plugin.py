"""A user's method, written as the docs of release 0.1.0 say. A saved model holds its digest: do not edit."""

from dataclasses import dataclass

import numpy as np

from bench.methods.windows import WindowMethod


@dataclass(kw_only=True)
class Change(WindowMethod):
    """How much each cell of the picture changes during a span."""

    step: int = 24
    needs = (("colour",),)

    def extract(self, recording):
        small = np.float32([rgb[:: self.step, :: self.step].mean(axis=2) for rgb in recording.colour()])
        return {"change": abs(np.diff(small, axis=0, prepend=small[:1])).reshape(len(small), -1)}

    def fit_encoder(self, training):
        changes = np.concatenate([example.features.arrays["change"] for example in training.examples])
        self.scale = changes.std(axis=0) + 1

    def encode(self, features, spans):
        for span in spans:
            yield features.arrays["change"][span.start : span.stop].mean(axis=0) / self.scale

    def encoder_state(self):
        return {"scale": self.scale}

    def restore_encoder(self, state):
        self.scale = state["scale"]
