"""What a metric is computed from, and the counts that several metrics share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bench.core.segment import Segment
from bench.metrics.actions import count_actions
from bench.metrics.classes import ClassCounts, ClassScore, class_means, count_spans
from bench.metrics.frames import count_frames
from bench.metrics.run_lengths import RunLengths, run_lengths
from bench.metrics.segmental import count_hits
from bench.protocols.protocol import Protocol, renamed

Labelling = Mapping[str, Sequence[Segment]]
"""Segments by recording."""

OVERLAPS_PERCENT = (10, 25, 50)


@dataclass(frozen=True)
class EvaluationSet:
    """The truth and the predictions of one fold, subject or recording.

    `truth`, `predicted` and `n_frames` have the same recordings as keys. If the protocol's task is to
    classify, the true and the predicted segments of a recording have the same spans in the same order.
    """

    protocol: Protocol
    truth: Labelling
    predicted: Labelling
    n_frames: Mapping[str, int]

    @cached_property
    def merged(self) -> "EvaluationSet":
        """The same set, with the protocol's merged classes as one."""
        if not (names := self.protocol.merged):
            return self
        truth = {key: renamed(segments, names) for key, segments in self.truth.items()}
        predicted = {key: renamed(segments, names) for key, segments in self.predicted.items()}
        return replace(self, truth=truth, predicted=predicted)

    @cached_property
    def actions(self) -> "EvaluationSet":
        """The same set, without the segments of the background."""
        idle = {self.protocol.background_label, *self.protocol.also_dropped}
        truth = {key: [s for s in own if s.label not in idle] for key, own in self.truth.items()}
        predicted = {key: [s for s in own if s.label not in idle] for key, own in self.predicted.items()}
        return replace(self, truth=truth, predicted=predicted)

    @cached_property
    def codes(self) -> dict[str, int]:
        """A number for each label, in the labels' alphabetical order."""
        labels = {segment.label for segment in (*joined(self.truth), *joined(self.predicted))}
        return {label: code for code, label in enumerate(sorted(labels | {self.protocol.background_label}))}

    @cached_property
    def frame_runs(self) -> list[tuple[RunLengths, RunLengths]]:
        """The true and the predicted runs of each recording that has frames."""
        background = self.codes[self.protocol.background_label]
        return [
            (
                run_lengths(self.truth[key], n_frames, self.codes, background),
                run_lengths(self.predicted[key], n_frames, self.codes, background),
            )
            for key, n_frames in self.n_frames.items()
            if n_frames
        ]

    @cached_property
    def segment_runs(self) -> list[tuple[RunLengths, RunLengths]]:
        """`frame_runs` as edit and F1 take them: without the background, if the protocol drops it."""
        background = [self.protocol.background_label] if self.protocol.drop_background else []
        dropped = [
            self.codes[label] for label in (*background, *self.protocol.also_dropped) if label in self.codes
        ]
        return [(true.without(*dropped), guess.without(*dropped)) for true, guess in self.frame_runs]

    @cached_property
    def segment_hits(self) -> list[tuple[int, ...]]:
        """For each of `segment_runs`, the hits at each of `OVERLAPS_PERCENT`."""
        return [count_hits(true, guess, OVERLAPS_PERCENT) for true, guess in self.segment_runs]

    @cached_property
    def class_counts(self) -> list[ClassCounts]:
        """Frames by class, or given spans if the task is to classify, for each recording that has any."""
        if self.protocol.task == "segment":
            return [count_frames(true, guess, list(self.codes)) for true, guess in self.frame_runs]
        return [count_spans(spans, self.predicted[key]) for key, spans in self.truth.items() if spans]

    @cached_property
    def class_means(self) -> ClassScore:
        return class_means(self.class_counts)

    @cached_property
    def action_counts(self) -> list[ClassCounts]:
        """Whole actions by class, for each recording."""
        return [count_actions(self.actions.truth[key], self.actions.predicted[key]) for key in self.truth]

    @cached_property
    def action_means(self) -> ClassScore:
        return class_means(self.action_counts)


def joined(labelling: Labelling) -> list[Segment]:
    """The segments of all recordings in one list."""
    return [segment for segments in labelling.values() for segment in segments]
