"""What a command does with the runs that it makes: print each at once, and log them all at the end."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from bench.cli.stdout import reserved_stdout
from bench.core.garbage import sparing_older_objects, without_garbage_collection
from bench.reporting.mlflow.background import LogFolders, background_logger

if TYPE_CHECKING:
    from bench.records.run import Run


@contextmanager
def reporter(
    as_json: bool, results: Path, mlflow: bool, jobs: int | None
) -> Iterator[Callable[["Run"], None]]:
    """A function to call with each finished run. They are logged after an error too, but not after Ctrl-C.

    This loads `bench.api`. Import that only within the block, so that MLflow is loaded meanwhile.
    """
    runs: list[Run] = []
    is_beside = mlflow and jobs != 1 and _is_local() and "mlflow" not in sys.modules
    with background_logger(results) if is_beside else nullcontext() as log_beside:
        with without_garbage_collection():
            import bench.api  # noqa: F401
            from bench.cli.printing import printer

        def report(run: "Run") -> None:
            if mlflow:
                runs.append(run)
            show(run)

        try:
            with sparing_older_objects(), printer(as_json) as show:
                yield report
        except Exception:
            _log(runs, results, log_beside)
            raise
        _log(runs, results, log_beside)


def _is_local() -> bool:
    return not os.environ.get("MLFLOW_TRACKING_URI")


def _log(runs: Sequence["Run"], results: Path, log_beside: LogFolders | None) -> None:
    # A user's method may have named another store since the second process began.
    if not runs or (log_beside and _is_local() and log_beside([run.folder for run in runs])):
        return
    from bench.reporting.mlflow.tracking import log_or_warn

    with reserved_stdout():
        log_or_warn(runs, results)
