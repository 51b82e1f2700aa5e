"""Asking a fitted method for its answer, and holding the answer to the contract."""

import math
import operator
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Span, Task
from bench.evaluation.resampling import Resampled
from bench.methods.method import Features, Method
from bench.protocols.protocol import some_of


def require_task(method: Method, task: Task) -> None:
    """Refuse a task that the method does not do."""
    if task not in method.tasks:
        raise BenchError(
            f"the task is to {task}, and {type(method).__name__} has no {task}(). "
            f"Define it, or choose a protocol whose task is to {' or '.join(method.tasks)}."
        )


def answer(
    method: Method,
    seen: Resampled,
    features: Features,
    spans: Sequence[Span] | None,
    labels: Collection[str],
    background: str,
) -> list[Segment]:
    """`predict_checked` with spans and segments on the recording's own frames, and without guesses.

    Where a span, or a whole recording that is segmented, gives no features, an action becomes Unknown.
    """
    asked = None if spans is None else [seen.span(span) for span in spans]
    segments = predict_checked(method, features, asked, labels)
    if spans is None:
        causes = method.featureless(features, [Span(0, features.n_frames)]) * len(segments)
        placed = [seen.on_original_frames(segment) for segment in segments]
    else:
        by_span = {segment.span: seen.on_original_frames(segment) for segment in segments}
        causes = method.featureless(features, [seen.span(span) for span in sorted(spans)])
        placed = [replace(by_span[seen.span(span)], **span._asdict()) for span in sorted(spans)]
    return [
        Segment(*segment.span, UNKNOWN) if cause and segment.label not in (background, UNKNOWN) else segment
        for segment, cause in zip(placed, causes, strict=True)
        if segment.span.length
    ]


def predict_checked(
    method: Method, features: Features, spans: Sequence[Span] | None, labels: Collection[str]
) -> list[Segment]:
    """The method's segments in time order, with plain Python values; one for each of `spans` if given.

    The method is asked about each span once and in time order, so neither repeats nor order tell labels.
    """
    asked = None if spans is None else sorted(set(spans))
    if asked == []:
        return []
    answer = method.predict(features, None if asked is None else list(asked))
    call = "segment" if spans is None else "classify"
    if not isinstance(answer, Iterable) or isinstance(answer, str):
        raise BenchError(f"{call} gave {type(answer).__name__}. It must give a list of bench.Segment.")
    segments = [_checked(item, call, features.n_frames, labels) for item in answer]
    if spans is None:
        return sorted(segments, key=lambda segment: segment.span)
    if [segment.span for segment in segments] != asked:
        raise BenchError(
            "classify must give one segment for each span, with its start and stop, in their order."
        )
    by_span = {segment.span: segment for segment in segments}
    return [by_span[span] for span in sorted(spans)]


def _checked(item: object, call: str, n_frames: int, labels: Collection[str]) -> Segment:
    if not isinstance(item, Segment):
        raise BenchError(f"{call} gave {item!r} in its list. Give bench.Segment(start, stop, label).")
    try:
        segment = _plain(item)
    except (TypeError, ValueError, AttributeError) as error:
        raise BenchError(
            f"{call} gave {item}, in which frames must be whole and scores numbers: {error}."
        ) from error
    if not 0 <= segment.start < segment.stop <= n_frames:
        raise BenchError(
            f"{call} gave frames {segment.start} to {segment.stop} of a recording with {n_frames}. "
            "Frames are zero-based and half-open, and a segment holds at least one."
        )
    if not isinstance(item.label, str) or item.label not in labels:
        raise BenchError(f"{call} gave the label {item.label!r}, which is not one of {some_of(labels, 12)}.")
    if not all(map(math.isfinite, [segment.score or 0, *segment.class_scores.values()])):
        raise BenchError(
            f"{call} gave a score that is NaN or infinite, for frames {segment.start} to {segment.stop}."
        )
    return segment


def _plain(segment: Segment) -> Segment:
    return replace(
        segment,
        start=operator.index(segment.start),
        stop=operator.index(segment.stop),
        label=str(segment.label),
        score=None if segment.score is None else float(segment.score),
        hand=None if segment.hand is None else str(segment.hand),
        primary=None if segment.primary is None else str(segment.primary),
        secondary=tuple(map(str, segment.secondary)),
        key_frames=tuple(map(operator.index, segment.key_frames)),
        class_scores={str(label): float(score) for label, score in segment.class_scores.items()},
    )
