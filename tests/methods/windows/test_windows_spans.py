import tracemalloc

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.segment import Segment, Span, constant_spans
from bench.methods.method import Example, Features
from bench.methods.windows.spans import (
    centred_window,
    frame_classes,
    frame_members,
    running_sums,
    spread_sample,
)

PARALLEL = [Segment(1, 5, "a"), Segment(2, 3, "b"), Segment(6, 7, "Unknown")]


def test_windows_are_centred_and_cut_off_at_the_ends():
    assert [centred_window(frame, 5, 10) for frame in (0, 4, 9)] == [(0, 3), (2, 7), (7, 10)]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 700), st.integers(1, 600)), max_size=8))
def test_running_sums_equal_plain_sums_and_read_each_covered_frame_once(pairs):
    spans = sorted((Span(start, start + length) for start, length in pairs), key=lambda span: span.stop)
    values, reads = np.arange(2600).reshape(-1, 2) ** 2, np.zeros(1300, int)

    def sum_over(start, stop):
        reads[start:stop] += 1
        return values[start:stop].sum(axis=0)

    for span, total in zip(spans, running_sums(spans, sum_over), strict=True):
        np.testing.assert_array_equal(total, values[span.start : span.stop].sum(axis=0))
    assert reads.tolist() == [any(a <= frame < b for a, b in spans) for frame in range(1300)]


def test_sliding_keeps_only_the_open_windows():
    windows = [centred_window(frame, 11, 2000) for frame in range(2000)]
    tracemalloc.start()
    assert sum(1 for _ in running_sums(windows, lambda start, stop: np.ones(10_000))) == 2000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 80_000


def test_parallel_actions_both_count_and_unknown_frames_have_no_class():
    members = frame_members(Example(Features({}, 8), PARALLEL, "s1"), ["Idle", "a", "b"], "Idle")
    assert [np.flatnonzero(row).tolist() for row in members] == [[0], [1], [1, 2], [1], [1], [0], [], [0]]


def test_the_shorter_of_parallel_actions_labels_the_frame():
    assert frame_classes(Example(Features({}, 8), PARALLEL, "s1"), ["Idle", "a", "b"], "Idle").tolist() == [
        0,
        1,
        2,
        1,
        1,
        0,
        -1,
        0,
    ]


def test_runs():
    assert constant_spans(np.array([3, 3, 1, 3])) == [(0, 2), (2, 3), (3, 4)]
    assert constant_spans(np.array([], int)) == []


def test_the_sample_keeps_rare_classes_whole_and_spreads_over_common_ones():
    labels = np.repeat([0, 1, 2], [1000, 4, 100])
    rows = spread_sample(np.eye(4, dtype=bool)[labels], 24)
    assert np.bincount(labels[rows]).tolist() == [10, 4, 10]
    assert rows[:10].tolist() == list(range(50, 1000, 100))
