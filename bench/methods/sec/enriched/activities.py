"""The level of whole spans: activities of several manipulations, and actions that contacts do not tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import exp
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench.core.intervals import hull
from bench.core.segment import UNKNOWN, Segment, Span
from bench.methods.heads.decoding import calibrate
from bench.methods.sec.enriched.casting import cast_of_span
from bench.methods.sec.enriched.centroids import Centroids, Opinion
from bench.methods.sec.enriched.contact_cues import SpanCues, contact_cues
from bench.methods.sec.enriched.discriminant import Discriminant
from bench.methods.sec.enriched.forest import Forest
from bench.methods.sec.enriched.layout import NOBODY, Flags, Floats, Indices, Layout
from bench.methods.sec.enriched.motion_cues import motion_cues
from bench.methods.sec.enriched.samples import Samples, flat, groups_of, with_direction_if_needed
from bench.methods.sec.enriched.take import Take
from bench.methods.sec.enriched.variation import varied

_COPIES, _MAX_ROWS, _VARIATION = 8, 4000, 0.5
_TREES, _INNER_TREES, _MAX_REPEATS = 150, 15, 20
_LONGEST_SHARE = 2
"""A recording up to this many times the longest training span is taken for one activity."""


def span_cues(layout: Layout) -> SpanCues:
    """The contacts and the geometry of a whole layout."""
    return contact_cues(layout) | motion_cues(layout, cast_of_span(layout))


@dataclass(frozen=True, eq=False)
class Committee:
    """Three classifiers that err differently on few samples. Their margins are added.

    columns  the cues that the forest may ask about; those of small groups are repeated, to be asked as often
    """

    centroids: Centroids
    discriminant: Discriminant
    forest: Forest
    columns: Indices

    @classmethod
    def learned(cls, samples: Samples, centroids: Centroids, n_trees: int, seed: int) -> Self:
        weights = centroids.weights
        discriminant = Discriminant.learned(samples, weights)
        repeats = np.round(weights / weights[weights > 0].min(initial=1)).astype(int).clip(max=_MAX_REPEATS)
        columns = np.repeat(np.arange(len(weights)), repeats) if repeats.any() else np.zeros(1, np.intp)
        rows = discriminant.centred(samples.rows)[:, columns]
        forest = Forest.grown(rows, samples.labels, samples.n_classes, n_trees, leaf_rows=1, seed=seed)
        return cls(centroids, discriminant, forest, columns)

    def margins(self, rows: Floats) -> Floats:
        """A score for each class, as (n, classes)."""
        votes = self.forest.margins(self.discriminant.centred(rows)[:, self.columns])
        return self.centroids.margins(rows) + self.discriminant.margins(rows) + votes


@dataclass(frozen=True, eq=False)
class Activities:
    """Names given spans.

    gain             turns the committee's margins into log probabilities, as held-out spans bore them out
    lengths_s        the median and the greatest length of the training spans
    """

    classes: NDArray[np.str_]
    committee: Committee
    gain: float
    lengths_s: Floats

    @classmethod
    def learned(
        cls, labelled: Sequence[tuple[Take, Segment]], folds: Indices, seed: int
    ) -> tuple[Self, Flags]:
        """Learn from labelled spans, each with its inner fold. Also gives which were right when held out."""
        rng = np.random.default_rng(seed)
        classes, labels = np.unique([segment.label for _, segment in labelled], return_inverse=True)
        n_versions = 1 + min(_COPIES, _MAX_ROWS // len(labelled))
        cues: list[SpanCues] = []
        for take, segment in labelled:
            layout = take.layout(segment.span)
            copies = (varied(layout, rng, _VARIATION)[0] for _ in range(n_versions - 1))
            cues += map(span_cues, (layout, *copies))
        samples = Samples(
            np.array([flat(own) for own in cues]),
            groups_of(cues[0]),
            labels.repeat(n_versions),
            len(classes),
            folds.repeat(n_versions),
            np.arange(len(cues)) % n_versions == 0,
        )
        samples, margins = with_direction_if_needed(
            samples, lambda part: Committee.learned(part, Centroids.learned(part), _INNER_TREES, seed).margins
        )
        committee = Committee.learned(
            samples, Centroids.calibrated(samples, samples.is_original), _TREES, seed
        )
        lengths_s = np.quantile(
            [segment.span.length / take.features.fps for take, segment in labelled], [0.5, 1]
        )
        return cls(classes, committee, _gain(samples, margins), lengths_s), samples.hits(margins)

    def opinion(self, take: Take, span: Span) -> Opinion:
        """What the committee makes of the span."""
        return self._opinion(take.layout(span))

    def _opinion(self, layout: Layout) -> Opinion:
        cues, centroids = span_cues(layout), self.committee.centroids
        centroids.check(groups_of(cues))
        row = flat(cues)[None]
        return centroids.opinion(row, self.gain * self.committee.margins(row), self.classes)

    def name(self, take: Take, span: Span, min_familiarity: float) -> Segment:
        """The span's class. Each class scores its probability times the span's familiarity."""
        layout = take.layout(span)
        opinion = self._opinion(layout)
        familiarity = opinion.familiarities[opinion.best] if layout.objects else 0.0
        scores = {label: familiarity * exp(log_chance) for label, log_chance in opinion.log_chances.items()}
        hand, primary, secondary = (
            None if thing == NOBODY else layout.paths[thing].name for thing in cast_of_span(layout)
        )
        return Segment(
            *span,
            opinion.best if familiarity >= min_familiarity else UNKNOWN,
            score=scores[opinion.best],
            hand=hand,
            primary=primary,
            secondary=(secondary,) if secondary else (),
            class_scores=scores,
        )

    def segment(self, take: Take, min_familiarity: float) -> list[Segment]:
        """Given spans do not teach where activities end, so a long recording is named in equal pieces."""
        usual, longest = self.lengths_s * take.features.fps
        n_frames = take.features.n_frames
        n_pieces = round(n_frames / usual) if n_frames > _LONGEST_SHARE * longest else 1
        bounds = np.unique(np.linspace(0, n_frames, n_pieces + 1).astype(int)).tolist()
        pieces = [self.name(take, Span(*ends), min_familiarity) for ends in pairwise(bounds)]
        runs = (list(run) for _, run in groupby(pieces, key=lambda piece: piece.label))
        return [run[0] if len(run) == 1 else self._joined(run) for run in runs]

    @staticmethod
    def _joined(pieces: Sequence[Segment]) -> Segment:
        scores = {
            label: float(np.mean([p.class_scores[label] for p in pieces])) for label in pieces[0].class_scores
        }
        return Segment(
            *hull([piece.span for piece in pieces]),
            pieces[0].label,
            max(scores.values()),
            class_scores=scores,
        )


def _gain(samples: Samples, margins: Floats) -> float:
    """Held-out spans of a class that their fold never saw say nothing about how sure to be."""
    labels = samples.labels[samples.is_original]
    seen = np.array(
        [len(set(samples.folds[samples.labels == label])) > 1 for label in range(samples.n_classes)]
    )
    if not seen.any():
        return 1.0
    return calibrate([(np.where(seen[labels], labels, -1), margins.astype(np.float32))])
