"""MLflow as a view of the run folders. This is the one module that imports it."""

import logging
import os
import re
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote
from zlib import crc32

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


def log_runs(
    runs: Sequence[Run], results: Path | str = DEFAULT_RESULTS, attachment: Path | None = None
) -> dict[str, tuple[str, str]]:
    """Log the runs that MLflow does not have yet. Returns its experiment id and run id for each.

    An `attachment`, such as a report, is added to the artifacts of all the runs.
    """
    experiments: dict[str, str] = {}
    logged: dict[str, tuple[str, str]] = {}
    with _connected(Path(results)) as (client, artifacts):
        for run in runs:
            if (name := experiment_name(run)) not in experiments:
                experiments[name] = _experiment(client, name, artifacts)
                logged.update(_finished_runs(client, experiments[name]))
            if run.id not in logged:
                logged[run.id] = experiments[name], _create(client, run, experiments[name])
            if attachment:
                client.log_artifact(logged[run.id][1], str(attachment))
    return {run.id: logged[run.id] for run in runs}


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


@contextmanager
def _connected(results: Path) -> Iterator[tuple["MlflowClient", str | None]]:
    """The client, and where the local store keeps artifacts. Another store chooses that itself."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    uri = tracking_uri(results)
    try:
        # Processes that create the store, or one experiment, at the same moment would crash.
        with FileLock(results / ".mlflow.lock"):
            from mlflow import MlflowClient

            artifacts = (results.absolute() / "mlartifacts").as_uri() if uri == local_uri(results) else None
            if artifacts and not (results / _STORE).exists():
                with replacing(results / _STORE) as new:  # A half-made store could never be opened.
                    MlflowClient(_sqlite_uri(new)).search_experiments()
            yield MlflowClient(uri), artifacts
    except Exception as error:  # MLflow passes on those of SQLAlchemy, requests and each artifact store.
        reason = re.sub(r"(?<=://)[^/@\s]*@", "", f"at {uri} failed: {textwrap.shorten(str(error), 300)}")
        raise BenchError(f"Logging to MLflow {reason}") from error


def _experiment(client: "MlflowClient", name: str, artifacts: str | None) -> str:
    if found := client.get_experiment_by_name(name):
        return str(found.experiment_id)
    return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})


def _finished_runs(client: "MlflowClient", experiment: str) -> Iterator[tuple[str, tuple[str, str]]]:
    """A run that the user deleted in MLflow stays so. One whose logging was cut short is logged anew."""
    from mlflow.entities import ViewType

    token = None
    while True:
        page = client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
        for found in page:
            if (run_id := found.data.tags.get(_RUN_TAG)) and found.info.status == "FINISHED":
                yield run_id, (experiment, found.info.run_id)
            elif run_id and found.info.lifecycle_stage == "active":
                client.delete_run(found.info.run_id)
        if not (token := page.token):
            return


def _create(client: "MlflowClient", run: Run, experiment: str) -> str:
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

    if client.get_experiment(experiment).lifecycle_stage == "deleted":
        client.restore_experiment(experiment)
    end_ms = int(run.created.timestamp() * 1000)
    start_ms = end_ms - int(run.cost.wall_s * 1000 if run.cost else 0)
    label = f"{run.label} ({_origin(run)})" if run.method.origin else run.label
    name = _marked(f"{label} seed={run.seed}" if run.seed else label, run.simulated)
    created: str = client.create_run(experiment, start_ms, _tags(run), name[:250]).info.run_id
    metrics = [Metric(key, value, end_ms, step) for key, value, step in _metrics(run)]
    params = [Param(_legal(key), str(value)[:_LONGEST_VALUE]) for key, value in _parameters(run).items()]
    client.log_batch(created, metrics, params)
    sides = {"evaluation": run.dataset} | ({"training": run.transfer.source} if run.transfer else {})
    inputs = [
        DatasetInput(
            Dataset(_marked(side.name, side.simulated), side.hash, "code", '{"tags": {}}'),
            [InputTag("mlflow.data.context", context)],
        )
        for context, side in sides.items()
    ]
    client.log_inputs(created, inputs)
    client.log_artifacts(created, str(run.folder))
    client.set_terminated(created, "FINISHED", end_ms)
    return created


def _origin(run: Run) -> str:
    """A user's files, each with its folder alone. A name is logged once, before any namesake is known."""
    return ", ".join("/".join(PurePath(path).parts[1:][-2:]) for path in run.method.origin)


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
        **(
            {"origin": f"{_origin(run)} {crc32(repr(run.method.origin).encode()):08x}"}
            if run.method.origin
            else {}
        ),
        **({"trained_on": run.transfer.source.name} if run.transfer else {}),
        **{f"method.{key}": value for key, value in (run.method.parameters | run.tuned).items()},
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
