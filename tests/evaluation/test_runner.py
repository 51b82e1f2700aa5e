import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

import bench
from bench import BenchError, Dataset, Fold, Method, Protocol, Recording, Segment, Stream
from bench.evaluation.recorder import record_predictions
from tests.evaluation.toys import traced, write_dataset, write_plugin

TRUTH = (Segment(20, 30, "cut"), Segment(0, 10, "stir"), Segment(0, 10, "cut"), Segment(10, 20, "pour"))


def small(task="classify", **changes):
    def recording(k):
        values = Stream(lambda: np.full((40, 1), k, np.float32), recipe=f"cut {k}")
        return Recording(
            f"cut{k}", 40, subject=f"p{k}", features=values, graphs=Stream(lambda: iter(()), recipe=f"{k}")
        )

    names = [f"cut{k}" for k in range(3)]
    folds = tuple(Fold(name, tuple(n for n in names if n != name), (name,)) for name in names)
    protocol = Protocol("p", task, folds, relabel={"pour": "Unknown"})
    recordings = {name: recording(k) for k, name in enumerate(names)}
    return replace(Dataset("small", recordings, dict.fromkeys(names, TRUTH), {"p": protocol}), **changes)


def spy(seen, answer=None):
    @dataclass
    class Spy(Method):
        needs = (("features", "depth"), ("features",))

        def extract(self, recording):
            seen.setdefault("recordings", []).append(recording)
            return {"values": recording.features()}

        def fit(self, training):
            seen.setdefault("fits", []).append((self, training))

        def classify(self, features, spans):
            seen["spans"] = spans
            return answer(spans) if answer else [Segment(*span, "cut", primary="7") for span in spans]

        def segment(self, features):
            return []

    return Spy


@pytest.fixture
def run(tmp_path):
    def call(*arguments, **options):
        return bench.run(
            *arguments,
            **{"results": tmp_path / "results", "jobs": 1, "mlflow": False, "figures": False} | options,
        )

    return call


def test_a_method_sees_nothing_that_tells_labels(run):
    seen = {}
    done = run(spy(seen), small())
    for recording in seen["recordings"]:
        assert (recording.id, recording.subject, list(recording.streams)) == ("recording", None, ["features"])
        assert (recording.features.sources, recording.features.recipe) == ((), "")
    assert seen["spans"] == [(0, 10), (10, 20), (20, 30)]
    assert len({id(method) for method, _ in seen["fits"]}) == 3
    trained = [
        {int(e.features.arrays["values"][0, 0]) for e in training.examples} for _, training in seen["fits"]
    ]
    assert trained == [{1, 2}, {0, 2}, {0, 1}]
    assert [example.subject for example in seen["fits"][0][1].examples] == ["p1", "p2"]
    assert done.metrics["accuracy"] == 50
    assert (done.method.streams, done.method.without_depth, done.method.given_tracks) == (
        ("features",),
        True,
        False,
    )


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_unknown_is_never_trained_on(run, task):
    seen = {}
    run(spy(seen), small(task))
    example = seen["fits"][0][1].examples[0]
    assert {segment.label for segment in example.segments} == {"cut", "stir"}
    assert example.unknown == ((10, 20),)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda spans: None, "must give a list"),
        (lambda spans: ["cut"] * 3, "bench.Segment"),
        (lambda spans: [Segment(*span, "cut") for span in spans[1:]], "one segment for each span"),
        (lambda spans: [Segment(*span, 0) for span in spans], "the label 0"),
        (lambda spans: [Segment(0, 41, "cut")], "0 to 41"),
        (lambda spans: [Segment(0.5, 4, "cut")], "must be whole"),
        (lambda spans: [Segment(*span, "cut", np.nan) for span in spans], "NaN"),
        (lambda spans: 1 / 0, "ZeroDivisionError.*test_runner.py, line"),
    ],
)
def test_faulty_answers_are_refused_and_leave_no_run(run, tmp_path, answer, message):
    with pytest.raises(BenchError, match=message):
        run(spy({}, answer), small())
    assert bench.read_runs(results=tmp_path / "results") == []


def test_the_record_reads_back_whole(run, tmp_path):
    dataset = small(simulated=True, object_names={"cut0": {7: "=knife"}}, options={"noise": "2"})
    done = run(spy({}), dataset)
    assert bench.read_runs([done.id], tmp_path / "results") == [done]
    assert done.data_label == "small noise=2 (simulated)"
    assert (done.unit, list(done.units), list(done.folds)) == (
        "subject",
        ["p0", "p1", "p2"],
        ["cut0", "cut1", "cut2"],
    )
    assert (done.classes["cut"].recall, done.classes["cut"].precision, done.classes["cut"].support) == (
        100,
        50,
        6,
    )
    assert done.confusion.counts == ((0, 3, 0), (0, 6, 0), (0, 3, 0))
    assert done.full_protocol() == dataset.protocols["p"]
    assert [s.label for s in done.truth()["cut1"]] == ["cut", "stir", "cut", "Unknown"]
    assert done.cost.peak_memory_mb > done.cost.added_memory_mb + 10
    assert (done.folder / "figures/roles.csv").read_text().splitlines()[1:] == ["cut,primary,'=knife,4,100.0"]
    outside = record_predictions("theirs", dataset, dataset.protocols["p"], done.predictions(), tmp_path)
    assert (outside.metrics, outside.dataset, outside.protocol) == (done.metrics, done.dataset, done.protocol)


def test_a_newer_or_damaged_record_is_refused(run):
    path = run("majority", small()).folder / "run.json"
    text = path.read_text()
    for content, message in [
        (text.replace('"format": 1', '"format": 2'), "has format 2"),
        (text[:99], "damaged"),
    ]:
        path.write_text(content)
        with pytest.raises(BenchError, match=message):
            bench.read_run(path.parent)


def test_a_recording_that_two_folds_test_is_kept_twice(run):
    folds = Fold("a", ("cut0",), ("cut2",)), Fold("b", ("cut1",), ("cut2",))
    done = run("majority", small(protocols={"p": Protocol("p", "classify", folds)}))
    assert list(done.predictions()) == ["cut2@a", "cut2@b"]


def test_missing_recordings_are_named_with_the_protocols_that_remain(run):
    dataset = small()
    whole = Protocol("whole", "classify", (Fold("1", ("cut0",), ("cut8", "cut9")),))
    with pytest.raises(BenchError, match=r"cut8, cut9.*--protocol p\b"):
        run("majority", replace(dataset, protocols={"whole": whole, **dataset.protocols}))


def test_a_grid_shares_features_and_outlives_a_failing_run(tmp_path):
    method, data, done = write_plugin(tmp_path), write_dataset(tmp_path / "data"), []
    with pytest.raises(BenchError, match=r"2 of 8 runs did not finish.*\nsec on data.*needs graphs"):
        bench.run_grid(
            ["sec", method, "majority"], [data], ["classify"], sweep={"jitter": [0, 0.1]}, seeds=[0, 1],
            jobs=1, results=tmp_path, figures=False, mlflow=False, on_run=done.append,
        )  # fmt: skip
    labels = ["Nearest jitter=0.0", "Nearest jitter=0.1", "majority"]
    assert [(run.label, run.seed) for run in done] == [(label, seed) for label in labels for seed in (0, 1)]
    assert [run.metrics["accuracy"] for run in done] == [100] * 4 + [50] * 2
    assert len({run.dataset.hash for run in done}) == 1
    assert len(traced(tmp_path, "extract")) == 6


def test_the_data_hash_follows_content_and_not_place(run, tmp_path):
    first, second = write_dataset(tmp_path / "a"), write_dataset(tmp_path / "b")
    assert run("majority", first).dataset.hash == run("majority", second).dataset.hash
    np.save(second / "take00/features.npy", np.zeros((20, 4), np.float32))
    assert run("majority", first).dataset.hash != run("majority", second).dataset.hash


def test_a_method_of_one_task_is_refused_the_other_before_any_work(run, tmp_path):
    seen = {}
    only_classifies = spy(seen)
    del only_classifies.segment
    with pytest.raises(BenchError, match=r"Spy has no segment\(\).*whose task is to classify"):
        run(only_classifies, small("segment"))
    assert seen == {}
    assert run(only_classifies, small()).metrics["accuracy"] == 50
    with pytest.raises(BenchError, match="has no segment"):
        bench.predict(bench.fit(only_classifies, small(), jobs=1), small().recordings["cut0"])


def test_torch_is_seeded_for_each_fit_even_if_fit_imports_it(run, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("seeds = []\nmanual_seed = seeds.append")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)
    del sys.modules["torch"]
    found = []

    class Network(spy({})):
        def fit(self, training):
            import torch

            found.append(torch.seeds.pop())

    run(Network, small(), seed=np.int64(7))
    assert found == [7, 7, 7]
