"""Tuning chooses inside each training side, and never sees the test truth."""

import json
from dataclasses import replace

import pytest

import bench
from bench import BenchError, Fold
from bench.cli.options import read_sweep
from bench.cli.printing import printer
from bench.methods.loading.registry import find_preset
from bench.protocols.protocol import check_protocol, protocol_hash
from tests.evaluation.toys import traced, write_dataset, write_plugin

QUIET = {"jobs": 1, "figures": False, "mlflow": False}
JITTER = {"jitter": [100.0, 0.0]}
"""The first value drowns the toy method's class means in noise."""
SWAPPED = {"cut": "stir", "stir": "cut"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def method(tmp_path):
    """The class itself, since a file is searched for changes each time that its method is built."""
    return find_preset(write_plugin(tmp_path)).kind


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "data")


def with_split(folder, *sides):
    """The toy dataset, with each subject on one of `sides`."""
    write_dataset(folder, n_subjects=len(sides))
    rows = [line.rpartition(",") for line in (folder / "annotations.csv").read_text().splitlines()]
    cells = {"fold": "split"} | {str(number): side for number, side in enumerate(sides, 1)}
    (folder / "annotations.csv").write_text("\n".join(f"{row},{cells[fold]}" for row, _, fold in rows))
    return folder


def mislabelled(dataset, names):
    swapped = {name: [replace(s, label=SWAPPED[s.label]) for s in dataset.truth[name]] for name in names}
    return replace(dataset, truth={**dataset.truth, **swapped})


def test_each_fold_chooses_by_subject_and_is_then_the_run_of_that_value(method, data):
    run = bench.run(method, data, tune=JITTER, **QUIET)
    assert (run.tuning.metric, run.metrics["accuracy"]) == ("accuracy", 100)
    choice = run.tuning.folds["1"]
    assert (choice.values, choice.scored_on) == ({"jitter": 0}, "subjects")
    assert sorted(choice.held_out) == [("take10", "take11"), ("take20", "take21")]
    assert choice.trials[0].score < choice.trials[1].score == 100
    assert choice.trials[1].inner_scores == (100, 100)
    assert run.predictions() == bench.run(method, data, settings={"jitter": 0}, **QUIET).predictions()
    assert bench.read_runs([run.folder]) == [run]


@pytest.mark.parametrize("sides", [("train", "train", "test"), ("train", "val", "test")])
def test_the_test_labels_never_reach_the_choice(method, tmp_path, sides):
    dataset = bench.open_dataset(with_split(tmp_path / "data", *sides))
    honest = bench.run(method, dataset, tune=JITTER, **QUIET)
    changed = bench.run(method, mislabelled(dataset, ["take20", "take21"]), tune=JITTER, **QUIET)
    assert changed.tuning.folds == honest.tuning.folds
    assert changed.predictions() == honest.predictions()
    assert (honest.metrics["accuracy"], changed.metrics["accuracy"]) == (100, 0)
    # The same change to the held-out labels does reach it.
    misled = bench.run(method, mislabelled(dataset, ["take10", "take11"]), tune=JITTER, **QUIET)
    assert misled.tuning.folds["test"].values == {"jitter": 100}


def test_folds_that_choose_differently_are_each_fitted_with_their_own_value(method, data):
    dataset = mislabelled(bench.open_dataset(data), ["take00", "take01"])
    run = bench.run(method, dataset, tune=JITTER, **QUIET)
    chosen = {fold: choice.parameters["jitter"] for fold, choice in run.tuning.folds.items()}
    assert chosen == {"1": 0, "2": 100, "3": 100}
    fixed = {v: bench.run(method, dataset, settings={"jitter": v}, **QUIET).predictions() for v in (0, 100)}
    assert run.predictions() == {key: fixed[chosen[item.fold]][key] for key, item in run.recordings.items()}


def test_val_recordings_are_neither_trained_on_nor_tested(method, tmp_path):
    data = with_split(tmp_path / "data", "train", "Validation", "test")
    run = bench.run(method, data, **QUIET)
    assert (list(run.recordings), run.protocol.n_val) == (["take20", "take21"], 2)
    assert len(traced(tmp_path, "extract")) == 4
    assert run.full_protocol().folds[0].val == ("take10", "take11")
    tuned = bench.run(method, data, tune=JITTER, **QUIET)
    assert tuned.tuning.folds["test"].held_out == (("take10", "take11"),)
    assert bench.fit(method, data, tune=JITTER, jobs=1).record.recordings == ("take00", "take01")
    record = bench.fit(method, data, tune=JITTER, everything=True, jobs=1).record
    assert (len(record.recordings), record.tuning.folds["model"].scored_on) == (6, "val")


def test_without_a_test_side_a_model_can_be_tuned_but_not_scored(method, tmp_path):
    data = with_split(tmp_path / "data", "train", "val")
    assert bench.fit(method, data, tune=JITTER, jobs=1).method.jitter == 0
    with pytest.raises(BenchError, match="val serves only for tuning"):
        bench.run(method, data, **QUIET)


def test_val_counts_in_the_protocol_and_is_kept_from_the_test_side():
    plain, with_val = (
        bench.Protocol("p", "classify", (Fold("1", ("a",), ("b",), val),)) for val in [(), ("c",)]
    )
    assert protocol_hash(plain) != protocol_hash(with_val)
    with pytest.raises(BenchError, match="subjects on both sides of the fold: bo"):
        check_protocol(with_val, {"a": "ann", "b": "bo", "c": "bo"})


def test_a_val_recording_that_is_a_copy_of_a_test_one_is_refused(method, tmp_path):
    data = with_split(tmp_path / "data", "train", "val", "test")
    (data / "take10/features.npy").write_bytes((data / "take20/features.npy").read_bytes())
    with pytest.raises(BenchError, match="take10 and take20 have the same features"):
        bench.run(method, data, tune=JITTER, **QUIET)


def test_features_are_made_once_for_each_value_and_all_the_work_is_counted(method, data, tmp_path):
    run = bench.run(method, data, tune={"scale": [1, 2], **JITTER}, **QUIET)
    assert run.tuning.folds["1"].values == {"scale": 1, "jitter": 0}
    assert len(traced(tmp_path, "extract")) == run.cost.n_extracted == 2 * 6
    assert run.cost.n_frames == 2 * 6 * 20
    assert len(traced(tmp_path, "fit")) == 3 * (4 * 2 + 1)
    assert 0 < run.tuning.cpu_s < run.cost.fit_s


def test_a_tie_goes_to_the_first_value_and_is_told(method, data, caplog):
    run = bench.run(method, data, tune={"scale": [3, 2]}, **QUIET)
    assert [choice.values for choice in run.tuning.folds.values()] == [{"scale": 3}] * 3
    assert "all values had the same accuracy" in caplog.text


def test_one_training_subject_is_split_by_recording(method, tmp_path):
    dataset = bench.open_dataset(with_split(tmp_path / "data", "train", "test"))
    choice = bench.run(method, dataset, tune=JITTER, **QUIET).tuning.folds["test"]
    assert (choice.scored_on, sorted(choice.held_out)) == ("recordings", [("take00",), ("take01",)])
    alone = bench.Protocol("alone", "segment", (Fold("1", ("take00",), ("take10",)),))
    with pytest.raises(BenchError, match=r"fold 1: .* there is only take00"):
        bench.run(method, replace(dataset, protocols={"alone": alone}), tune=JITTER, **QUIET)


def test_without_subjects_the_inner_folds_keep_the_fixed_folds_apart(method, data):
    dataset = bench.open_dataset(data, {"columns.ignore": '["subject"]'})
    choice = bench.run(method, dataset, tune=JITTER, **QUIET).tuning.folds["1"]
    assert choice.scored_on == "folds"
    assert sorted(choice.held_out) == [("take10", "take11"), ("take20", "take21")]


def test_a_tuned_run_has_its_own_row_and_shows_no_value_that_it_did_not_use(method, data):
    runs = bench.run_grid([method, "majority"], [data], tune=JITTER, seeds=[0, 1], **QUIET)
    bench.run(method, data, **QUIET)
    bench.run(method, data, tune=JITTER, tune_by="f1_50", settings={"scale": 2}, **QUIET)
    (column,) = bench.compare().columns
    assert {name: len(result.runs) for name, result in column.results.items()} == {
        "Nearest": 1,
        "Nearest jitter=tuned(100.0,0.0)": 2,
        "Nearest scale=2.0 jitter=tuned(100.0,0.0) by f1_50": 1,
        "majority": 2,
    }
    assert runs[0].method.parameters == {"scale": 1}
    assert set(bench.to_dataframe(runs[0])["parameter.jitter"]) == {"tuned(100.0,0.0)"}
    assert runs[0].tuning.folds["1"].held_out == runs[1].tuning.folds["1"].held_out


def test_a_metric_that_is_better_when_lower_is_minimised(method, data):
    errors = bench.Metric(
        "errors", "Errors", lambda found: 100 - found.class_means.recall, higher_is_better=False
    )
    run = bench.run(method, data, tune=JITTER, tune_by=errors, **QUIET)
    assert run.tuning.folds["1"].values == {"jitter": 0}


def test_a_failed_candidate_is_named_and_the_other_inner_folds_are_kept(method, data, tmp_path):
    (tmp_path / "fail-fit-8").touch()
    with pytest.raises(BenchError, match=r"(?s)1 of 12 inner folds failed.*jitter=0.0.*as asked"):
        bench.run(method, data, tune=JITTER, **QUIET)
    resumed = bench.run(method, data, tune=JITTER, **QUIET)
    assert len(traced(tmp_path, "fit")) == 12 + 1 + 3
    assert resumed.tuning.folds == bench.run(method, data, tune=JITTER, **QUIET).tuning.folds


def test_a_transfer_chooses_once_on_its_source(method, data, tmp_path):
    other = bench.open_dataset(write_dataset(tmp_path / "other", seed=1))
    targets = [other, mislabelled(other, other.recordings)]
    honest, changed = bench.transfer(method, data, targets, tune=JITTER, **QUIET)
    assert len(traced(tmp_path, "fit")) == 2 * 3 + 1
    assert honest.tuning == changed.tuning
    assert (honest.metrics["accuracy"], changed.metrics["accuracy"]) == (100, 0)


def test_a_saved_model_keeps_the_chosen_value(data, tmp_path):
    method = write_plugin(tmp_path)
    bench.fit(method, data, tune=JITTER, out="tuned.model", jobs=1)
    model = bench.load_model("tuned.model", method)
    assert (model.method.jitter, model.record.tuning.values) == (0, JITTER)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tune": JITTER, "settings": {"jitter": 1}}, "jitter is both set and tuned"),
        ({"tune": {"jitter": [1]}}, "only one value"),
        ({"tune": {"jitter": ["1", "1.0"]}}, "all mean the same"),
        ({"tune": {"jitter": "1,2"}}, "Give a list of values"),
        ({"tune": {"jitter": [1, "much"]}}, "jitter cannot be 'much'"),
        ({"tune": {"jiter": [1, 2]}}, "Did you mean jitter"),
        ({"tune": {"data.fps": [10, 20]}}, "data.fps cannot be tuned"),
        ({"tune_by": "edit"}, "nothing is tuned"),
        ({"tune": JITTER, "tune_by": "edit", "protocol": "classify"}, "has no score edit"),
    ],
)
def test_mistakes_are_refused_before_any_work(method, data, tmp_path, arguments, message):
    with pytest.raises(BenchError, match=message):
        bench.run(method, data, **arguments, **QUIET)
    assert not traced(tmp_path, "extract")


def test_values_may_hold_commas():
    assert read_sweep(['a=[1,2],[3],"x,y"'], "--tune") == {"a": ["[1,2]", "[3]", "x,y"]}


def test_the_terminal_shows_the_choice_and_warns_of_picking_from_a_sweep(method, data, capfd):
    tuned = bench.run_grid([method], [data], tune=JITTER, seeds=[0, 1], **QUIET)
    swept = bench.run_grid([method], [data], sweep=JITTER, **QUIET)

    def printed(runs, as_json=False):
        capfd.readouterr()
        with printer(as_json) as show:
            for run in runs:
                show(run)
        return capfd.readouterr()

    assert "* 100.0" in (text := printed(tuned).out)
    assert "tuning on test data" not in text
    assert "tuning on test data" in printed(swept).out
    assert "tuning on test data" in printed(swept, as_json=True).err
    assert json.loads(printed(tuned[:1], as_json=True).out)["tuning"]["values"] == JITTER
