import shutil
import socket

import pytest

import bench
from bench.reporting.mlflow.tracking import experiment_name, local_uri
from tests.evaluation.toys import write_dataset, write_plugin


def test_mlflow_is_rebuilt_from_copied_folders(tmp_path):
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data", (r"cut \& $x_$", "stir"))
    run = bench.run(method, data, "classify", results=tmp_path / "cluster", jobs=1, mlflow=False)
    results = tmp_path / "my 100% results?"
    shutil.copytree(run.folder, results / "runs" / run.id)
    logged = bench.log(results=results)
    assert bench.log(results=results) == logged
    assert (results / "mlflow.db").is_file()
    assert {path.name for path in tmp_path.glob("my*")} == {results.name}

    from mlflow import MlflowClient

    client = MlflowClient(local_uri(results))
    (found,) = client.search_runs([client.get_experiment_by_name(experiment_name(run)).experiment_id])
    run_id = found.info.run_id
    assert found.info.run_name == f"Nearest ({tmp_path.name}/mine.py)"
    assert (found.data.metrics["accuracy"], found.data.params["method.scale"]) == (100, "1.0")
    assert [metric.step for metric in client.get_metric_history(run_id, "fold/accuracy")] == [1, 2, 3]
    assert found.inputs.dataset_inputs[0].dataset.digest == run.dataset.hash
    assert "predictions.csv" in [item.path for item in client.list_artifacts(run_id)]
    assert [item.path for item in client.list_artifacts(run_id, "figures")] == ["figures/confusion.png"]

    client.update_run(run_id, "RUNNING")  # As a kill during logging leaves it.
    assert bench.log(results=results) != logged
    assert len(client.search_runs([found.info.experiment_id])) == 1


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
