"""`bench log`."""

from bench.cli import comparing, options


def command(runs: comparing.RunPlaces = None, results: options.Results = options.RESULTS) -> None:
    """Log the run folders that MLflow does not have yet."""
    from bench.api import log

    print(f"All {len(log(runs or (), results))} runs are in MLflow. See them with bench ui.")
