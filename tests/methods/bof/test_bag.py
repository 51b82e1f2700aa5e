"""Trajectory rows are made up here: the extractor has its own tests. STIP runs from pixels."""

import cv2
import numpy as np
import pytest

import bench
from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment, Span
from bench.core.settings import parameters_of
from bench.features.extraction import held_features
from bench.features.workers import Workers
from bench.methods.bof.trajectories import Trajectories
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Features, Shown, Training


def tracks(labels, seed):
    """Three tracks centred on each labelled frame, whose descriptors depend on the label."""
    frames = np.repeat([frame for frame, label in enumerate(labels) if label != "-"], 3).astype(int)
    rows = np.random.default_rng(seed).random((len(frames), 436), np.float32)
    rows[[labels[frame] == "a" for frame in frames], ::2] += 1
    rows[:, 0] = frames + 7
    return Features({"rows": rows}, len(labels))


@pytest.fixture(scope="module", params=["dt", "idt-fv"])
def method(request):
    method = make_method(request.param, {"words": 4, "window_frames": 5})
    segments = (Segment(10, 40, "a"), Segment(40, 70, "b"))
    examples = [
        Example(tracks("-" * 10 + "a" * 30 + "b" * 30, seed), segments, f"s{seed}") for seed in range(3)
    ]
    method.fit(Training(examples, "segment"))
    return method


def test_segments_begin_and_end_where_their_tracks_are_centred(method):
    predicted = method.segment(tracks("b" * 20 + "-" * 20 + "a" * 20, 9))
    assert [segment.label for segment in predicted] == ["b", "a"]
    np.testing.assert_allclose([segment.span for segment in predicted], [(0, 20), (40, 60)], atol=2)


def test_a_sliding_window_equals_one_encoded_afresh(method):
    features = tracks("ab" * 20 + "-" * 12, 9)
    windows = [Span(start, start + 9) for start in range(43)]
    slid = list(method.encode(features, windows))
    for window, vector in zip(windows, slid, strict=True):
        np.testing.assert_allclose(vector, next(method.encode(features, [window])), atol=2e-3)
    assert not slid[-1].any()


def test_a_restored_model_predicts_the_same(method):
    restored = make_method(Trajectories, parameters_of(method))
    assert all(array.dtype != object for array in method.state().values())
    restored.restore(method.state())
    assert restored.segment(tracks("aaabbb" * 5, 9)) == method.segment(tracks("aaabbb" * 5, 9))


def test_only_the_extractors_settings_enter_the_cache_key():
    def key(name, **settings):
        return make_method(name, settings).extraction_key()

    assert key("idt") == key("idt-fv") == key("idt", words=10, decoder="viterbi") != key("dt")
    assert key("dt") != key("dt", **{"tracks.length": 12})
    assert key("stip") == key("stip", encoding="words") != key("stip", **{"points.k": 0.001})


def test_descriptors_can_be_chosen():
    method = make_method("idt-fv", {"encoding": "words", "words": 2, "descriptors": "[mbhx,mbhy]"})
    method.fit(Training([Example(tracks("ab" * 9, 0), (Segment(0, 18, "a"),), "s")]))
    assert method.head.planes.weights.shape == (1, 4)
    with pytest.raises(BenchError, match="no descriptor 'mbh': choose from shape, hog, hof, mbhx, mbhy"):
        make_method("dt", {"descriptors": ["mbh"]})


def shaking(direction, seed, n_frames=48):
    """A square that goes back and forth along `direction`."""
    centre, frames = 32 + np.random.default_rng(seed).integers(-6, 7, 2), []
    for index in range(n_frames):
        corner = centre + np.array(direction) * abs((index + seed) % 12 - 6) * 2 - 10
        frames.append(cv2.rectangle(np.zeros((64, 64, 3), np.uint8), (*corner, 10, 10), (255,) * 3, -1))
    return Recording(f"clip{seed}", n_frames, colour=Stream(lambda: iter(frames)))


def extracted(method, recording):
    return Features(
        {"rows": np.concatenate([c["rows"] for c in method.extract(recording)])}, recording.n_frames
    )


def test_stip_tells_motions_apart_and_draws_its_points():
    method, ways = make_method("stip", {"encoding": "words", "words": 8}), {"across": (1, 0), "down": (0, 1)}
    method.fit(
        Training(
            [
                Example(extracted(method, shaking(way, seed)), (Segment(0, 48, label),), f"s{seed}")
                for label, way in ways.items()
                for seed in range(3)
            ]
        )
    )
    for label, way in ways.items():
        recording = shaking(way, 7)
        features = extracted(method, recording)
        assert method.classify(features, [Span(0, 48)])[0].label == label
    drawn = list(method.preview(Shown(recording, features, ())))
    marked = {index for index, frame in enumerate(recording.colour()) if (frame != drawn[index]).any()}
    assert marked == {int(t) + step for t in features.arrays["rows"][:, 6] for step in (-1, 0, 1)}


@pytest.mark.parametrize("recording", [shaking((0, 0), 0), shaking((1, 0), 0, n_frames=3)])
def test_a_method_can_be_fitted_and_asked_without_any_feature(recording):
    method = make_method("stip")
    features, whole = extracted(method, recording), Span(0, recording.n_frames)
    assert features.arrays["rows"].shape == (0, 171)
    method.fit(Training([Example(features, (Segment(*whole, x),), f"s{i}") for i, x in enumerate("abbb")]))
    assert method.classify(features, [whole])[0].label == "b"
    assert [(segment.span, segment.label) for segment in method.segment(features)] == [(whole, "Unknown")]


def test_the_size_is_estimated_from_a_sample_of_the_frames():
    method, moving, still = Trajectories(), shaking((1, 0), 0, 300), shaking((0, 0), 0, 300)
    kept = sum(chunk["packed"].nbytes for chunk in method.for_cache(method.extract(moving)))
    assert method.estimate_bytes(moving) == pytest.approx(kept, rel=0.25)
    assert method.estimate_total_bytes([moving] * 50 + [still] * 50) == pytest.approx(50 * kept, rel=0.25)
    assert method.estimate_total_bytes([moving]) == method.estimate_bytes(still) == 0


def test_runs_use_the_compact_rows_and_python_gets_the_exact_ones(tmp_path):
    method, recording = Trajectories(), shaking((1, 0), 0)
    bench.extract(method, recording, tmp_path / "rows.npy")
    with held_features(method, recording, Workers(1)) as compact:
        exact = bench.features_of(method, recording)
        np.testing.assert_array_equal(exact.arrays["rows"], np.load(tmp_path / "rows.npy"))
        np.testing.assert_array_equal(exact.arrays["rows"], extracted(method, recording).arrays["rows"])
        assert set(compact.arrays) == {"runs", "packed"}
        np.testing.assert_array_equal(method.rows(compact).values, method.rows(exact).values)
        drawn = method.preview(Shown(recording, compact, ()))
        assert any((frame != picture).any() for frame, picture in zip(recording.colour(), drawn, strict=True))


def test_what_a_subclass_extracts_beside_the_rows_is_kept():
    chunks = [{"rows": tracks("ab", 0).arrays["rows"], "mine": np.ones(2)}, {"mine": np.ones(3)}]
    assert sum(len(chunk.get("mine", ())) for chunk in Trajectories().for_cache(iter(chunks))) == 5
