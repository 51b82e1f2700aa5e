"""The level of single manipulations: the chain names a family of classes, and relations choose in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bench.core.segment import UNKNOWN, Span
from bench.methods.sec import cues
from bench.methods.sec.enriched.centroids import Centroids, Opinion
from bench.methods.sec.enriched.contact_cues import SpanCues
from bench.methods.sec.enriched.layout import NOBODY, Floats, Indices, Layout, length
from bench.methods.sec.enriched.motion_cues import motion_cues
from bench.methods.sec.enriched.reading import Clock, layout_of_scene
from bench.methods.sec.enriched.relations import SLIGHT
from bench.methods.sec.enriched.samples import Samples, flat, groups_of, with_direction_if_needed
from bench.methods.sec.method import ActionStream
from bench.methods.sec.parser import manipulation_in
from bench.methods.sec.scene import Scene

_CHAIN_WEIGHT, _STREAM_WEIGHT = 8.0, 0.5
"""What a similarity, and a log probability of the stream, count beside a log probability of the span."""

_described: WeakKeyDictionary[ActionStream, SpanCues] = WeakKeyDictionary()


def main_stream(scene: Scene, span: Span) -> ActionStream | None:
    """The manipulation that `span` is about, with its most salient secondary object."""
    found = manipulation_in(scene, span)
    return ActionStream(scene, found, found.secondaries[:1]) if found else None


def stream_layout(stream: ActionStream) -> tuple[Layout, tuple[int, int, int]]:
    """The time of the grasp, and in it the paths of the hand, the primary and the secondary object."""
    grasp = stream.manipulation.grasp
    nodes = [grasp.hand, grasp.primary, *(secondary.node for secondary in stream.secondaries[:1])]
    return layout_of_scene(stream.scene, grasp.span, nodes, 1), (0, 1, 2 if stream.secondaries else NOBODY)


def stream_cues(stream: ActionStream) -> SpanCues:
    """The cues of `sec-layered`, the relations between the roles, and how the primary object works."""
    if stream not in _described:
        _described[stream] = _measured(stream)
    return _described[stream]


def _measured(stream: ActionStream) -> SpanCues:
    secondary = next(iter(stream.secondaries), None)
    measured = dict(zip(cues.NAMES, cues.measure(stream.scene, stream.manipulation, secondary), strict=True))
    groups = {
        f"grasp: {group}": np.array([measured[name] for name in names]) for group, names in cues.CUES.items()
    }
    layout, cast = stream_layout(stream)
    span = stream.manipulation.grasp.span
    start, stop = Clock(span, stream.scene.fps).covering(secondary.contact if secondary else span)
    moves = np.diff(layout.centres(cast[1], np.arange(start, stop + 1)), axis=0)
    return groups | motion_cues(layout, cast) | {"primary: strokes": _strokes(moves, layout.up)}


def _strokes(moves: Floats, up: Floats) -> Floats:
    """How far `moves` (n, 3) go up and down, how far sideways, and the share of the first."""
    rises = moves @ up
    upright, sideways = abs(rises).sum(), length(moves - np.outer(rises, up)).sum()
    return np.array(
        [*np.log([upright + 2 * SLIGHT, sideways + 2 * SLIGHT]), upright / (upright + sideways + 1e-9)]
    )


@dataclass(frozen=True, eq=False)
class RelationLayer:
    """Tells `classes` apart by a stream's cues, and says how familiar the stream is."""

    classes: NDArray[np.str_]
    centroids: Centroids

    @classmethod
    def learned(cls, described: Sequence[SpanCues], labels: Sequence[str], folds: Indices) -> Self:
        """Learn from streams' cues, each with its label and its inner fold."""
        classes, indices = np.unique(labels, return_inverse=True)
        rows = np.array([flat(own) for own in described])
        samples = Samples(
            rows, groups_of(described[0]), indices, len(classes), folds, np.ones(len(rows), bool)
        )
        samples, _ = with_direction_if_needed(samples, lambda part: Centroids.learned(part).margins)
        return cls(classes, Centroids.calibrated(samples, samples.is_original))

    def opinion(self, described: SpanCues) -> Opinion:
        self.centroids.check(groups_of(described))
        row = flat(described)[None]
        return self.centroids.opinion(row, self.centroids.margins(row), self.classes)


@dataclass(frozen=True, eq=False)
class Relations:
    """A layer over `all_classes`, and one for each of the `families` of classes that share a chain.

    `family_names` are the names that the chains alone give to them.
    """

    all_classes: RelationLayer
    families: list[RelationLayer]
    family_names: NDArray[np.str_]

    def name(
        self, described: SpanCues, similarities: Mapping[str, float], limit: float, of_span: Opinion | None
    ) -> tuple[str, dict[str, float]]:
        """A stream's class and the score of every class: its probability times the stream's familiarity.

        The chain's `similarities` choose the family, or Unknown if none reaches `limit`. A given span holds
        one action, so there the opinions on the span and on the stream may overrule a parser that slipped.
        """
        opinions = [self.all_classes.opinion(described), *filter(None, [of_span])]
        margins = {label: _CHAIN_WEIGHT * similarity for label, similarity in similarities.items()}
        is_known = max(similarities.values()) >= limit
        if of_span:
            weighed = _weighed(margins, zip((_STREAM_WEIGHT, 1), opinions, strict=True))
            best = max(weighed, key=weighed.__getitem__)
            if similarities[best] >= limit or any(opinion.vouches_for(best) for opinion in opinions):
                margins, is_known = weighed, True
        chances = self._within_family(described, margins, similarities)
        label = max(chances, key=chances.__getitem__)
        familiarity = min(opinion.familiarities[label] for opinion in opinions)
        return label if is_known else UNKNOWN, {name: p * familiarity for name, p in chances.items()}

    def family_of(self, label: str, similarities: Mapping[str, float]) -> RelationLayer | None:
        """The layer that tells `label` from the classes whose model fits this chain as well, if any do."""
        layers = dict(zip(self.family_names.tolist(), self.families, strict=True))
        alike = (name for name, similarity in similarities.items() if similarity == similarities[label])
        return next(
            (layers[name] for name in alike if name in layers and label in layers[name].classes), None
        )

    def _within_family(
        self, described: SpanCues, margins: Mapping[str, float], similarities: Mapping[str, float]
    ) -> dict[str, float]:
        """Probabilities by `margins`, with those of the best class's family shared out anew by its layer."""
        chances = dict(zip(margins, softmax(list(margins.values())).tolist(), strict=True))
        if layer := self.family_of(max(chances, key=chances.__getitem__), similarities):
            within = layer.opinion(described).log_chances
            mass = sum(chances.get(label, 0.0) for label in within)
            chances |= {label: mass * exp(log_chance) for label, log_chance in within.items()}
        return chances


def _weighed(margins: Mapping[str, float], opinions: Iterable[tuple[float, Opinion]]) -> dict[str, float]:
    """An opinion counts as far as the case is familiar to it, so on another lab's data the chain decides."""
    weighed = dict(margins)
    for weight, opinion in opinions:
        for label in weighed:
            weighed[label] += weight * opinion.familiarities[opinion.best] * opinion.log_chances[label]
    return weighed
