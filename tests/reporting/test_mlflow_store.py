"""The store in a results folder, when it is moved, damaged, or of another version of MLflow."""

import shutil
import sqlite3
from contextlib import closing

import pytest

import bench
from bench.reporting.mlflow.local_store import folder_of
from tests.reporting import made
from tests.reporting.stores import all_runs, client_of, files_of

pytestmark = pytest.mark.shared_cache


def execute(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def copied(tmp_path):
    """A results folder with one logged run, whose store this process has not opened."""
    made.run(tmp_path / "first", "a", [9, 5])
    bench.log(results=tmp_path / "first")
    return shutil.copytree(tmp_path / "first", tmp_path / "100% é_copy")


def test_artifacts_follow_the_folder(tmp_path, copied):
    (old,) = (tmp_path / "first").glob("mlartifacts/*/artifacts")
    (old / "stranded.txt").write_text("written to the old place")
    made.run(copied, "b", [1, 2])
    before = sorted((tmp_path / "first").rglob("*"))
    bench.log(results=copied)
    assert sorted((tmp_path / "first").rglob("*")) == before

    shutil.rmtree(tmp_path / "first")
    client = client_of(copied)
    assert len(all_runs(client)) == 2
    for found in all_runs(client):
        assert folder_of(found.info.artifact_uri).is_relative_to(copied)
        assert "run.json" in files_of(client, found.info.run_id)
    assert "stranded.txt" in files_of(client, old.parent.name)


def test_lost_artifacts_are_copied_again(tmp_path, copied):
    shutil.rmtree(tmp_path / "first")
    shutil.rmtree(copied / "mlartifacts")
    ((_, run_id),) = bench.log(results=copied).values()
    assert "predictions.csv" in files_of(client_of(copied), run_id)


def test_an_older_schema_is_upgraded_and_kept(copied, caplog):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    command.downgrade(
        _get_alembic_config(f"sqlite:///{shutil.copy(copied / 'mlflow.db', copied.parent)}"), "-1"
    )
    shutil.copy(copied.parent / "mlflow.db", copied)
    [(revision,)] = execute(copied / "mlflow.db", "SELECT * FROM alembic_version")
    ((_, run_id),) = bench.log(results=copied).values()

    backup = copied / f"mlflow-{revision}.db"
    assert execute(backup, "SELECT version_num, run_uuid FROM alembic_version, runs") == [(revision, run_id)]
    assert [found.data.metrics["accuracy"] for found in all_runs(client_of(copied))] == [70]
    assert str(backup) in caplog.text


def test_an_unknown_schema_is_left_as_it_is(copied):
    execute(copied / "mlflow.db", "UPDATE alembic_version SET version_num = 'later'")
    before = (copied / "mlflow.db").read_bytes()
    with pytest.raises(bench.BenchError, match=r"another version of MLflow.*upgrade MLflow"):
        bench.log(results=copied)
    assert (copied / "mlflow.db").read_bytes() == before


def test_a_damaged_store_is_named_and_can_be_rebuilt(copied):
    (copied / "mlflow.db").write_text("cut off " * 100)
    with pytest.raises(bench.BenchError, match=r"mlflow\.db cannot be read.*move mlflow\.db away"):
        bench.log(results=copied)
    for _ in range(2):
        (copied / "mlflow.db").unlink()
        ((_, run_id),) = bench.log(results=copied).values()
        assert execute(copied / "mlflow.db", "SELECT run_uuid FROM runs") == [(run_id,)]
