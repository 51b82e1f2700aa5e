"""`bench log`."""

from bench.cli import comparing, options, required


def command(runs: comparing.RunPlaces = None, results: options.Results = options.RESULTS) -> None:
    """Log the run folders that MLflow does not have yet."""
    required.runs(runs, results)

    from bench.reporting.mlflow.tracking import log_folders

    logged = log_folders(runs or (), results).values()
    n_new, n_deleted = sum(run.new for run in logged), sum(run.deleted for run in logged)
    deleted = f", {n_deleted} deleted there and left out" if n_deleted else ""
    n_old = len(logged) - n_new - n_deleted
    print(f"Runs in MLflow: {n_new} new, {n_old} already there{deleted}. See them with bench ui.")
