"""The method dino, with a tiny encoder of random weights."""

import shutil

import numpy as np
import pytest

import bench
from bench import BenchError, Example, Recording, Segment, Span, Stream, Training, make_method
from bench.core import learned
from bench.features.extractor import Extractor
from bench.io.media.video import write_video
from tests.cli.test_comparing import bench as command_line
from tests.vision.embedding.encoders import blinking, write_encoder

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255)}


def clip(label, column):
    frames = blinking(12, COLOURS[label], column=column)
    return Recording(f"{label}{column}", len(frames), 15, colour=Stream(lambda: iter(frames)))


def test_without_the_extra_it_is_refused(monkeypatch):
    monkeypatch.setattr(learned, "installed", lambda: False)
    with pytest.raises(BenchError, match="The method dino needs PyTorch"):
        bench.features_of(make_method("dino"), clip("red", 0))


@pytest.mark.learned
def test_extract_writes_a_row_for_each_frame(tmp_path):
    write_video(tmp_path / "clip.mp4", blinking(20), 15)
    settings = "--set", f"model={write_encoder(tmp_path / 'encoder')}", "--set", "patches=24"
    command_line(
        "extract", "--features", "dino", tmp_path / "clip.mp4", "--out", tmp_path / "x.npy", *settings
    )
    values = np.load(tmp_path / "x.npy")
    assert (values.shape, values.dtype) == ((20, 16), np.float32)
    assert np.array_equal(values[0], values[2])
    assert not np.array_equal(values[2], values[3])


@pytest.mark.learned
def test_features_are_keyed_by_the_weights_and_not_by_their_place_or_the_head(tmp_path):
    def key(folder, **settings):
        return Extractor(make_method("dino", {"model": str(folder), **settings})).key(clip("red", 0)).digest

    first = key(write_encoder(tmp_path / "a"))
    assert key(shutil.copytree(tmp_path / "a", tmp_path / "b"), head="svm", device="cpu") == first
    assert key(tmp_path / "a", step_s=0) != first
    assert key(write_encoder(tmp_path / "a", seed=1)) != first


@pytest.mark.learned
def test_it_learns_and_its_state_is_refused_with_other_weights(tmp_path):
    settings = {"model": write_encoder(tmp_path), "patches": 24, "tcn.networks": 1, "tcn.updates": 40}

    def features(label, column):
        return bench.features_of(make_method("dino", settings), clip(label, column))

    method, restored = make_method("dino", settings), make_method("dino", settings)
    examples = [Example(features(c, place), (Segment(0, 12, c),), "s") for c in COLOURS for place in (0, 2)]
    method.fit(Training(examples))
    restored.restore(method.state())
    assert [restored.classify(features(c, 4), [Span(0, 12)])[0].label for c in COLOURS] == [*COLOURS]
    write_encoder(tmp_path, seed=1)
    with pytest.raises(BenchError, match="trained on features from other weights"):
        restored.restore(method.state())
