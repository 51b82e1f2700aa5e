"""Models saved by a release open, and predict what that release predicted."""

import json

import pytest

import bench
from tests.compatibility import cases

SAVED = sorted(cases.FIXTURES.glob("*/models/*.model"))


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_saved_model_predicts_the_same(path, caplog):
    model = bench.load_model(path, cases.PLUGIN if path.stem == "plugin" else None)
    assert not caplog.records
    released = json.loads(path.with_suffix(".json").read_text())
    for task, segments in cases.answers(model).items():
        assert [(s.start, s.stop, s.label) for s in segments] == [
            (row["start"], row["stop"], row["label"]) for row in released[task]
        ]
        for segment, row in zip(segments, released[task], strict=True):
            assert segment.score == pytest.approx(row["score"], abs=0.01)
            assert segment.class_scores == pytest.approx(row["class_scores"], abs=0.01)
