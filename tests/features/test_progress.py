import numpy as np
import pytest

import bench
from bench.features import progress
from bench.features.extraction import MethodFactory, extracted
from bench.features.workers import Workers
from bench.methods.loading.registry import find_preset


class Twice(bench.FrameMethod):
    needs = (("colour",),)

    def extract(self, recording):
        list(recording.colour())
        return {"mean": np.array([rgb.mean() for rgb in recording.colour()])}


def take(n_frames):
    colour = bench.Stream(lambda: iter(np.zeros((n_frames, 2, 2, 3), np.uint8)), recipe="black")
    return bench.Recording(f"take{n_frames}", n_frames, colour=colour)


@pytest.fixture
def steps(monkeypatch):
    """The bar's count and total, each time that it moves."""
    seen = []

    def update(bar, n):
        bar.n += n
        seen.extend([(bar.n, bar.total)] if n else [])

    monkeypatch.setattr(progress.tqdm, "update", update)
    return seen


def test_one_recording_moves_the_bar_frame_by_frame_in_each_pass(steps, tmp_path):
    bench.features_of(Twice(), take(3))
    bench.extract(Twice, take(2), tmp_path / "features.npy")
    assert steps == 2 * [(1, 3), (2, 3), (3, 3)] + 2 * [(1, 2), (2, 2)]


def test_a_dataset_has_one_bar_over_all_its_frames(steps):
    with extracted(MethodFactory.of(find_preset(Twice)), [take(3), take(2)], Workers(1)):
        assert steps == [(count, 5) for count in (1, 2, 3, 1, 2, 3, 4, 5, 4, 5)]
