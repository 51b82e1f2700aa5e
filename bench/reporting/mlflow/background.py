"""A second process that loads MLflow while this one works, and then logs the runs.

Loading takes longer than all the work of a small run. The process is only a short cut: whenever it does not
succeed, the caller logs as usual, and so it is the caller that reports any error.
"""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

_UNUSED_LIBRARIES = ("pandas", "pyarrow")
"""MLflow loads these if it finds them. It works without them, as in its package mlflow-skinny."""

LogFolders = Callable[[Sequence[Path]], bool]
"""Logs the runs in these folders, and tells whether that succeeded. It can be called once."""


@contextmanager
def background_logger(results: Path) -> Iterator[LogFolders]:
    """Start the process for the store in `results`. It ends with the block, or when this process dies."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, results.absolute()],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for this process alone.
        text=True,
    )

    def log(folders: Sequence[Path]) -> bool:
        process.communicate(json.dumps([str(folder.absolute()) for folder in folders]) + "\n")
        return process.returncode == 0

    with process:
        try:
            yield log
        finally:
            process.kill()


def _serve(results: Path) -> None:
    """Do all that needs no run, wait for a line with the runs' folders, and log them."""
    gc.disable()
    sys.modules.update(dict.fromkeys(_UNUSED_LIBRARIES))  # type: ignore[arg-type]

    from bench.records.run import read_run
    from bench.reporting.mlflow.connection import imported_mlflow
    from bench.reporting.mlflow.tracking import log_runs

    imported_mlflow()
    log_runs([read_run(folder) for folder in json.loads(sys.stdin.readline())], results)


if __name__ == "__main__":
    # All is on disk once it is logged. Python's own exit would spend half a second on freeing the modules.
    with suppress(Exception):
        _serve(Path(sys.argv[1]))
        os._exit(0)
    os._exit(1)
