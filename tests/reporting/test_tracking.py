"""Logging to MLflow: what a run holds there, and what becomes of the user's changes."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import bench
from bench.cli.verbs import log as log_verb
from bench.reporting.mlflow.view import VIEW_TAG
from tests.evaluation.toys import write_dataset, write_plugin
from tests.reporting import made
from tests.reporting.stores import all_runs, client_of, files_of

pytestmark = pytest.mark.shared_cache


def test_mlflow_is_rebuilt_from_copied_folders(tmp_path):
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data", (r"cut \& $x_$", "stir"))
    run = bench.run(method, data, "classify", results=tmp_path / "cluster", jobs=1, mlflow=False)
    results = tmp_path / "my 100% results?"
    shutil.copytree(run.folder, results / "runs" / run.id)
    logged = bench.log(results=results)
    assert bench.log(results=results) == logged
    assert (results / "mlflow.db").is_file()
    assert {path.name for path in tmp_path.glob("my*")} == {results.name}

    client = client_of(results)
    (found,) = all_runs(client)
    run_id = found.info.run_id
    assert found.info.run_name == f"Nearest ({tmp_path.name}/mine.py)"
    assert (found.data.metrics["accuracy"], found.data.params["method.scale"]) == (100, "1.0")
    assert [metric.step for metric in client.get_metric_history(run_id, "fold/accuracy")] == [1, 2, 3]
    assert found.inputs.dataset_inputs[0].dataset.digest == run.dataset.hash
    assert {"predictions.csv", "confusion.png", "folds.csv"} <= files_of(client, run_id)
    assert "figures/confusion.png" in [item.path for item in client.list_artifacts(run_id, "figures")]


def test_main_scores_come_first_and_no_fold_passes_for_the_score(tmp_path):
    run = made.run(tmp_path, "a", [9, 5], made.dataset("a/b", 2, "segment"))
    bench.log(results=tmp_path)
    client = client_of(tmp_path)
    (found,) = all_runs(client)
    shown = found.data.metrics
    assert sorted(shown)[:2] == ["Main/accuracy", "Main/edit"]
    assert (shown["Main/accuracy"], shown["accuracy"], shown["fold/accuracy"]) == (70, 70, 70)
    assert [step.value for step in client.get_metric_history(found.info.run_id, "fold/accuracy")] == [90, 50]
    assert {name: shown[name] for name in run.metrics} == run.metrics

    experiment = client.get_experiment(found.info.experiment_id)
    assert experiment.name == "a\N{DIVISION SLASH}b, segment"
    view = json.loads(json.loads(experiment.tags[VIEW_TAG])["state"])
    assert (view["orderByKey"], view["orderByAsc"]) == ("metrics.`accuracy`", False)


def test_scores_that_merge_classes_say_so(tmp_path):
    run = made.run(tmp_path, "a", [9, 5], made.merging(made.dataset(n_subjects=2, task="segment")))
    bench.log(results=tmp_path)
    client = client_of(tmp_path)
    (found,) = all_runs(client)
    shown = found.data.metrics
    assert shown["Main/merged F-score"] == shown["merged F-score"] == run.metrics["f_score"]
    assert "Main/f_score" not in shown
    assert found.data.params["merged"] == "cut and stir"
    assert found.data.tags["mlflow.note.content"].endswith("and f_score: cut and stir.")
    assert "`merged F-score`" in client.get_experiment(found.info.experiment_id).tags[VIEW_TAG]


def test_names_views_and_tags_of_the_user_stay(tmp_path):
    first = made.run(tmp_path, "a", [9, 5])
    experiment, run_id = bench.log(results=tmp_path)[first.id]
    client = client_of(tmp_path)
    client.rename_experiment(experiment, "chapter 3")
    client.set_experiment_tag(experiment, VIEW_TAG, "mine")
    client.update_run(run_id, "FAILED", "my best")
    client.set_tag(run_id, "data", "checked")
    second = made.run(tmp_path, "b", [1, 2])

    logged = bench.log(results=tmp_path)
    assert (logged[first.id], logged[second.id][0]) == ((experiment, run_id), experiment)
    assert len(all_runs(client)) == 2
    kept, run = client.get_experiment(experiment), client.get_run(run_id)
    assert (kept.name, kept.tags[VIEW_TAG]) == ("chapter 3", "mine")
    assert (run.info.run_name, run.info.status, run.data.tags["data"]) == ("my best", "FAILED", "checked")


def test_deleted_runs_and_experiments_stay_deleted(tmp_path, capsys):
    first, second = made.run(tmp_path, "a", [9, 5]), made.run(tmp_path, "b", [1, 2])
    logged, client = bench.log(results=tmp_path), client_of(tmp_path)
    client.update_run(logged[first.id][1], "RUNNING")
    client.delete_run(logged[first.id][1])
    log_verb.command(results=tmp_path)
    assert "0 new, 1 already there, 1 deleted" in capsys.readouterr().out

    client.delete_experiment(logged[second.id][0])
    third = made.run(tmp_path, "c", [3, 4])
    experiment, _ = bench.log(results=tmp_path)[third.id]
    stages = {found.info.run_name: found.info.lifecycle_stage for found in all_runs(client)}
    assert (stages, len(all_runs(client))) == ({"a": "deleted", "b": "deleted", "c": "active"}, 3)
    assert client.get_experiment(experiment).name == "kitchen, classify (2)"


@pytest.mark.parametrize("call", ["log_inputs", "log_batch", "set_terminated"])
def test_an_interrupted_run_is_completed(tmp_path, monkeypatch, call):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    run = made.run(tmp_path, "a", [9, 5])
    client = client_of(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(type(client), call, interrupt)
        with pytest.raises(KeyboardInterrupt):
            bench.log(results=tmp_path)
    _, run_id = bench.log(results=tmp_path)[run.id]
    (found,) = all_runs(client)
    assert (found.info.run_id, found.info.status, found.data.metrics["accuracy"]) == (run_id, "FINISHED", 70)
    assert (len(found.inputs.dataset_inputs), found.data.params["method"]) == (1, "a")
    assert len(client.get_metric_history(run_id, "fold/accuracy")) == 2
    assert "run.json" in files_of(client, run_id)


def test_logging_at_once_makes_no_duplicates(tmp_path):
    made.run(tmp_path, "a", [9, 5])
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: bench.log(results=tmp_path), range(3))
    assert others == [first, first]
    assert len(all_runs(client_of(tmp_path))) == 1


def test_a_run_outlives_a_server_that_is_down(tmp_path, monkeypatch, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        run = bench.run("majority", write_dataset(tmp_path / "data"), results=tmp_path, jobs=1, figures=False)
        with pytest.raises(bench.BenchError, match="Logging to MLflow"):
            bench.log(results=tmp_path)
    assert bench.read_run(run.folder) == run
    assert f"bench log --results {tmp_path}" in caplog.text
    assert "secret" not in caplog.text
