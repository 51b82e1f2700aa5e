"""Refusing data in which a method finds next to nothing, since its answers would be guesses."""

import logging
from collections.abc import Iterator, Sequence

from bench.core.errors import BenchError, blamed
from bench.core.segment import UNKNOWN, Span
from bench.evaluation.experiment import Subset
from bench.features.extraction import Extracted
from bench.methods.method import Method

_log = logging.getLogger(__name__)


def require_features(method: Method, side: Sequence[Subset], features: Extracted, *, tested: bool) -> None:
    """Refuse if most actions give no features. `side` is one fold's training data, or all the test data."""
    causes = [cause for data in side for cause in _causes(method, data, features)]
    if not (lacking := [cause for cause in causes if cause]):
        return
    unit = "spans" if side[0].protocol.task == "classify" else "recordings"
    count = f"{len(lacking)} of the {len(causes)} {'test' if tested else 'training'} {unit}"
    found = f"{count} of {side[0].dataset.name} give no features. In {lacking[0]}"
    if 2 * len(lacking) > len(causes):
        raise BenchError(
            f"{found}\nChange that, or use another method. If nothing is meant to happen in them, "
            "name their class with --set data.background=LABEL."
        )
    if tested:
        _log.warning("%s\nActions without features are labelled %s.", found, UNKNOWN)


def _causes(method: Method, data: Subset, features: Extracted) -> Iterator[str]:
    """For each action to classify or recording to segment, why it gives no features; empty if it does."""
    for name in sorted(data.names):
        seen = data.seen(name)
        truth = seen.segments(data.truth(name))
        spans = [action.span for action in truth if action.label != data.protocol.background_label]
        if spans and data.protocol.task == "segment":
            spans = [Span(0, seen.recording.n_frames)]
        with blamed(name):
            causes = method.featureless(features.cache.features(features.entries[seen.recording.id]), spans)
        yield from (f"{seen.recording.id}, {cause}." if cause else "" for cause in causes)
