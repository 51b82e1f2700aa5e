"""What gives no features gets no action's label, and data that mostly gives none is refused."""

from dataclasses import replace

import numpy as np
import pytest

import bench
from bench import BenchError, Recording, Segment, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import IDLE, UNKNOWN
from tests.evaluation.swings import QUICK_DT, clip, dataset, slow_and_fast

QUIET = {"jobs": 1, "mlflow": False, "figures": False}


def still(seeds, label="slow"):
    return [(clip(f"still{seed}", 0, seconds=0.8, seed=seed), label) for seed in seeds]


def apart(seed):
    """Two boxes that never touch."""
    low = np.tile([[0.0, seed], [90, 90]], (20, 1))
    boxes = BoxTracks(np.arange(20).repeat(2), np.tile([1, 2], 20), low, low + 9, {1: "hand", 2: "cup"})
    return Recording(f"apart{seed}", 20, boxes=Stream(lambda: boxes))


@pytest.mark.parametrize(
    ("method", "labelled", "cause"),
    [
        ("dt", slow_and_fast([30, 30], seconds=0.5), "15 frames are too short for a trajectory"),
        ("idt", still(range(4)), "nothing moves"),
        ("stip", still(range(4)), "interest point"),
        ("superpixel", still(range(4)), "nothing large enough for a group"),
        ("sec", [(apart(seed), "cut") for seed in range(4)], "no contacts"),
        ("sec-scan", [(apart(seed), "cut") for seed in range(4)], "no contacts"),
    ],
)
@pytest.mark.parametrize("task", ["classify", "segment"])
def test_run_and_fit_refuse_with_the_cause(method, labelled, cause, task, tmp_path):
    data = dataset(labelled, task=task)
    with pytest.raises(BenchError, match=f"2 of the 2 test .* give no features.*{cause}"):
        bench.run(method, data, results=tmp_path, **QUIET)
    with pytest.raises(BenchError, match=f"2 of the 2 training .* give no features.*{cause}"):
        bench.fit(method, data, jobs=1)


def test_either_side_of_a_transfer_is_refused(tmp_path):
    moving, calm = dataset(slow_and_fast([30, 30])), dataset(still(range(10, 14)), name="calm")
    with pytest.raises(BenchError, match="test spans of calm give no features"):
        bench.transfer("dt", moving, calm, settings=QUICK_DT, results=tmp_path, **QUIET)
    with pytest.raises(BenchError, match="training spans of calm give no features"):
        bench.transfer("dt", calm, moving, settings=QUICK_DT, results=tmp_path, **QUIET)


def test_a_few_without_features_are_unknown_and_earn_no_lucky_hits(tmp_path, caplog):
    data = dataset([*slow_and_fast([30] * 4), *still([20], "slow"), *still([21], "fast")], n_tested=4)
    run = bench.run("dt", data, settings=QUICK_DT, results=tmp_path, **QUIET)
    assert run.metrics["accuracy"] == 50
    assert "2 of the 4 test spans" in caplog.text


def test_predict_names_no_action_where_there_are_no_features(caplog):
    model = bench.fit("dt", dataset(slow_and_fast([30] * 3)), settings=QUICK_DT, jobs=1)
    short = clip("short", 1.2, seconds=0.4)
    assert bench.predict(model, short, whole=True) == bench.predict(model, short) == [Segment(0, 12, UNKNOWN)]
    assert "too short for a trajectory" in caplog.text
    moving = list(clip("moving", 1.2).colour())
    pausing = Recording("pausing", 168, 30, colour=Stream(lambda: iter(moving + moving[-1:] * 120)))
    assert [s.label for s in bench.predict(model, pausing, spans=[(0, 48), (90, 168)])] == ["fast", UNKNOWN]
    last = bench.predict(model, pausing)[-1]
    assert replace(last, start=0) == Segment(0, 168, UNKNOWN)
    assert 48 < last.start < 90


def test_stillness_may_be_the_background(tmp_path):
    data = dataset([*slow_and_fast([30] * 2), *still(range(10, 18), IDLE)])
    assert bench.run("dt", data, settings=QUICK_DT, results=tmp_path, **QUIET).metrics["accuracy"] == 100
