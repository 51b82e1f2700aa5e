"""Run folders and MLflow stores saved by a release open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter

import bench
from bench.reporting.mlflow.view import VIEW_TAG
from tests.compatibility import cases
from tests.reporting.stores import all_runs, client_of, files_of


@pytest.fixture(params=sorted(cases.FIXTURES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def results(release, tmp_path):
    """A results folder with the release's runs."""
    shutil.copytree(release / "runs", tmp_path / "results/runs")
    return tmp_path / "results"


def read_json(path):
    return json.loads(path.read_text())


def assert_holds(opened, saved, place):
    """All that was saved is still there. Records may have gained fields since."""
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert key in opened, f"{place}.{key}"
            assert_holds(opened[key], value, f"{place}.{key}")
    elif isinstance(saved, list):
        assert len(opened) == len(saved), place
        for index, value in enumerate(saved):
            assert_holds(opened[index], value, f"{place}[{index}]")
    else:
        assert opened == saved, place


def test_runs_open_whole(release, results):
    runs, tables = bench.read_runs(results=results), read_json(release / "segments.json")
    assert {run.id for run in runs} == set(tables)
    for run in runs:
        record = read_json(release / "runs" / run.id / "run.json")
        del record["format"]
        assert_holds(json.loads(run.model_dump_json()), record, "run")
        protocol = TypeAdapter(bench.Protocol).dump_python(run.full_protocol(), mode="json")
        assert_holds(protocol, read_json(run.folder / "protocol.json"), "protocol")
        for name, table in (("truth", run.truth()), ("predictions", run.predictions())):
            rows = {key: [asdict(segment) for segment in segments] for key, segments in table.items()}
            assert_holds(rows, tables[run.id][name], name)
        assert run.folder / "figures/confusion.png" in run.figures()
        assert run.figures() == sorted(run.folder.glob("figures/*"))


def test_runs_are_compared_and_reported(results):
    runs, comparison = bench.read_runs(results=results), bench.compare(results=results)
    assert {run.id for run in comparison.runs} == {run.id for run in runs}
    page = bench.write_report(results=results, pictures=0, mlflow=False).read_text()
    for text in (page, *(comparison.render(form) for form in ("text", "markdown", "latex"))):
        for run in runs:
            assert f"{run.metrics['accuracy']:.1f}" in text


def test_mistakes_are_explained(results):
    [run] = [run for run in bench.read_runs(results=results) if run.transfer]
    wrong = next(
        key for key, found in run.predictions().items() if found[0].label != run.truth()[key][0].label
    )
    explanation = bench.explain(run, wrong, results=results)
    [segment] = explanation.segments
    assert len(segment.frames) == 4
    assert "The code has changed since the run." in str(explanation)
    assert " s (frames " in str(explanation)
    assert bool(segment.exhibits) != ("not the model of this run" in " ".join(segment.notes))


def test_new_runs_share_the_columns_of_saved_ones(results):
    saved = bench.read_runs(results=results)
    new = cases.make_runs(results, "majority", figures=False, mlflow=False)
    for before, now in zip(saved, new, strict=True):
        assert (now.dataset.hash, now.protocol.hash) == (before.dataset.hash, before.protocol.hash)
    assert sorted(sorted(column.results) for column in bench.compare(results=results).columns) == [
        ["majority", "outside-majority", "outside-sec", "sec"],
        ["majority", "sec"],
        ["majority", "sec"],
    ]


def restore_store(release, results):
    """Put the release's store in `results`, and give its MLflow run ids by ours."""
    dump = (release / "mlflow.sql").read_text().replace(cases.RESULTS_URI, results.as_uri())
    with closing(sqlite3.connect(results / "mlflow.db")) as store:
        store.executescript(f"PRAGMA synchronous = OFF; {dump}")
        ids = dict(store.execute("SELECT value, run_uuid FROM tags WHERE key = 'bench.run'"))
    for ours, theirs in ids.items():
        shutil.copytree(results / "runs" / ours, results / "mlartifacts" / theirs / "artifacts")
    return ids


def test_the_mlflow_store_opens_and_nothing_is_logged_twice(release, results):
    ids = restore_store(release, results)
    assert {ours: theirs for ours, (_, theirs) in bench.log(results=results).items()} == ids

    client = client_of(results)
    logged = all_runs(client)
    assert sorted(found.info.run_id for found in logged) == sorted(ids.values())
    for run in bench.read_runs(results=results):
        found = client.get_run(ids[run.id])
        assert found.info.lifecycle_stage == "active"
        assert found.data.params["data_hash"] == run.dataset.hash
        assert {name: found.data.metrics[name] for name in run.metrics} == pytest.approx(run.metrics)
        assert len(client.get_metric_history(ids[run.id], "fold/accuracy")) == len(run.folds)
        assert "run.json" in [artifact.path for artifact in client.list_artifacts(ids[run.id])]


def test_the_mlflow_store_gains_views_and_follows_a_move(release, results):
    ids = restore_store(release, results)
    moved = results.rename(results.with_name("moved"))
    with closing(sqlite3.connect(moved / "mlflow.db")) as store, store:
        store.execute("UPDATE experiments SET name = 'chapter 3' WHERE experiment_id = 2")
    saved = next(run for run in bench.read_runs(results=moved) if run.protocol.name == "chained")
    later = moved / "runs" / "later"
    shutil.copytree(saved.folder, later)
    (later / "run.json").write_text(saved.model_copy(update={"id": "later"}).model_dump_json())
    assert bench.log([later], moved)["later"][0] == "2"

    logged, client = bench.log(results=moved), client_of(moved)
    assert {ours: logged[ours][1] for ours in ids} == ids
    assert len(all_runs(client)) == len(ids) + 1
    assert client.get_experiment("1").name.endswith("(simulated), single")
    assert client.get_experiment("2").name == "chapter 3"
    for found in all_runs(client):
        shown = found.data.metrics
        assert shown["Main/accuracy"] == shown["fold/accuracy"] == shown["accuracy"]
        assert {"run.json", "confusion.png"} <= files_of(client, found.info.run_id)
        assert VIEW_TAG in client.get_experiment(found.info.experiment_id).tags
    assert not results.exists()


def test_runs_that_the_release_left_half_logged_are_there_once(release, results):
    unfinished, discarded, *_ = restore_store(release, results).values()
    with closing(sqlite3.connect(results / "mlflow.db")) as store, store:
        store.execute("UPDATE runs SET status = 'RUNNING' WHERE run_uuid IN (?, ?)", (unfinished, discarded))
        store.execute("UPDATE runs SET lifecycle_stage = 'deleted' WHERE run_uuid = ?", (discarded,))
    logged = {theirs for _, theirs in bench.log(results=results).values()}
    active = [found.info for found in all_runs(client_of(results)) if found.info.lifecycle_stage == "active"]
    assert {info.run_id: info.status for info in active} == dict.fromkeys(logged, "FINISHED")
    assert unfinished in logged
