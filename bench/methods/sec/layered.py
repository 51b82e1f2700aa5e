"""`sec-layered`: the chain names a family of actions, and a learned layer looks deeper (section 5.3)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from scipy.special import softmax

from bench.core.segment import UNKNOWN
from bench.core.settings import Positive
from bench.methods.exhibits import Exhibit, Grid
from bench.methods.method import Arrays, Question, Shown
from bench.methods.sec import cues
from bench.methods.sec.method import ActionStream, Sec
from bench.methods.sec.scene import Scene

_Group = Literal["duration", "rhythm", "support", "motion"]

_STRAY = 0.15
_SHOWN_CUES = 6
_MAX_DEVIATIONS = 3.0
"""Standardised cues are cut off here, so that one far outside the training range cannot decide alone."""


@dataclass(frozen=True)
class Layer:
    """A logistic regression over the cues, between the classes that share one model chain."""

    classes: list[str]
    mean: list[float]
    scale: list[float]
    weights: list[list[float]]
    bias: list[float]

    def probabilities(self, measured: NDArray[np.float64]) -> dict[str, float]:
        logits = np.dot(self.weights, _standardised(measured, self.mean, self.scale)) + self.bias
        return dict(zip(self.classes, softmax(logits).tolist(), strict=True))

    def exhibit(self, measured: NDArray[np.float64], labels: Sequence[str]) -> Exhibit:
        """What the cues that matter most add to the logit of each of `labels`."""
        weights = np.array([self.weights[self.classes.index(label)] for label in labels])
        added = (weights * _standardised(measured, self.mean, self.scale)).T
        strongest = np.argsort(-np.abs(added).max(axis=1), kind="stable")[:_SHOWN_CUES]
        cells = [[f"{value:+.2f}" for value in added[cue]] for cue in strongest]
        grid = Grid("", cells, [cues.NAMES[cue] for cue in strongest], labels)
        note = (
            f"{', '.join(self.classes)} share this chain. Each number is what a cue adds to a class's score."
        )
        return Exhibit("The second layer", [grid], note)


@dataclass
class LayeredSec(Sec):
    """SEC with a second layer, which is trained on the samples that each model chain attracts.

    cues      the groups of cues that the layer may use
    strength  the inverse of the layer's regularisation
    """

    cues: tuple[_Group, ...] = get_args(_Group)
    strength: Positive = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        self.layers: dict[str, Layer] = {}

    @property
    def reads_positions(self) -> bool:
        return True

    def learn(self, streams: Sequence[ActionStream], labels: Sequence[str], seed: int) -> None:
        super().learn(streams, labels, seed)
        self.layers = {
            family: _fit_layer(
                np.array([self._measure(streams[i]) for i in members]),
                [labels[i] for i in members],
                self.strength,
            )
            for family, members in mixed_families(self, streams, labels).items()
        }

    def name(self, stream: ActionStream) -> tuple[str, dict[str, float]]:
        family, scores = super().name(stream)
        if family not in self.layers:
            return family, scores
        chances = self.layers[family].probabilities(self._measure(stream))
        label = max(chances, key=chances.__getitem__)
        return label, scores | {name: scores[family] * p / chances[label] for name, p in chances.items()}

    def _measure(self, stream: ActionStream) -> NDArray[np.float64]:
        measured = cues.measure(stream.scene, stream.manipulation, next(iter(stream.secondaries), None))
        wanted = [name for group in self.cues for name in cues.CUES[group]]
        return np.where(np.isin(cues.NAMES, wanted), measured, np.nan)

    def state(self) -> Arrays:
        return {**super().state(), "layers": np.array(_LAYERS.dump_json(self.layers).decode())}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.layers = _LAYERS.validate_json(state["layers"].item())

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:
        from bench.io.figures import save_figure
        from bench.methods.sec.figures import draw_layers

        super().explain(folder, train, test)
        weights = [(layer.classes, layer.weights) for layer in self.layers.values()]
        if weights:
            save_figure(draw_layers(weights, cues.NAMES), folder / "layers.png")

    def exhibits(self, scene: Scene, question: Question) -> list[Exhibit]:
        from bench.methods.sec.exhibits import streams_behind

        exhibits = super().exhibits(scene, question)
        for stream in streams_behind(self, scene, question):
            layer = self.layers.get(Sec.name(self, stream)[0])
            if layer and (labels := [label for label in question.labels if label in layer.classes]):
                exhibits.append(layer.exhibit(self._measure(stream), labels))
        return exhibits


_LAYERS = TypeAdapter(dict[str, Layer])


def mixed_families(
    fitted: Sec, streams: Sequence[ActionStream], labels: Sequence[str]
) -> dict[str, list[int]]:
    """The names that the chains give to samples of several classes, each with those samples' indices."""
    families: dict[str, list[int]] = {}
    for index, stream in enumerate(streams):
        families.setdefault(Sec.name(fitted, stream)[0], []).append(index)
    families.pop(UNKNOWN, None)
    mixed = {}
    for family, indices in families.items():
        # A stray sample of another class is tracker noise, not a second meaning of the chain.
        counts = Counter(labels[index] for index in indices)
        classes = {label for label, n in counts.items() if n >= max(2, _STRAY * labels.count(label))}
        if len(classes) > 1:
            mixed[family] = [index for index in indices if labels[index] in classes]
    return mixed


def _standardised(
    measured: NDArray[np.float64], mean: list[float], scale: list[float]
) -> NDArray[np.float64]:
    """A cue that was not measured counts as the mean."""
    return np.nan_to_num((measured - mean) / scale).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _fit_layer(measured: NDArray[np.float64], labels: list[str], strength: float) -> Layer:
    from sklearn.linear_model import LogisticRegression

    known = np.ma.masked_invalid(measured)
    mean = known.mean(axis=0).filled(0).tolist()
    deviation = known.std(axis=0).filled(0)
    scale = np.where(deviation > 1e-6, deviation, 1).tolist()
    fitted = LogisticRegression(C=strength, max_iter=1000).fit(_standardised(measured, mean, scale), labels)
    weights, bias = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:
        weights, bias = np.vstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
    return Layer(fitted.classes_.tolist(), mean, scale, weights.tolist(), bias.tolist())
