"""The SQLite store in a results folder, and the repairs to it for which MLflow has no call."""

import logging
import shutil
import sqlite3
import tempfile
import textwrap
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, urlparse
from urllib.request import url2pathname

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.io.atomic import replacing
from bench.reporting.mlflow.contents import FOLD_PREFIX, RUN_TAG

_log = logging.getLogger(__name__)
_STORE = "mlflow.db"
_ARTIFACTS = "mlartifacts"
_BUSY_S = 60
_HOW_TO_REBUILD = f"To make a new store from the run folders, move {_STORE} away and run bench log."


class LocalStore:
    """MLflow's database and artifacts in a results folder. Change them only under that folder's lock."""

    def __init__(self, results: Path) -> None:
        self.path = results / _STORE
        self.uri = _sqlite_uri(self.path)
        self.artifacts_uri = (results.resolve() / _ARTIFACTS).as_uri()

    def prepare(self) -> None:
        """Create the store, or fit it to the installed MLflow and to the place where it now lies."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        # MLflow keeps its connections open, and would go on writing to a file that has been removed since.
        if engine := SqlAlchemyStore._engine_map.get(self.uri):
            engine.dispose()
        if not self.path.exists():
            self._create()
            return
        try:
            self._upgrade()
        except sqlite3.DatabaseError as error:
            raise BenchError(f"{self.path} cannot be read ({error}). {_HOW_TO_REBUILD}") from error
        self._follow_move()

    def show_means_of_folds(self) -> None:
        """Make tables show the score itself for `fold/NAME`. MLflow would show the last fold's.

        The history of the steps is another table, and stays as it is.
        """
        with _opened(self.path) as database, database:
            database.execute(
                """
                REPLACE INTO latest_metrics (run_uuid, key, value, timestamp, step, is_nan)
                SELECT fold.run_uuid, fold.key, score.value, fold.timestamp, fold.step, score.is_nan
                FROM tags JOIN latest_metrics AS score USING (run_uuid)
                JOIN latest_metrics AS fold ON fold.run_uuid = score.run_uuid AND fold.key = ? || score.key
                WHERE tags.key = ? AND fold.value != score.value
                """,
                (FOLD_PREFIX, RUN_TAG),
            )

    def _create(self) -> None:
        """MLflow makes a store by running all its migrations, so an empty one is kept in the cache."""
        from mlflow import MlflowClient

        empty = cache_root() / f".mlflow-{_newest_revision()}.db"
        with replacing(self.path) as new:  # A half-made store could never be opened.
            if empty.exists():
                shutil.copyfile(empty, new)
            else:
                MlflowClient(_sqlite_uri(new)).search_experiments()
                with suppress(BenchError), replacing(empty) as kept:  # The cache may be read-only.
                    shutil.copyfile(new, kept)
            with _opened(new) as database, database:
                # MLflow's default experiment would keep its artifacts in the first working directory.
                database.execute("UPDATE experiments SET artifact_location = ?", (f"{self.artifacts_uri}/0",))

    def _upgrade(self) -> None:
        """Migrate a copy and keep the original. MLflow's own migration can stop half way, with no backup."""
        from mlflow.db import upgrade

        with _opened(self.path) as database:
            (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
            if revision == _newest_revision():
                return
            with tempfile.TemporaryDirectory() as scratch, _opened(Path(scratch, _STORE)) as copy:
                database.backup(copy)
                try:
                    upgrade.main([_sqlite_uri(Path(scratch, _STORE))], standalone_mode=False)
                except Exception as error:  # Those of Alembic and SQLAlchemy.
                    raise BenchError(
                        f"{self.path} was written by another version of MLflow and cannot be converted. "
                        "It is unchanged. If that version was newer, upgrade MLflow. "
                        f"{_HOW_TO_REBUILD} The cause: {textwrap.shorten(str(error), 200)}"
                    ) from error
                backup = self.path.with_name(f"mlflow-{revision}.db")
                with replacing(backup) as new, _opened(new) as original:
                    database.backup(original)
                copy.backup(database)
        _log.warning("%s was upgraded for this version of MLflow. The old one is in %s.", self.path, backup)

    def _follow_move(self) -> None:
        """MLflow saves the absolute address of artifacts, which a moved or copied folder has left behind."""
        with _opened(self.path) as database, database:
            roots = database.execute(
                """
                SELECT DISTINCT artifact_location FROM experiments
                JOIN runs USING (experiment_id) JOIN tags USING (run_uuid)
                WHERE tags.key = ? AND artifact_location LIKE ? AND artifact_location != ?
                """,
                (RUN_TAG, f"file:%/{_ARTIFACTS}", self.artifacts_uri),
            ).fetchall()
            for (old,) in roots:
                for (uri,) in database.execute("SELECT artifact_uri FROM runs").fetchall():
                    if uri.startswith(f"{old}/"):
                        _copy_missing(folder_of(uri), folder_of(self.artifacts_uri + uri.removeprefix(old)))
                for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE instr({column} || '/', :old || '/') = 1",
                        {"old": old, "new": self.artifacts_uri},
                    )


def folder_of(uri: str) -> Path:
    """The path that a `file:` address names."""
    return Path(url2pathname(urlparse(uri).path))


def _newest_revision() -> str:
    """The schema that the installed MLflow needs."""
    from mlflow.store.db.utils import _get_latest_schema_revision

    return str(_get_latest_schema_revision())  # type: ignore[no-untyped-call]


def _copy_missing(source: Path, target: Path) -> None:
    """Fetch the artifacts that were written to the old place after the move."""
    with suppress(PermissionError):  # The old place may be in another user's home.
        for path in source.rglob("*"):
            if path.is_file() and not (copy := target / path.relative_to(source)).exists():
                with replacing(copy) as new:
                    shutil.copyfile(path, new)


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=_BUSY_S))


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.absolute().as_posix(), safe='/: ')}"
