"""Setting a recording's predicted segments against its true ones. docs/report.md defines the findings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

from bench.core.segment import Segment, Span
from bench.protocols.protocol import Protocol

Finding = Literal["right", "wrong label", "merged classes", "wrong timing", "missed", "extra"]

_LEAST_IOU = 0.5


@dataclass(frozen=True)
class Judgement:
    """What became of a true action or, if the `finding` is "extra", of a prediction that has none.

    Attributes
    ----------
    recording : The recording's key in the run.
    span : The frames of the true action, or of the extra prediction.
    true_label, predicted_label : Where there is no action, the background's label.
    answer : The predicted segment, with its class scores. None if nothing was predicted.
    hand : The hand, if the truth labels each hand apart.
    """

    recording: str
    span: Span
    true_label: str
    predicted_label: str
    finding: Finding
    answer: Segment | None = None
    hand: str | None = None

    @property
    def is_wrong(self) -> bool:
        return self.finding != "right"

    @property
    def class_scores(self) -> dict[str, float]:
        """The scores that the method gave there, the highest first."""
        if not (answer := self.answer):
            return {}
        scores = answer.class_scores or ({} if answer.score is None else {answer.label: answer.score})
        return dict(sorted(scores.items(), key=lambda item: (-item[1], item[0] != answer.label)))


def judged(
    protocol: Protocol, recording: str, truth: Sequence[Segment], predicted: Sequence[Segment]
) -> list[Judgement]:
    """A judgement of each true action and of each extra prediction, in time order."""
    if protocol.task == "classify":
        by_span = attrgetter("span")
        pairs = zip(sorted(truth, key=by_span), sorted(predicted, key=by_span), strict=True)
        return [_of_span(protocol, recording, true, answer) for true, answer in pairs]
    judgements: list[Judgement] = []
    for hand in protocol.hands or [None]:
        sides = (_Actions(protocol, side, hand) for side in (truth, predicted))
        judgements += (replace(each, hand=hand) for each in _of_timeline(protocol, recording, *sides))
    return sorted(judgements, key=attrgetter("span"))


def _of_span(protocol: Protocol, recording: str, true: Segment, answer: Segment) -> Judgement:
    finding = "right" if true.label == answer.label else _confusion(protocol, true.label, answer.label)
    hand = true.hand if protocol.hands else None
    return Judgement(recording, true.span, true.label, answer.label, finding, answer, hand)


def _confusion(protocol: Protocol, true: str, predicted: str) -> Finding:
    are_merged = protocol.merged.get(true, true) == protocol.merged.get(predicted, predicted)
    return "merged classes" if are_merged else "wrong label"


class _Actions:
    """One side of a timeline. As for F1, segments of one label that touch are one action.

    The action has the scores of the longest of them. A segment that names no hand stands for every hand.
    """

    def __init__(self, protocol: Protocol, segments: Sequence[Segment], hand: str | None) -> None:
        idle = {protocol.background_label, *protocol.also_dropped}
        self._by_label: dict[str, list[Segment]] = defaultdict(list)
        longest: dict[str, Segment] = {}
        for segment in sorted(segments, key=attrgetter("span")):
            if segment.label in idle or (hand and segment.hand not in (hand, None)):
                continue
            own, label = self._by_label[segment.label], segment.label
            if own and segment.start <= own[-1].stop:
                longest[label] = max(longest[label], segment, key=lambda part: part.span.length)
                own[-1] = replace(longest[label], start=own[-1].start, stop=max(own[-1].stop, segment.stop))
            else:
                longest[label] = segment
                own.append(segment)

    def __iter__(self) -> Iterator[Segment]:
        return (action for own in self._by_label.values() for action in own)

    def during(self, span: Span, label: str | None = None) -> Iterator[Segment]:
        """The actions that share a frame with `span`: those of one label, or of all."""
        for own in [self._by_label.get(label, [])] if label else self._by_label.values():
            index = bisect_right(own, span.start, key=attrgetter("stop"))
            while index < len(own) and own[index].start < span.stop:
                yield own[index]
                index += 1

    def match(self, action: Segment) -> Segment | None:
        """The action of the same label that overlaps `action` well enough."""
        alike = self.during(action.span, action.label)
        return next((each for each in alike if action.span.iou(each.span) >= _LEAST_IOU), None)

    def rival(self, action: Segment, others: "_Actions") -> Segment | None:
        """The action that stands in the place of `action`, which is one of `others`. None if that is idle.

        An action of another label counts only where `others` lack that label: it may be a parallel one.
        """
        claims = {}
        for each in self.during(action.span):
            shared = Span(max(each.start, action.start), min(each.stop, action.stop))
            agreeing = () if each.label == action.label else others.during(shared, each.label)
            claims[each] = shared.length - sum(shared.overlap(other.span) for other in agreeing)
        best = max(claims, key=lambda each: (claims[each], each.label == action.label), default=None)
        if best is None or best.label == action.label:
            return best
        unclaimed = action.span.length - sum(claims.values())
        return best if claims[best] >= unclaimed else None


def _of_timeline(protocol: Protocol, name: str, truth: _Actions, predicted: _Actions) -> Iterator[Judgement]:
    idle, accounted_for = protocol.background_label, set()
    for true in truth:
        finding: Finding = "right"
        if not (answer := predicted.match(true)):
            if not (answer := predicted.rival(true, truth)):
                finding = "missed"
            elif answer.label == true.label:
                finding = "wrong timing"
            else:
                finding = _confusion(protocol, true.label, answer.label)
        accounted_for.add(answer)
        yield Judgement(name, true.span, true.label, answer.label if answer else idle, finding, answer)
    for answer in predicted:
        if answer not in accounted_for:
            instead = truth.rival(answer, predicted)
            yield Judgement(
                name, answer.span, instead.label if instead else idle, answer.label, "extra", answer
            )
