"""`run` and `transfer` as the command line does them: evaluate, then draw and log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from bench.evaluation.grid import Sweep, plan, run_all
from bench.evaluation.record import DEFAULT_RESULTS, Run
from bench.evaluation.selection import DatasetSpec
from bench.evaluation.workers import Workers
from bench.methods.registry import MethodSpec
from bench.reporting.confusion import add_confusion
from bench.reporting.tracking import log_or_warn


def run(
    method: MethodSpec,
    dataset: DatasetSpec,
    protocol: str | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
) -> Run:
    """Train and score one method on one dataset. `settings` are those of `--set`, `data.KEY` included."""
    experiments = plan([method], [dataset], [protocol] if protocol else [], _single(settings), [seed])
    runs = run_all(experiments, Path(results), Workers(jobs, scheduler), figures)
    return publish(runs, results, figures=figures, mlflow=mlflow)[0]


def run_grid(
    methods: Sequence[MethodSpec],
    datasets: Sequence[DatasetSpec],
    protocols: Sequence[str] = (),
    *,
    sweep: Sweep | None = None,
    seeds: Sequence[int] = (0,),
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """`run` for every combination, on shared features. A setting goes to the methods that have it.

    If some runs fail, the others are finished and kept before the error is raised.
    """
    workers = Workers(jobs, scheduler)
    runs = run_all(plan(methods, datasets, protocols, sweep or {}, seeds), Path(results), workers, figures)
    return publish(runs, results, figures=figures, mlflow=mlflow, on_run=on_run)


def publish(
    runs: Iterable[Run],
    results: Path | str = DEFAULT_RESULTS,
    *,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """Hand each run to `on_run` as it comes; then draw their confusion matrices and log them to MLflow.

    That is left to the end so that those libraries count toward no run's memory.
    """
    finished: list[Run] = []

    def conclude() -> None:
        for done in finished if figures else ():
            add_confusion(done)
        if mlflow and finished:
            log_or_warn(finished, Path(results))

    try:
        for done in runs:
            finished.append(done)
            if on_run:
                on_run(done)
    except Exception:
        conclude()
        raise
    conclude()
    return finished


def _single(settings: Mapping[str, object] | None) -> Sweep:
    return {key: [value] for key, value in (settings or {}).items()}
