"""Running tasks here, in a pool of processes, or on a dask cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pickle import PicklingError
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from bench.core.errors import BenchError, described
from bench.features.pool import ONE_THREAD, shared_out
from bench.features.progress import showing

_Result = TypeVar("_Result")
Tasks = Mapping[str, Callable[[], _Result]]


@dataclass(frozen=True)
class Failure:
    """Why a task gave no result. Only a task that ran in this process keeps its `cause`."""

    message: str
    cause: Exception | None = None

    def __reduce__(self) -> tuple[type["Failure"], tuple[str]]:
        return Failure, (self.message,)


@dataclass(frozen=True)
class Workers:
    """At most `jobs` processes, by default one for each core; or the dask cluster at `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1 and self.jobs != -1:
            raise BenchError(f"jobs must be at least 1, not {self.jobs}. Leave it out to use every core.")

    @property
    def n_cores(self) -> int:
        """How many of this machine's cores may be used."""
        from joblib import cpu_count

        return int(cpu_count()) if self.jobs is None or self.jobs == -1 else self.jobs

    def run(
        self, tasks: Tasks[_Result], what: str, n_frames: Mapping[str, int] | None = None
    ) -> Iterator[tuple[str, _Result | Failure]]:
        """Each task's name and outcome, as they finish. A task that fails does not stop the others.

        With each task's `n_frames`, progress is shown in frames.
        """
        if not tasks:
            return
        outcomes = _on_cluster(tasks, self.scheduler) if self.scheduler else _on_machine(tasks, self.n_cores)
        sizes = n_frames or dict.fromkeys(tasks, 1)
        with showing(what, sum(sizes.values()), "frame" if n_frames else "it") as progress:
            for name, outcome in outcomes:
                progress.finish(sizes[name])
                yield name, outcome


@contextmanager
def one_thread() -> Iterator[None]:
    """Cap the libraries' threads, loaded or not. Sums then add up in one order with any number of jobs."""
    before = {name: os.environ.get(name) for name in ONE_THREAD}
    os.environ.update(ONE_THREAD)
    if cv2 := sys.modules.get("cv2"):
        n_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        if cv2:
            cv2.setNumThreads(n_threads)
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def _attempt(name: str, task: Callable[[], _Result]) -> tuple[str, _Result | Failure]:
    try:
        return name, task()
    except Exception as error:
        return name, Failure(described(error), error)


def _attempt_on_cluster(name: str, task: Callable[[], _Result]) -> tuple[str, _Result | Failure]:
    with one_thread():
        return _attempt(name, task)


def _on_machine(tasks: Tasks[_Result], n_processes: int) -> Iterator[tuple[str, _Result | Failure]]:
    try:
        with one_thread():
            yield from shared_out((partial(_attempt, *item) for item in tasks.items()), n_processes - 1)
    except BrokenExecutor as error:
        raise BenchError(
            "A worker process died, most likely for lack of memory. Finished work is kept: "
            "run the command again with fewer --jobs."
        ) from error
    except PicklingError as error:
        raise BenchError(
            "The method or the recordings hold something that cannot be sent to another process, such as "
            "an open file. Give --jobs 1 (in Python, jobs=1)."
        ) from error


def _on_cluster(tasks: Tasks[_Result], address: str) -> Iterator[tuple[str, _Result | Failure]]:
    try:
        import distributed
    except ImportError as error:
        raise BenchError("--scheduler needs dask. Install this package with its extra, [dask].") from error
    try:
        client: Any = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BenchError(
            f"No dask scheduler answers at {address}: {error}. Start one, or check the address."
        ) from error
    with client:
        names = {
            client.submit(_attempt_on_cluster, name, task, pure=False): name for name, task in tasks.items()
        }
        for future in distributed.as_completed(names, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:  # The task killed its workers, or they cannot import it.
                outcome = names[future], Failure(f"{type(error).__name__}: {error}", error)
            yield outcome


def failed(what: str, failures: Mapping[str, Failure], total: int) -> BenchError:
    """One error that names every task that failed, with those of one reason together."""
    by_reason: dict[str, list[str]] = {}
    for name in sorted(failures):
        by_reason.setdefault(failures[name].message, []).append(name)
    lines = [f"  {', '.join(names)}: {reason}" for reason, names in by_reason.items()]
    if len(failures) < total:
        lines.append("The work on the others is kept: mend this and run the command again.")
    error = BenchError("\n".join([f"{len(failures)} of {total} {what} failed:", *lines]))
    error.__cause__ = next(iter(failures.values())).cause
    return error
