"""MLflow as a view of the run folders. This is the one module that imports it."""

import logging
import os
import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from filelock import FileLock

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.fields import run_fields

if TYPE_CHECKING:
    from mlflow import MlflowClient

_log = logging.getLogger(__name__)
_STORE = "mlflow.db"
_RUN_TAG = "bench.run"
_LONGEST_VALUE = 5000

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # MLflow's own patience with a server that is down runs to minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "15",
}
"""Defaults for MLflow's variables. The user's own values stand."""


def local_uri(results: Path) -> str:
    return _sqlite_uri(results / _STORE)


def _sqlite_uri(path: Path) -> str:
    return f"sqlite:///{quote(path.absolute().as_posix(), safe='/: ')}"


def tracking_uri(results: Path) -> str:
    """`$MLFLOW_TRACKING_URI`, or the SQLite store in the results folder."""
    return os.environ.get("MLFLOW_TRACKING_URI") or local_uri(results)


def experiment_name(run: Run) -> str:
    return f"{run.data_label} / {run.protocol.name}"[:250]


def log_runs(runs: Iterable[Run], results: Path | str = DEFAULT_RESULTS) -> dict[str, tuple[str, str]]:
    """Log the runs that MLflow does not have yet. Returns its experiment id and run id for each."""
    with _connected(Path(results)) as store:
        return {run.id: store.log(run) for run in runs}


def log_or_warn(runs: Sequence[Run], results: Path) -> None:
    """`log_runs` for runs that are safe on disk, which a failure here must not turn into a failed command."""
    try:
        log_runs(runs, results)
    except BenchError as error:
        _log.warning(
            "%s\nThe results are kept. Log them later with: bench log --results %s",
            error,
            shlex.quote(str(results)),
        )


def log_file(runs: Iterable[Run], path: Path, results: Path | str = DEFAULT_RESULTS) -> None:
    """Add a file, such as a report, to the artifacts of each of the runs."""
    with _connected(Path(results)) as store:
        for run in runs:
            store.client.log_artifact(store.log(run)[1], str(path))


@contextmanager
def _connected(results: Path) -> Iterator["_Store"]:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    uri = tracking_uri(results)
    try:
        # Processes that create the store, or one experiment, at the same moment would crash.
        with FileLock(results / ".mlflow.lock"):
            from mlflow import MlflowClient

            artifacts = results.absolute() / "mlartifacts" if uri == local_uri(results) else None
            if artifacts and not (results / _STORE).exists():
                with replacing(results / _STORE) as new:  # A half-made store could never be opened.
                    MlflowClient(_sqlite_uri(new)).search_experiments()
            yield _Store(MlflowClient(uri), artifacts)
    except Exception as error:  # MLflow passes on those of SQLAlchemy, requests and each artifact store.
        reason = re.sub(r"(?<=://)[^/@\s]*@", "", f"at {uri} failed: {textwrap.shorten(str(error), 300)}")
        raise BenchError(f"Logging to MLflow {reason}") from error


class _Store:
    def __init__(self, client: "MlflowClient", artifacts: Path | None) -> None:
        self.client, self._artifacts = client, artifacts
        self._experiments: dict[str, str] = {}
        self._logged: dict[str, tuple[str, str]] = {}

    def log(self, run: Run) -> tuple[str, str]:
        experiment = self._experiment(run)
        if run.id not in self._logged:
            if self.client.get_experiment(experiment).lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment)
            self._logged[run.id] = experiment, self._create(run, experiment)
        return self._logged[run.id]

    def _experiment(self, run: Run) -> str:
        name = experiment_name(run)
        if name not in self._experiments:
            if found := self.client.get_experiment_by_name(name):
                self._experiments[name] = found.experiment_id
                self._note_logged(found.experiment_id)
            else:
                location = self._artifacts.as_uri() if self._artifacts else None
                tags = {"mlflow.experimentKind": "custom_model_development"}
                self._experiments[name] = self.client.create_experiment(name, location, tags)
        return self._experiments[name]

    def _note_logged(self, experiment: str) -> None:
        """A run that the user deleted in MLflow stays so. One whose logging was cut short is logged anew."""
        from mlflow.entities import ViewType

        token = None
        while True:
            page = self.client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
            for found in page:
                if (run_id := found.data.tags.get(_RUN_TAG)) and found.info.status == "FINISHED":
                    self._logged[run_id] = experiment, found.info.run_id
                elif run_id and found.info.lifecycle_stage == "active":
                    self.client.delete_run(found.info.run_id)
            if not (token := page.token):
                return

    def _create(self, run: Run, experiment: str) -> str:
        from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

        end_ms = int(run.created.timestamp() * 1000)
        start_ms = end_ms - int(run.cost.wall_s * 1000 if run.cost else 0)
        name = _marked(f"{run.label} seed={run.seed}" if run.seed else run.label, run.simulated)
        created: str = self.client.create_run(experiment, start_ms, _tags(run), name[:250]).info.run_id
        metrics = [Metric(key, value, end_ms, step) for key, value, step in _metrics(run)]
        params = [Param(_legal(key), str(value)[:_LONGEST_VALUE]) for key, value in _parameters(run).items()]
        self.client.log_batch(created, metrics, params)
        sides = {"evaluation": run.dataset} | ({"training": run.transfer.source} if run.transfer else {})
        inputs = [
            DatasetInput(
                Dataset(_marked(side.name, side.simulated), side.hash, "code", '{"tags": {}}'),
                [InputTag("mlflow.data.context", context)],
            )
            for context, side in sides.items()
        ]
        self.client.log_inputs(created, inputs)
        self.client.log_artifacts(created, str(run.folder))
        self.client.set_terminated(created, "FINISHED", end_ms)
        return created


def _marked(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def _tags(run: Run) -> dict[str, str]:
    commit = {"mlflow.source.git.commit": run.provenance.commit} if run.provenance.commit else {}
    return {
        _RUN_TAG: run.id,
        "data": "simulated" if run.simulated else "real",
        "mlflow.source.name": "bench",
        **commit,
    }


def _parameters(run: Run) -> dict[str, Any]:
    return {
        **run_fields(run),
        "streams": "unknown" if run.method.outside else "+".join(run.method.streams) or "none",
        **({"trained_on": run.transfer.source.name} if run.transfer else {}),
        **{f"method.{key}": value for key, value in run.method.parameters.items()},
        **{f"data.{key}": value for key, value in run.dataset.options.items()},
    }


def _metrics(run: Run) -> Iterator[tuple[str, float, int]]:
    """Names, values and steps. Folds are the steps of `fold/NAME`, counted from 1."""
    yield from ((name, value, 0) for name, value in run.metrics.items())
    for step, scores in enumerate(run.folds.values(), 1):
        yield from ((f"fold/{name}", value, step) for name, value in scores.items())
    if run.cost:
        yield from (
            (f"cost/{name}", value, 0) for name, value in run.cost.model_dump(exclude_none=True).items()
        )
    if run.transfer:
        yield "chance", run.transfer.chance, 0


def _legal(name: str) -> str:
    """One name with a character that MLflow forbids would lose the whole batch."""
    return re.sub(r"[^\w. -]", lambda match: f"_{ord(match[0]):x}", name)[:250]
