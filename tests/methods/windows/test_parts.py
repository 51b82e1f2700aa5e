"""Extractors, encoders, heads and the decoder, put together as a user does it."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import bench
from bench import BenchError, Encoder, Features, FrameMethod, Head, Span, Training, make_method
from bench.core.settings import parameters_of
from bench.evaluation.grid import variants
from bench.features.extractor import Extractor
from bench.features.keys import method_digest
from bench.methods.features_svm import FeaturesSvm
from bench.methods.windows import WindowMethod
from tests.evaluation.test_models import rewritten
from tests.evaluation.toys import write_dataset
from tests.methods.bof.test_bag import shaking, tracks
from tests.methods.superpixel.test_method import generated
from tests.methods.windows.test_windows import ACTIONS, accuracy, example, takes

ROOT = Path(__file__).parents[3]
NEIGHBOURS = f"{ROOT}/examples/neighbours.py:Neighbours"
COLOURS = f"{ROOT}/examples/colour_histograms.py:ColourHistograms"


@dataclass
class Maximum(Encoder):
    power: float = 1.0

    def fit(self, training, method):
        pass

    def encode(self, rows, spans):
        return [np.abs(rows.between(*span)).max(axis=0) ** self.power for span in spans]

    def state(self):
        return {}

    def restore(self, state):
        pass


@dataclass
class Smoothing(Head):
    """Least squares on each window and its two neighbours in time."""

    sequential = True

    def context(self, vectors):
        padded = np.pad(vectors, ((1, 1), (0, 0)), "edge")
        return np.column_stack([padded[:-2] + vectors + padded[2:], np.ones(len(vectors))])

    def fit(self, training):
        pairs = [(self.context(vectors), members) for vectors, members, _ in training.sequences()]
        self.lengths = [len(members) for _, members in pairs]
        self.weights = np.linalg.lstsq(*map(np.concatenate, zip(*pairs, strict=True)), rcond=None)[0]

    def scores(self, vectors):
        self.last_length = len(vectors)
        return self.context(vectors) @ self.weights

    def state(self):
        return {"layer.0.weight": self.weights}

    def restore(self, state):
        self.weights = state["layer.0.weight"]


@pytest.mark.parametrize("decoder", ["none", "viterbi"])
@pytest.mark.parametrize("head", ["svm", NEIGHBOURS, Smoothing])
@pytest.mark.parametrize(
    "encoder", [{"encoding": "mean"}, {"encoding": "words", "words": 12}, {"encoding": "fisher", "words": 4}]
)
def test_any_encoder_goes_with_any_head_and_decoder(encoder, head, decoder):
    settings = {**encoder, "head": head, "decoder": decoder, "window_frames": 9}
    method, restored = make_method("features-svm", settings), make_method("features-svm", settings)
    method.fit(Training(takes(), "segment"))
    restored.restore(method.state())
    predicted = method.segment(example(ACTIONS).features)
    assert accuracy(ACTIONS, predicted) > 0.85
    assert restored.segment(example(ACTIONS).features) == predicted


@pytest.mark.parametrize(
    "settings", [{"encoding": "mean"}, {"encoding": "words", "words": 8}, {"weights": [0, 0, 1]}]
)
def test_superpixel_groups_take_other_encoders_and_heads(settings):
    random, method = np.random.default_rng(0), make_method("superpixel", {**settings, "head": NEIGHBOURS})
    method.fit(Training([generated(random, name) for name in "abc"], "segment"))
    found = method.classify(generated(random, "d").features, [Span(20, 35), Span(190, 205)])
    assert [segment.label for segment in found] == ["Idle", "act"]


@pytest.mark.parametrize("encoding", ["mean", "words", "fisher"])
def test_every_encoder_refuses_another_width_and_names_a_frame_with_nan(encoding):
    method, examples = make_method("features-svm", {"encoding": encoding}), takes()
    method.fit(Training(examples))
    with pytest.raises(BenchError, match="trained on 4 features a frame, but this recording has 1"):
        method.classify(Features({"values": np.ones((9, 1))}, 9), [Span(0, 9)])
    examples[0].features.arrays["values"][30] = np.nan
    with pytest.raises(BenchError, match=r"NaN .* for frame 30"):
        method.fit(Training(examples))


def test_a_presets_values_for_a_replaced_part_are_dropped_and_a_users_are_refused():
    method = make_method("dt", {"head": NEIGHBOURS, "neighbours.k": "1", "encoding": "mean"})
    segments = (bench.Segment(0, 20, "a"), bench.Segment(20, 40, "b"))
    method.fit(Training([bench.Example(tracks("a" * 20 + "b" * 20, 0), segments, "s")]))
    assert [s.label for s in method.classify(tracks("bbbaaa", 1), [Span(0, 3), Span(3, 6)])] == ["b", "a"]
    assert parameters_of(method)["head"] == "neighbours.py:Neighbours"
    with pytest.raises(BenchError, match=r"no parameter 'svm\.kernel'"):
        make_method("dt", {"head": NEIGHBOURS, "svm.kernel": "chi2"})


def test_a_sweep_gives_each_head_its_own_settings():
    found = variants(["dt", "majority"], {"head": ["svm", NEIGHBOURS], "neighbours.k": [1, 3]})
    swept = [preset for candidates in found for preset in candidates.presets]
    assert [preset.changes().get("neighbours.k") for preset in swept] == [None, 1, 3, None]


def test_a_sequential_head_sees_whole_recordings_and_spans():
    method = make_method("features-svm", {"head": Smoothing, "window_frames": 1, "stride_frames": 2})
    method.fit(Training(takes(), "classify"))
    assert method.head.lengths == [120] * 4
    method.segment(example(ACTIONS).features)
    assert method.head.last_length == 120
    assert method.classify(example(ACTIONS).features, [Span(80, 120)])[0].label == "pour"
    assert method.head.last_length == 20


def test_a_users_encoder_has_parameters_under_its_name():
    method = make_method("features-svm", {"encoding": Maximum, "maximum.power": "2"})
    method.fit(Training(takes(noise=0.05)))
    assert method.encoding.power == 2
    assert method.classify(example(ACTIONS, noise=0.05).features, [Span(80, 120)])[0].label == "pour"


@pytest.mark.parametrize("name", ["colour_histograms.py", "neighbours.py"])
def test_the_docs_show_the_examples(name):
    example = (ROOT / "examples" / name).read_text()
    assert f"```python\n{example}```" in (ROOT / "docs" / "own-method.md").read_text("utf-8")


def test_the_example_extractor_and_head_run_together(tmp_path):
    def filmed(name, channel):
        frames = np.zeros((6, 8, 8, 3), np.uint8)
        frames[..., channel] = 200
        return bench.Recording(name, 6, subject=name, colour=bench.Stream(lambda: iter(frames)))

    method = make_method(COLOURS, {"bins": 2, "head": NEIGHBOURS, "neighbours.k": 1})
    features = [bench.features_of(method, filmed(f"s{n}", n % 2)) for n in range(4)]
    labelled = zip(features[:2], ["red", "green"], strict=True)
    method.fit(
        Training([bench.Example(own, (bench.Segment(0, 6, label),), label) for own, label in labelled])
    )
    assert features[0].arrays["colours"].shape == (6, 8)
    assert [method.classify(own, [Span(0, 6)])[0].label for own in features[2:]] == ["red", "green"]


@pytest.mark.parametrize("name", ["dt", COLOURS])
def test_a_heads_source_is_in_the_methods_digest_and_not_in_the_cache_key(tmp_path, name):
    path = Path(shutil.copy(ROOT / "examples" / "neighbours.py", tmp_path))
    methods = [make_method(name), make_method(name, {"head": f"{path}:Neighbours"})]
    methods.append(make_method(name, {"head": f"{path}:Neighbours", "neighbours.k": 2}))
    digests = [method_digest(method) for method in methods]
    path.write_text(path.read_text().replace("mean", "sum"))
    methods.append(make_method(name, {"head": f"{path}:Neighbours"}))
    assert len({*digests, method_digest(methods[-1])}) == 4
    assert len({Extractor(method).digest for method in methods}) == 1
    assert Extractor(make_method(COLOURS, {"bins": 2})).digest != Extractor(make_method(COLOURS)).digest


def test_a_model_runs_a_users_head_only_once_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data, head = write_dataset(tmp_path / "data"), Path(shutil.copy(NEIGHBOURS.rpartition(":")[0], tmp_path))
    settings = {"head": "neighbours.py:Neighbours", "neighbours.k": 2}
    fitted = bench.fit("features-svm", data, out="model", settings=settings, jobs=1)
    (tmp_path / "presets").mkdir()
    (preset := tmp_path / "presets" / "near.toml").write_text(
        f'implementation = "{fitted.record.method.implementation}"\n'
        'parameters.head = "../neighbours.py:Neighbours"'
    )
    for loaded in (
        bench.load_model("model", settings={"head": settings["head"]}),
        bench.load_model("model", str(preset)),
    ):
        assert loaded.method.head.k == 2
        assert bench.predict(loaded, data / "take00") == bench.predict(fitted, data / "take00")
    head.write_text("open('ran', 'w')")
    with pytest.raises(BenchError, match=r"may not run by itself.*--set head=neighbours\.py:Neighbours"):
        bench.load_model("model")
    assert not Path("ran").exists()


def test_a_state_dicts_names_are_saved_and_paths_are_refused(tmp_path):
    data = write_dataset(tmp_path / "data")
    model = bench.fit("features-svm", data, out=tmp_path / "model", settings={"head": Smoothing}, jobs=1)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert "head.layer.0.weight.npy" in archive.namelist()
    loaded = bench.load_model(tmp_path / "model", settings={"head": Smoothing})
    assert bench.predict(loaded, data / "take00") == bench.predict(model, data / "take00")
    for name in ("../x", "a/b", "a\\b", "a..b", ""):
        model.method.head.state = lambda name=name: {name: np.zeros(1)}
        with pytest.raises(BenchError, match="gave an array called"):
            model.save(tmp_path / "other")


@dataclass
class Released(WindowMethod):
    """A method that is its own encoder."""

    needs = (("features",),)

    def extract(self, recording):
        return {"values": recording.features()}

    def fit_encoder(self, training):
        self.scale = np.array(2.0)

    def encode(self, features, spans):
        return (self.scale * features.arrays["values"][start:stop].mean(axis=0) for start, stop in spans)

    def encoder_state(self):
        return {"scale": self.scale}

    def restore_encoder(self, state):
        self.scale = state["scale"]


def test_a_method_that_is_its_own_encoder_opens_its_model_of_format_1(tmp_path):
    data, path = write_dataset(tmp_path / "data"), tmp_path / "model"
    settings = {"svm.kernel": "chi2", "svm.costs": "[10]", "decoder": "viterbi"}
    fitted = bench.fit(Released, data, out=tmp_path / "new", settings=settings, jobs=1)
    with zipfile.ZipFile(tmp_path / "new") as new, zipfile.ZipFile(path, "w") as old:
        for name in new.namelist():
            old_name = name.replace("encoder.", "").replace("head.", "svm_").replace("decoder.", "decoder_")
            old.writestr(old_name, new.read(name))
    rewritten(
        path,
        "model.json",
        lambda text: text.replace(b'"format": 2', b'"format": 1').replace(b'"head": "svm",', b""),
    )
    found = bench.predict(bench.load_model(path, Released), data / "take00")
    assert found == bench.predict(fitted, data / "take00") != []


def test_a_subclass_of_the_shipped_method_may_read_colour():
    class Brightness(FeaturesSvm):
        needs = (("colour",),)

        def extract(self, recording):
            return {"level": np.array([rgb.mean() for rgb in recording.colour()])}

    method, recording = make_method(Brightness), shaking((1, 0), 0)
    assert not method.estimate_bytes(recording)
    assert method.rows(bench.features_of(method, recording)).values.shape == (48, 1)
    assert Extractor(method).digest != Extractor(make_method("features-svm")).digest


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "gave no array"),
        ({"flow": np.zeros((9, 2))}, r"'flow' as float64 \(9, 2\) for a recording of 10 frames"),
        ({"name": np.array(["a"] * 10)}, "Give real numbers"),
        ({"a": np.ones(10), "b": np.where(np.arange(10) == 4, np.nan, 0)}, "NaN .* for frame 4"),
    ],
)
def test_an_extractors_mistakes_are_named(arrays, message):
    class Mine(FrameMethod):
        def extract(self, recording):
            return arrays

    with pytest.raises(BenchError, match=message):
        Mine().fit(Training([bench.Example(Features(arrays, 10), (bench.Segment(0, 10, "a"),), "s")]))


@dataclass
class OneScore(Smoothing):
    def scores(self, vectors):
        return super().scores(vectors)[:, :1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"head": "forest"}, "no head called 'forest'. Choose from svm"),
        ({"head": COLOURS}, "not a subclass of bench.Head"),
        ({"head": NEIGHBOURS.replace(":Neighbours", ":Near")}, "Its heads are: Neighbours"),
        ({"head": OneScore}, r"OneScore.scores gave shape \(240, 1\), not \(240, 4\)"),
        ({"encoding": "max-n"}, "needs superpixel groups"),
    ],
)
def test_a_wrong_part_is_named(settings, message):
    with pytest.raises(BenchError, match=message):
        make_method("features-svm", settings).fit(Training(takes(), "segment"))


@dataclass
class Scaled(Smoothing):
    factor: float = 1.0
    least_subjects: int = 1

    def fit(self, training):
        if len(set(training.samples().subjects)) < self.least_subjects:
            raise BenchError("too few subjects")
        super().fit(training)

    def scores(self, vectors):
        return super().scores(vectors) * self.factor


def test_the_decoder_does_not_depend_on_the_scale_of_a_heads_scores():
    found = []
    for factor in (1, 2**-14, 2**14):
        method = make_method("features-svm", {"head": Scaled(factor), "window_frames": 3})
        method.fit(Training(takes(noise=1.0), "segment"))
        found.append([(s.span, s.label) for s in method.segment(example(ACTIONS, noise=1.0).features)])
    assert found[0] == found[1] == found[2]
    assert [label for _, label in found[0]] == [action.label for action in ACTIONS]


@pytest.mark.parametrize(("encoding", "n_fits"), [("mean", 1), ("words", 4), (Maximum, 4)])
def test_an_encoder_that_may_memorise_subjects_is_fitted_anew_for_the_decoder(encoding, n_fits, monkeypatch):
    method = make_method(
        "features-svm", {"encoding": encoding} | ({"words": 8} if encoding == "words" else {})
    )
    fit_encoder, subjects = type(method).fit_encoder, []

    def noting(self, training):
        subjects.append({example.subject for example in training.examples})
        fit_encoder(self, training)

    monkeypatch.setattr(type(method), "fit_encoder", noting)
    method.fit(Training(takes(), "segment"))
    assert len(subjects) == n_fits
    assert all(inner < subjects[0] for inner in subjects[1:])


def test_a_failure_on_an_inner_fold_is_reported():
    method = make_method("features-svm", {"head": Scaled(least_subjects=4)})
    with pytest.raises(BenchError, match=r"calibrate the decoder.*fitted without .*too few subjects"):
        method.fit(Training(takes(), "segment"))


def test_only_a_decoder_without_held_out_scores_gives_a_warning(caplog):
    method, (first, second, *_) = make_method("features-svm", {"head": Smoothing}), takes()
    idle = bench.Example(second.features, (), second.subject)
    method.fit(Training([first, idle], "segment"))  # The fold without `first` has nothing to learn from.
    assert not caplog.text
    method.fit(Training([first], "segment"))
    assert "calibrated on scores of the training data" in caplog.text


@dataclass
class Coarse(Smoothing):
    def wanted_step_frames(self, action_frames):
        return min(action_frames) // 2


def test_a_head_may_ask_for_longer_steps_which_a_saved_model_keeps():
    method, restored = (make_method("features-svm", {"head": Coarse, "decoder": "none"}) for _ in range(2))
    method.fit(Training(takes(), "segment"))
    assert (method.window, method.head.lengths) == (15, [16] * 4)
    restored.restore(method.state())
    assert restored.segment(example(ACTIONS).features) == method.segment(example(ACTIONS).features)
    assert restored.head.last_length == 16
