"""Looking into an MLflow store. MLflow is imported late, after bench has turned its telemetry off."""

from bench.reporting.mlflow.connection import connected
from bench.reporting.mlflow.local_store import folder_of


def client_of(results):
    with connected(results) as (client, _):
        return client


def all_runs(client):
    """Deleted ones too."""
    from mlflow.entities import ViewType

    experiments = [experiment.experiment_id for experiment in client.search_experiments(ViewType.ALL)]
    return client.search_runs(experiments, run_view_type=ViewType.ALL)


def files_of(client, run_id):
    """The names at the top of a run's artifacts, at the address that the store has now."""
    return {path.name for path in folder_of(client.get_run(run_id).info.artifact_uri).glob("*")}
