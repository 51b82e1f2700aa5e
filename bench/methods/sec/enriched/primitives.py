"""The level of single steps: what each hand does from moment to moment, such as approach, lift or stir."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Span, constant_spans
from bench.methods.heads.decoding import Decoder, learn_decoder
from bench.methods.method import Example, Training
from bench.methods.sec.enriched.casting import Cast
from bench.methods.sec.enriched.centroids import Centroids
from bench.methods.sec.enriched.forest import Forest
from bench.methods.sec.enriched.layout import NOBODY, Floats, Indices, Layout
from bench.methods.sec.enriched.levels import best_overlap
from bench.methods.sec.enriched.reading import Clock
from bench.methods.sec.enriched.samples import Samples, flat, folds_of, groups_of
from bench.methods.sec.enriched.step_cues import StepCues, step_cues
from bench.methods.sec.enriched.take import Take
from bench.methods.sec.enriched.variation import varied
from bench.methods.windows.spans import frame_classes
from bench.protocols.protocol import some_of

_COPIES, _VARIATION, _MAX_STEPS, _MAX_ROWS = 12, 1.0, 200_000, 40_000
_TREES, _INNER_TREES, _LEAF_ROWS, _INNER_FOLDS = 80, 15, 3, 2
_ENOUGH_ROWS, _ENOUGH_STEPS = 10_000, 2000
_UNLABELLED = -1


class Timeline(NamedTuple):
    """One hand's cues and roles at each step; or, with `hand` None, those of all hands together."""

    hand: str | None
    cues: StepCues
    cast: Cast | None


class _Labelled(NamedTuple):
    rows: Floats
    labels: Indices
    example: int
    is_original: bool


def timelines(layout: Layout, by_hand: bool) -> Iterator[Timeline]:
    """A timeline for each hand, or one with each cue's least and greatest value among the hands."""
    if by_hand:
        for hand in range(layout.n_hands):
            yield Timeline(layout.paths[hand].name, *step_cues(layout, hand))
        return
    each = [step_cues(layout, hand) for hand in range(layout.n_hands) or [NOBODY]]
    pooled = {
        group: np.hstack(
            [extreme.reduce([cues[group] for cues, _ in each]) for extreme in (np.fmin, np.fmax)]
        )
        for group in each[0][0]
    }
    yield Timeline(None, pooled, each[0][1] if len(each) == 1 else None)


@dataclass(frozen=True, eq=False)
class Primitives:
    """A forest that all hands share, and a decoder that knows the classes' order and durations.

    by_hand          whether the labels name hands
    """

    classes: NDArray[np.str_]
    background: str
    by_hand: bool
    forest: Forest
    decoder: Decoder
    centroids: Centroids

    @classmethod
    def learned(cls, training: Training, takes: Sequence[Take]) -> Self:
        """Learn from `training`, whose examples are read as `takes`, and from varied copies of them."""
        segments = [segment for example in training.examples for segment in example.segments]
        by_hand = all(segment.hand for segment in segments if segment.label != training.background)
        background = {training.background} if training.task == "segment" else set()
        classes = sorted({segment.label for segment in segments} | background)
        rng = np.random.default_rng(training.seed)
        labelled, groups = _labelled_timelines(training, takes, classes, by_hand, rng)
        examples = [item.example for item in labelled]
        subjects = [training.examples[example].subject for example in examples]
        folds = folds_of(subjects, examples, [""] * len(labelled), _INNER_FOLDS)
        samples = _sampled(labelled, folds, groups, len(classes), rng)

        def grown(part: Samples, n_trees: int) -> Forest:
            return Forest.grown(part.rows, part.labels, len(classes), n_trees, _LEAF_ROWS, training.seed)

        forest = grown(samples, _TREES)
        judges = {int(samples.folds[held][0]): grown(part, _INNER_TREES) for part, held in samples.splits()}
        held_out = [
            (item.labels, judges.get(int(fold), forest).margins(item.rows).astype(np.float32))
            for item, fold in zip(labelled, folds, strict=True)
        ]
        copies = round(len(labelled) / max(sum(item.is_original for item in labelled), 1))
        truth = [item.labels for item in labelled]
        decoder = learn_decoder(truth, held_out, len(classes), copies, folds.tolist())
        some = samples.where(rng.random(len(samples.rows)) < _ENOUGH_ROWS / len(samples.rows))
        centroids = Centroids.calibrated(some, np.ones(len(some.rows), bool))
        return cls(np.array(classes), training.background, by_hand, forest, decoder, centroids)

    def read(self, take: Take) -> Iterator["DecodedTimeline"]:
        """Each hand's timeline with its classes."""
        layout = take.layout(take.whole)
        for timeline in timelines(layout, self.by_hand):
            self.centroids.check(groups_of(timeline.cues))
            rows = flat(timeline.cues)
            margins = self.forest.margins(rows)
            path = self.decoder.decode(margins.astype(np.float32))
            yield DecodedTimeline(self, layout, take.clock(take.whole), timeline, rows, margins, path)

    def segment(self, take: Take, min_familiarity: float) -> list[Segment]:
        """All hands' actions, in time order."""
        actions = [
            decoded.action(steps, int(decoded.path[steps.start]), min_familiarity)
            for decoded in self.read(take)
            for steps in constant_spans(decoded.path)
            if self.classes[decoded.path[steps.start]] != self.background
        ]
        return sorted((action for action in actions if action.span.length), key=lambda action: action.span)

    def classify(self, take: Take, spans: Sequence[Span], min_familiarity: float) -> list[Segment]:
        """A span does not say whose it is, so it goes to the hand whose action overlaps it best."""
        hands = [(decoded, np.array(constant_spans(decoded.path))) for decoded in self.read(take)]
        if not hands:
            return [Segment(*span, UNKNOWN, 0.0) for span in spans]
        actions = []
        for span in spans:
            steps = hands[0][0].clock.covering(span)
            decoded, _ = max(hands, key=lambda hand: best_overlap(hand[1], steps))
            label = int(decoded.margins[slice(*steps)].sum(axis=0).argmax())
            actions.append(
                replace(decoded.action(steps, label, min_familiarity), start=span.start, stop=span.stop)
            )
        return actions


@dataclass(frozen=True, eq=False)
class DecodedTimeline:
    """What a model made of a timeline: for each step the cues, the margins and the class on the best path."""

    model: Primitives
    layout: Layout
    clock: Clock
    timeline: Timeline
    rows: Floats
    margins: Floats
    path: Indices

    def action(self, steps: Span, label: int, min_familiarity: float) -> Segment:
        """`steps` as an action of the class `label`. Classes score their mean vote times its familiarity.

        Another sensor makes a whole recording less familiar. That lowers the scores, but an action is Unknown
        only if it also stands out from its own recording.
        """
        during, model = slice(*steps), self.model
        centroids = model.centroids
        distance = float(centroids.distances(self.rows[during], label).mean())
        scores = softmax(self.margins[during], axis=1).mean(axis=0) * centroids.familiarity(distance)
        familiarity = centroids.familiarity(distance / self._strangeness)
        primary, secondary = self._roles(steps)
        return Segment(
            *self.clock.in_frames(steps),
            str(model.classes[label]) if familiarity >= min_familiarity else UNKNOWN,
            score=scores[label],
            hand=self.timeline.hand,
            primary=primary,
            secondary=secondary,
            class_scores=dict(zip(model.classes.tolist(), scores.tolist(), strict=True)),
        )

    @cached_property
    def _strangeness(self) -> float:
        """How many times farther from their classes this timeline's steps lie than held-out ones, or 1."""
        centroids, every = self.model.centroids, slice(None, None, 1 + len(self.path) // _ENOUGH_STEPS)
        distances = centroids.distances(self.rows[every], self.path[every])
        return max(1.0, float(np.median(distances)) / centroids.usual)

    def _roles(self, steps: Span) -> tuple[str | None, tuple[str, ...]]:
        """The commonest primary object, and the commonest secondary one if the two mostly touch."""
        if (cast := self.timeline.cast) is None:
            return None, ()
        primary, secondary = (commonest(things[slice(*steps)]) for things in (cast.primary, cast.secondary))
        if primary == NOBODY:
            return None, ()
        touch = self.layout.touching(primary, secondary, np.arange(*steps)).mean() > 1 / 2
        return self.layout.paths[primary].name, (self.layout.paths[secondary].name,) if touch else ()


def commonest(things: Indices) -> int:
    """The thing that fills a role at the most steps."""
    values, counts = np.unique(things, return_counts=True)
    return int(values[counts.argmax()])


def _labelled_timelines(
    training: Training, takes: Sequence[Take], classes: Sequence[str], by_hand: bool, rng: np.random.Generator
) -> tuple[list[_Labelled], NDArray[np.str_]]:
    """The timelines of the recordings and of their varied copies, and the group of each cue."""
    n_steps = sum(take.clock(take.whole).n_steps for take in takes)
    n_copies = min(_COPIES, _MAX_STEPS // (2 * n_steps))
    named = {segment.hand for example in training.examples for segment in example.segments}
    labelled, groups = [], np.array([], str)
    for index, (example, take) in enumerate(zip(training.examples, takes, strict=True)):
        take = _with_labelled_hands(take, example) if by_hand else take
        layout, clock = take.layout(take.whole), take.clock(take.whole)
        versions = [(layout, layout.steps), *(varied(layout, rng, _VARIATION) for _ in range(n_copies))]
        for version, source in versions:
            for hand, cues, _ in timelines(version, by_hand):
                if take.has_boxes:  # Their contacts only repeat the distances, and less reliably.
                    cues["contacts"][:] = np.nan
                labels = _labels_by_step(training, example, hand, classes, clock)[source]
                if (hand is None or hand in named) and (labels != _UNLABELLED).any():
                    labelled.append(_Labelled(flat(cues), labels, index, version is layout))
                    groups = groups_of(cues)
    if not labelled:
        raise BenchError(
            "no labelled action lasts a tenth of a second. Check the annotations and the frame rate."
        )
    return labelled, groups


def _with_labelled_hands(take: Take, example: Example) -> Take:
    """Where no hands are given, labels that name a track by its id say which they are."""
    named = {segment.hand for segment in example.segments if segment.hand}
    if not take.given and all(name.isdecimal() for name in named):
        take = replace(take, hand_ids=sorted(map(int, named)))
    if strangers := named - set(take.given.values()):
        raise BenchError(
            f"the labels name the hand {some_of(strangers)}, but nothing says which track that is. "
            "List the hands in the setting hands, and call them in the labels by those ids or names."
        )
    return take


def _labels_by_step(
    training: Training, example: Example, hand: str | None, classes: Sequence[str], clock: Clock
) -> Indices:
    """The class of `hand` at each step; with `hand` None, of all hands."""
    own = replace(example, segments=tuple(s for s in example.segments if hand in (None, s.hand)))
    labels = frame_classes(own, classes, training.background if training.task == "segment" else "")
    return labels.take(np.round(clock.frames(Span(0, clock.n_steps))).astype(np.intp))


def _sampled(
    labelled: Sequence[_Labelled],
    folds: Indices,
    groups: NDArray[np.str_],
    n_classes: int,
    rng: np.random.Generator,
) -> Samples:
    """At most about `_MAX_ROWS` of the labelled steps: neighbouring ones say nearly the same."""
    share = _MAX_ROWS / sum(int((item.labels != _UNLABELLED).sum()) for item in labelled)
    kept = [(item.labels != _UNLABELLED) & (rng.random(len(item.labels)) < share) for item in labelled]
    counts = [int(own.sum()) for own in kept]
    return Samples(
        np.concatenate([item.rows[own] for item, own in zip(labelled, kept, strict=True)]),
        groups,
        np.concatenate([item.labels[own] for item, own in zip(labelled, kept, strict=True)]),
        n_classes,
        folds.repeat(counts),
        np.repeat([item.is_original for item in labelled], counts),
    )
