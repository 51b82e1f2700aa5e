"""`bench log`."""

from typing import Annotated

import typer

from bench.cli import options


def command(
    runs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Run folders, ids or results folders; all by default."),
    ] = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Log the run folders that MLflow does not have yet."""
    from bench.api import log

    print(f"All {len(log(runs or (), results))} runs are in MLflow. See them with bench ui.")
