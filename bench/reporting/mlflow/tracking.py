"""Bringing MLflow up to date with the run folders, of which it is only a view."""

import logging
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import BenchError
from bench.records.places import no_runs
from bench.records.run import DEFAULT_RESULTS, RECORD, Run, read_runs
from bench.reporting.mlflow import contents
from bench.reporting.mlflow.connection import connected
from bench.reporting.mlflow.experiments import Experiments
from bench.reporting.mlflow.local_store import folder_of

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment
    from mlflow.entities import Run as MlflowRun

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoggedRun:
    """Where a run is in MLflow, whether it came there just now, and whether the user has deleted it there."""

    experiment: "Experiment"
    mlflow_id: str
    new: bool
    deleted: bool


def log_runs(
    runs: Sequence[Run], results: Path | str = DEFAULT_RESULTS, attachment: Path | None = None
) -> dict[str, LoggedRun]:
    """Log the runs that MLflow lacks, and complete those that it has in part. Returns them by run id.

    An `attachment`, such as a report, is added to the artifacts of all the runs that are not deleted.
    """
    if not runs:
        return {}
    logged: dict[str, LoggedRun] = {}
    with connected(Path(results)) as (client, local):
        experiments = Experiments(client, local.artifacts_uri if local else None)
        known = _find(runs, experiments)
        for run in runs:
            new = run.id not in known
            if new:
                known[run.id] = _create(client, run, experiments.id_for(run))
            found = known[run.id]
            experiment_id, mlflow_id = found.info.experiment_id, found.info.run_id
            deleted = found.info.lifecycle_stage != "active"
            if not deleted:
                experiments.adopt(experiment_id, run)
                if _is_incomplete(found, is_local=bool(local)):
                    _complete(client, run, found, with_folds=bool(local))
                if attachment:
                    _artifacts(client, found).log_artifact(str(attachment))
            logged[run.id] = LoggedRun(experiments.by_id[experiment_id], mlflow_id, new, deleted)
        if local:
            local.show_means_of_folds()
    return logged


def log_folders(places: Sequence[Path | str], results: Path | str) -> dict[str, LoggedRun]:
    """`log_runs` for the runs at `places`, by default all in `results`, the oldest first."""
    if not (runs := read_runs(places, results)):
        raise no_runs(results)
    return log_runs(runs, results)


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


def _find(runs: Sequence[Run], experiments: Experiments) -> dict[str, "MlflowRun"]:
    """What MLflow has of the runs, by run id. Their start times keep the search small in a large store."""
    starts = [contents.times_ms(run)[0] for run in runs]
    during = f"attributes.start_time >= {min(starts)} AND attributes.start_time <= {max(starts)}"

    def preference(found: "MlflowRun") -> tuple[bool, bool, int]:
        """Release 0.1.0 logged some runs twice. The copy in the later experiment is beside the later runs."""
        created = experiments.by_id[found.info.experiment_id].creation_time or 0
        return found.info.lifecycle_stage == "active", found.info.status != "RUNNING", created

    return {
        found.data.tags[contents.RUN_TAG]: found
        for found in sorted(experiments.search_runs(during), key=preference)
        if not (_was_discarded(found) and experiments.is_active(found.info.experiment_id))
    }


def _was_discarded(found: "MlflowRun") -> bool:
    """Release 0.1.0 itself deleted each run whose logging was cut short, to log it anew later."""
    is_old = contents.LAYOUT_TAG not in found.data.tags
    return is_old and (found.info.status, found.info.lifecycle_stage) == ("RUNNING", "deleted")


def _create(client: "MlflowClient", run: Run, experiment_id: str) -> "MlflowRun":
    """An empty run, which is RUNNING until it is complete."""
    start_ms, _ = contents.times_ms(run)
    return client.create_run(experiment_id, start_ms, contents.tags(run), contents.run_name(run))


def _artifacts(client: "MlflowClient", found: "MlflowRun") -> Any:
    """The client's own calls remember where a run's artifacts were, also after the folder has moved."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(found.info.artifact_uri, tracking_uri=client.tracking_uri)


def _is_incomplete(found: "MlflowRun", is_local: bool) -> bool:
    if found.info.status == "RUNNING" or contents.LAYOUT_TAG not in found.data.tags:
        return True
    uri = found.info.artifact_uri
    return is_local and uri.startswith("file:") and not (folder_of(uri) / RECORD).exists()


def _complete(client: "MlflowClient", run: Run, found: "MlflowRun", with_folds: bool) -> None:
    """Add what `found` lacks. This can be cut short anywhere and done again.

    Scores by fold are for the local store alone: any other would show the last fold as if it were the score.
    """
    from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

    mlflow_id, has = found.info.run_id, found.data
    _, end_ms = contents.times_ms(run)
    artifacts = _artifacts(client, found)
    with tempfile.TemporaryDirectory() as added:
        contents.write_added_files(run, Path(added))
        artifacts.log_artifacts(added)
    artifacts.log_artifacts(str(run.folder))

    if not (found.inputs and found.inputs.dataset_inputs):
        inputs = [
            DatasetInput(
                Dataset(contents.marked(side.name, side.simulated), side.hash, "code", '{"tags": {}}'),
                [InputTag("mlflow.data.context", context)],
            )
            for context, side in contents.datasets(run).items()
        ]
        client.log_inputs(mlflow_id, inputs)

    values = [(key, value, 0) for key, value in contents.metrics(run).items() if key not in has.metrics]
    if with_folds and found.info.status == "RUNNING":
        values += contents.fold_metrics(run)  # MLflow ignores the steps that it has already.
    layout = contents.LAYOUT_TAG
    client.log_batch(
        mlflow_id,
        [Metric(key, value, end_ms, step) for key, value, step in values],
        [Param(key, value) for key, value in contents.parameters(run).items() if key not in has.params],
        [] if layout in has.tags else [RunTag(layout, contents.tags(run)[layout])],
        synchronous=True,
    )
    if found.info.status == "RUNNING":
        client.set_terminated(mlflow_id, "FINISHED", end_ms)
