import signal
import threading

import numpy as np
import pytest

import bench
from bench.core.threads import MOST_THREADS, in_order, n_ahead, n_threads, using_threads


def test_one_thread_is_the_default_and_works_where_it_is_called():
    assert set(in_order(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}
    with using_threads(100):
        assert n_threads() == MOST_THREADS
    assert n_threads() == 1


def test_results_keep_their_order_when_a_later_call_ends_first():
    second_is_done = threading.Event()

    def square(number):
        if number == 0:
            assert second_is_done.wait(30)
        second_is_done.set()
        return number**2

    with using_threads(2):
        assert list(in_order(square, range(6))) == [0, 1, 4, 9, 16, 25]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_only_a_few_items_are_taken_ahead(count):
    items = iter(range(100))
    with using_threads(count):
        assert next(in_order(str, items)) == "0"
        assert next(items) == 1 + n_ahead()


def test_the_calling_thread_is_one_of_the_cores():
    together = threading.Barrier(3)

    def meet(number):
        if number < 3:
            together.wait(30)
        return threading.get_ident()

    with using_threads(3):
        used = set(in_order(meet, range(50)))
    assert len(used) == 3
    assert threading.get_ident() in used


def test_an_error_in_a_call_reaches_the_caller_in_its_turn():
    has_failed = threading.Event()

    def invert(number):
        if number == 0:
            has_failed.set()
        assert has_failed.wait(30)
        return 1 / number

    with using_threads(2):
        results = in_order(invert, [2, 0, 1])
        assert next(results) == 0.5
        with pytest.raises(ZeroDivisionError):
            next(results)


def test_ctrl_c_lets_the_call_end_that_others_may_wait_for():
    interrupted, ended = threading.Event(), []

    def work(number):
        if threading.current_thread() is threading.main_thread():
            interrupted.set()
            signal.raise_signal(signal.SIGINT)
            ended.append(number)
        assert interrupted.wait(30)

    outer = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with using_threads(2), pytest.raises(KeyboardInterrupt):
            list(in_order(work, range(2)))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, outer)
    assert ended


class Counting(bench.FrameMethod):
    needs = (("features",),)

    def extract(self, recording):
        return {"threads": np.full(recording.n_frames, n_threads())}


@pytest.mark.parametrize("jobs", [1, 3])
def test_one_recording_gets_all_the_jobs(jobs, tmp_path):
    recording = bench.Recording("take", 2, features=bench.Stream(lambda: np.ones((2, 1))))
    bench.extract(Counting, recording, tmp_path / "threads.npy", jobs=jobs)
    assert np.load(tmp_path / "threads.npy")[0] == jobs
    assert bench.features_of(Counting(), recording, jobs=jobs).arrays["threads"][0] == jobs
