"""MLflow's experiments: one for each dataset and protocol, whatever the user has named it since."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import TYPE_CHECKING

from bench.records.run import Run
from bench.reporting.mlflow import contents
from bench.reporting.mlflow.connection import all_pages
from bench.reporting.mlflow.view import VIEW_TAG, saved_view

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment
    from mlflow.entities import Run as MlflowRun

_KEY_TAG = "bench.experiment"
_EXPERIMENTS_PER_SEARCH = 100


class Experiments:
    """The experiments of a store. New ones keep their artifacts at `artifacts_uri`, if that is given."""

    def __init__(self, client: "MlflowClient", artifacts_uri: str | None) -> None:
        from mlflow.entities import ViewType

        self._client = client
        self._artifacts_uri = artifacts_uri
        found = all_pages(client.search_experiments, view_type=ViewType.ALL, order_by=["creation_time DESC"])
        self.by_id: dict[str, Experiment] = {experiment.experiment_id: experiment for experiment in found}

    def is_active(self, experiment_id: str) -> bool:
        return bool(self.by_id[experiment_id].lifecycle_stage == "active")

    def search_runs(self, condition: str, ids: Sequence[str] | None = None) -> Iterator["MlflowRun"]:
        """The runs of bench that meet a condition, deleted ones too, in the given experiments or in all."""
        from mlflow.entities import ViewType

        ids = list(self.by_id) if ids is None else ids
        for first in range(0, len(ids), _EXPERIMENTS_PER_SEARCH):
            yield from all_pages(
                self._client.search_runs,
                experiment_ids=ids[first : first + _EXPERIMENTS_PER_SEARCH],
                filter_string=f"tags.`{contents.RUN_TAG}` LIKE '%' AND {condition}",
                run_view_type=ViewType.ALL,
            )

    def id_for(self, run: Run) -> str:
        """The experiment that a new run belongs in.

        A deleted one is not restored, since that would bring back all its runs.
        """
        active = [experiment for id_, experiment in self.by_id.items() if self.is_active(id_)]
        for experiment in active:
            if experiment.tags.get(_KEY_TAG) == _key(run):
                return str(experiment.experiment_id)
        untagged = [experiment for experiment in active if _KEY_TAG not in experiment.tags]
        if found := self._of_first_release(run, untagged):
            self.adopt(found, run)
            return found
        created = self._client.create_experiment(self._free_name(run), self._artifacts_uri, _tags(run))
        self.by_id[created] = self._client.get_experiment(created)
        return created

    def adopt(self, experiment_id: str, run: Run) -> None:
        """Give an experiment of release 0.1.0 the tags and name of a new one, but keep what the user set."""
        experiment = self.by_id[experiment_id]
        if _KEY_TAG in experiment.tags:
            return
        if experiment.name == _first_release_name(run):
            self._client.rename_experiment(experiment_id, self._free_name(run))
        for key, value in _tags(run).items():
            if key not in experiment.tags:
                self._client.set_experiment_tag(experiment_id, key, value)
        self.by_id[experiment_id] = self._client.get_experiment(experiment_id)

    def _of_first_release(self, run: Run, untagged: Sequence["Experiment"]) -> str | None:
        """Release 0.1.0 left no mark but the name. A renamed experiment is known by the runs in it."""
        for experiment in untagged:
            if experiment.name == _first_release_name(run):
                return str(experiment.experiment_id)
        hashes = {side.hash for side in contents.datasets(run).values()}
        wanted = _about_the_data(contents.parameters(run))
        ids = [experiment.experiment_id for experiment in untagged]
        for found in self.search_runs(f"params.protocol_hash = '{run.protocol.hash}'", ids):
            digests = {used.dataset.digest for used in found.inputs.dataset_inputs} if found.inputs else set()
            if digests == hashes and _about_the_data(found.data.params) == wanted:
                return str(found.info.experiment_id)
        return None

    def _free_name(self, run: Run) -> str:
        """MLflow's heading shows only what follows a name's last slash, so this name has none."""
        name = f"{run.data_label}, {run.protocol.name}".replace("/", "\N{DIVISION SLASH}")
        name = name[: contents.LONGEST_NAME - len(" (999)")]
        taken = {experiment.name for experiment in self.by_id.values()}
        numbered = (f"{name} ({number})" for number in count(2))
        return next(other for other in numbered if other not in taken) if name in taken else name


def _key(run: Run) -> str:
    return f"{run.data_label} / {run.protocol.name}"[: contents.LONGEST_VALUE]


def _first_release_name(run: Run) -> str:
    return _key(run)[: contents.LONGEST_NAME]


def _tags(run: Run) -> dict[str, str]:
    """The key comes last, so that an adoption that is cut short is done again."""
    return {
        "mlflow.experimentKind": "custom_model_development",
        VIEW_TAG: saved_view(run),
        _KEY_TAG: _key(run),
    }


def _about_the_data(parameters: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in parameters.items()
        if key in ("dataset", "protocol", "trained_on") or key.startswith("data.")
    }
