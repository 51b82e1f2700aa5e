"""A model keeps its frame rate and picture size, and recordings are brought to them."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import bench
from bench import BenchError, Recording, Stream
from bench.evaluation.frame_format import FrameFormat, Resampler, in_format
from bench.io.media import probe
from bench.io.media.video import write_video
from tests.compatibility import cases
from tests.evaluation import toys
from tests.evaluation.swings import QUICK_DT, clip, dataset, slow_and_fast

QUIET = {"jobs": 1, "mlflow": False, "figures": False}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """`dt`, trained at 30 frames a second and saved."""
    folder = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(folder))
        data = dataset(slow_and_fast([30] * 4))
        bench.fit("dt", data, everything=True, out=folder / "dt.model", settings=QUICK_DT, jobs=1)
    return bench.load_model(folder / "dt.model")


@pytest.mark.parametrize(("fps", "side"), [(60, 64), (50, 64), (120, 64), (25, 64), (15, 64), (60, 192)])
def test_a_saved_model_tells_speeds_apart_in_any_format(model, fps, side):
    for recording, label in slow_and_fast([fps], first_seed=50, side=side):
        (found,) = bench.predict(model, recording, whole=True)
        assert (found.span, found.label) == ((0, recording.n_frames), label)


def test_without_resampling_it_takes_fast_for_slow(model):
    as_they_come = replace(model, record=model.record.model_copy(update={"frames": FrameFormat()}))
    recording, _ = slow_and_fast([60], first_seed=50)[1]
    assert bench.predict(as_they_come, recording, whole=True)[0].label == "slow"


def test_spans_that_share_a_resampled_frame_each_get_an_answer(model):
    spans = [(0, 192), (100, 101), (100, 102), (101, 102), (191, 192)]
    assert [found.span for found in bench.predict(model, clip("new", 1.2, 120), spans=spans)] == spans


def test_a_preview_lasts_as_long_as_the_recording(model, tmp_path):
    write_video(tmp_path / "new.mp4", clip("new", 1.2, 60).colour(), 60)
    bench.predict(model, tmp_path / "new.mp4", whole=True, preview=tmp_path / "shown.mp4")
    shown = probe(tmp_path / "shown.mp4")
    assert shown.n_frames / shown.fps == pytest.approx(1.6)


def test_too_slow_or_too_small_is_refused_with_the_remedy(model):
    with pytest.raises(BenchError, match=r"has 10 frames a second.* works at 30\..*model_fps=10"):
        bench.predict(model, clip("new", 1, 10), whole=True)
    with pytest.raises(BenchError, match=r"have 12 pixels.* works at 64\..*model_side=12"):
        bench.predict(model, clip("new", 1, side=12), whole=True)


def test_a_run_on_mixed_rates_is_scored_on_each_recordings_own_frames(tmp_path):
    data = dataset(slow_and_fast([30, 60, 30, 25, 60, 15]), n_tested=4)
    run = bench.run("dt", data, settings=QUICK_DT, results=tmp_path, **QUIET)
    assert run.metrics["accuracy"] == 100
    assert [tested.n_frames for tested in run.recordings.values()] == [96, 96, 24, 24]
    assert run.cost.n_extracted == len(data.recordings)


def test_a_transfer_to_a_far_lower_rate_is_refused_before_any_work_and_the_remedy_works(tmp_path):
    source = dataset(slow_and_fast([60] * 3))
    target = dataset(slow_and_fast([20], first_seed=60), name="slower")
    with pytest.raises(BenchError, match="model_fps=20"):
        bench.transfer("dt", source, target, settings=QUICK_DT, results=tmp_path, **QUIET)
    assert not list(bench.core.paths.cache_root().glob("features/*"))
    settings = QUICK_DT | {"model_fps": 20}
    (run,) = bench.transfer("dt", source, target, settings=settings, results=tmp_path, **QUIET)
    assert run.metrics["accuracy"] == 100


@pytest.mark.parametrize(
    ("trained", "chosen"),
    [
        ([30, 30, 25], 30),
        ([29.97, 30, 30.02], 30),
        ([30, 60], 30),
        ([15, 30, 60, 60, 60], 30),
        ([1, 30, 30], 30),
    ],
)
def test_the_rate_comes_from_the_training_recordings_alone(trained, chosen):
    recordings = [clip(str(index), 1, fps, seconds=2) for index, fps in enumerate([*trained, 5, 5, 5, 5])]
    resampler = Resampler(bench.make_method("dt"), recordings)
    assert resampler.model_format(map(str, range(len(trained)))) == FrameFormat(chosen, 64)


@pytest.mark.parametrize("fps", [29.97, 28.9, 30.4])
def test_nearly_the_same_rate_leaves_the_recording_and_its_cache_key_alone(fps):
    recording = clip("new", 1, fps)
    assert in_format(bench.make_method("dt"), recording, FrameFormat(30, 64)).recording is recording


@pytest.mark.parametrize("name", ["sec", "sec-layered", "sec-scan", "majority"])
def test_methods_that_work_in_seconds_take_every_rate_as_it_is(name):
    recordings = [Recording(str(fps), 9, fps, boxes=Stream(list)) for fps in (5, 60, 60)]
    assert Resampler(bench.make_method(name), recordings).model_format(["5", "60"]).fps == 0


def test_a_plug_in_segments_features_of_another_rate_on_their_own_frames(tmp_path):
    method, fps = toys.write_plugin(tmp_path), {"data.fps": 10}
    model = bench.fit(method, toys.write_dataset(tmp_path / "data"), "segment", settings=fps, jobs=1)
    values = np.eye(4, dtype=np.float32)[[1, 0]].repeat(25, axis=0)
    found = bench.predict(model, Recording("new", 50, 25, features=Stream(lambda: values)))
    assert [(*segment.span, segment.label) for segment in found] == [(0, 25, "stir"), (25, 50, "cut")]


def test_nothing_is_resampled_from_or_to_a_rate_that_was_only_assumed(tmp_path):
    data = toys.write_dataset(tmp_path / "data")
    assumed = bench.fit("features-svm", data, out=tmp_path / "assumed.model", jobs=1)
    stated = bench.fit("features-svm", data, settings={"data.fps": 15}, jobs=1)
    assert bench.predict(assumed, data / "take00", whole=True)
    with pytest.raises(BenchError, match=r"states no frame rate.* works at 15 .*data\.fps"):
        bench.predict(stated, data / "take00")
    with pytest.raises(BenchError, match=r"has 15 frames a second.* stated no rate.*model_fps"):
        bench.predict(tmp_path / "assumed.model", data / "take00", settings={"data.fps": 15})
    both = {"data.fps": 15, "model_fps": 15}
    assert bench.predict(tmp_path / "assumed.model", data / "take00", settings=both) == bench.predict(
        assumed, data / "take00"
    )


def test_a_model_of_format_1_resamples_only_if_it_is_told_its_rate(caplog):
    path = next(cases.FIXTURES.glob("*/models/features-svm.model"))
    usual = cases.tabletop().recordings["Chain_s2_01"]
    values = usual.features().repeat(2, axis=0)
    doubled = Recording("doubled", len(values), 2 * usual.fps, features=Stream(lambda: values))
    assert bench.predict(path, doubled) == bench.predict(path, replace(doubled, fps=usual.fps))
    assert "fit the model again" in caplog.text
    told = bench.predict(path, doubled, settings={"model_fps": usual.fps})
    assert told == [replace(s, start=2 * s.start, stop=2 * s.stop) for s in bench.predict(path, usual)]


def test_a_mistyped_rate_is_refused_before_it_fills_memory():
    recording = Recording("take", 1000, 0.001, features=Stream(list))
    with pytest.raises(BenchError, match="would pass the limit"):
        in_format(bench.make_method("features-svm"), recording, FrameFormat(30))


def test_a_plug_in_without_the_parameter_is_told_to_add_it():
    @dataclass
    class Bare(bench.Method):
        needs = (("colour",),)
        extract = fit = classify = None

    with pytest.raises(BenchError, match="added the field model_fps"):
        in_format(Bare(), clip("new", 1, 10), FrameFormat(30))
