"""Predictions that were scored on labels alone hold for every dataset with those labels and folds."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.records.run import Run


def joined_by_labels(columns: Mapping[Hashable, list[Run]]) -> dict[Hashable, list[Run]]:
    """The columns, with such runs moved to each column that has the same labels and streams besides."""
    joined = {key: list(runs) for key, runs in columns.items()}
    with_streams = {key: runs[-1] for key, runs in columns.items() if not runs[-1].dataset.labels_only}
    for key, runs in columns.items():
        outside = [run for run in runs if run.method.outside and run.dataset.labels_only]
        hosts = [host for host, run in with_streams.items() if outside and _scored_alike(outside[-1], run)]
        for host in hosts:
            joined[host] += outside
        if hosts:
            joined[key] = [run for run in joined[key] if run not in outside]
    return {key: sorted(runs, key=lambda run: (run.created, run.id)) for key, runs in joined.items() if runs}


def _scored_alike(run: Run, other: Run) -> bool:
    if (run.protocol.hash, run.simulated) == (other.protocol.hash, other.simulated):
        with suppress(BenchError):  # A run that was copied without its truth still has its own column.
            return _test_side(run) == _test_side(other)
    return False


def _test_side(run: Run) -> dict[str, Hashable]:
    """All that a score takes from each test recording. Its length plays no part in classifying."""
    truth, segments = run.truth(), run.protocol.task == "segment"
    return {
        key: (item.fold, item.subject, segments and item.n_frames, _labels(truth.get(key, ()), segments))
        for key, item in run.recordings.items()
    }


def _labels(truth: Sequence[Segment], timed: bool) -> Hashable:
    """The actions with their frames, but for a clip's one label, whose end labels alone do not give."""
    if not timed and [segment.start for segment in truth] == [0]:
        return truth[0].label
    return tuple(sorted((*segment.span, segment.label, segment.hand or "") for segment in truth))
