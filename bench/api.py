"""`run` and `transfer` as the command line does them: evaluate, then draw and log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.evaluation.grid import Sweep, plan, run_all
from bench.evaluation.selection import DatasetSpec
from bench.evaluation.transfer import transfer_all
from bench.features.workers import Workers
from bench.methods.loading.registry import MethodSpec
from bench.records.run import DEFAULT_RESULTS, Run, read_runs
from bench.reporting.figures.confusion import add_confusion
from bench.reporting.figures.timelines import add_timelines
from bench.reporting.mlflow.tracking import log_or_warn, log_runs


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
    runs = run_all(
        plan(_listed(methods), _listed(datasets), protocols, sweep or {}, seeds),
        Path(results),
        workers,
        figures,
    )
    return publish(runs, results, figures=figures, mlflow=mlflow, on_run=on_run)


def transfer(
    method: MethodSpec | Sequence[MethodSpec],
    train: DatasetSpec,
    test: DatasetSpec | Sequence[DatasetSpec],
    protocol: str | Sequence[str | None] | None = None,
    *,
    train_protocol: str | None = None,
    label_map: Path | str | Sequence[Path | str | None] | None = None,
    settings: Mapping[str, object] | None = None,
    sweep: Sweep | None = None,
    seeds: Sequence[int] = (0,),
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """Fit each method once on `train`, and give a run for each target in `test`.

    `protocol` and `label_map` are the targets': one for all, or one for each.
    """
    runs = transfer_all(
        _listed(method),
        train,
        _listed(test),
        train_protocol=train_protocol,
        protocols=_listed(protocol),
        maps=[Path(path) if path else None for path in _listed(label_map)],
        sweep={**_single(settings), **(sweep or {})},
        seeds=seeds,
        results=Path(results),
        workers=Workers(jobs, scheduler),
        figures=figures,
    )
    return publish(runs, results, figures=figures, mlflow=mlflow, on_run=on_run)


def log(runs: Sequence[Path | str] = (), results: Path | str = DEFAULT_RESULTS) -> dict[str, tuple[str, str]]:
    """Bring MLflow up to date with run folders, by default all in `results`. Returns what `log_runs` does."""
    if not (found := read_runs(runs, results)):
        raise BenchError(f"There is no run in {results}. Make one with bench run, or give --results.")
    return log_runs(found, results)


def publish(
    runs: Iterable[Run],
    results: Path | str = DEFAULT_RESULTS,
    *,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """Hand each run to `on_run` as it comes; then draw their figures and log them to MLflow.

    That is left to the end so that those libraries count toward no run's memory.
    """
    finished: list[Run] = []

    def conclude() -> None:
        for done in finished if figures else ():
            add_confusion(done)
            add_timelines(done)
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


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
