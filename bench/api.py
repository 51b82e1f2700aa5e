"""`run` and `transfer` as the command line does them: evaluate, then draw and log."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.evaluation.experiment import Execution
from bench.evaluation.grid import Sweep, grid, run_targets, single, transfer_targets, variants
from bench.evaluation.runner import run_all
from bench.evaluation.selection import DatasetSpec
from bench.features.workers import Workers
from bench.methods.loading.registry import MethodSpec
from bench.metrics.registry import MetricSpec
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.figures.saving import add_figures
from bench.reporting.mlflow.tracking import log_folders, log_or_warn


def run(
    method: MethodSpec,
    dataset: DatasetSpec,
    protocol: str | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    tune: Sweep | None = None,
    tune_by: MetricSpec | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
) -> Run:
    """Train and score one method on every fold of one protocol.

    Parameters
    ----------
    method : str, Method or a subclass of Method
        A preset's name, `file.py:Class`, a preset file, or the method itself.
    dataset : str, Path or Dataset
        `NAME`, `NAME=DIR`, a folder in the own-data format, `file.py:load`, or the dataset itself.
    protocol : str, optional
        By default the dataset's first.
    settings : mapping, optional
        The method's parameters by dotted name, and the loader's as `data.KEY`.
    tune : mapping, optional
        A list of values for each parameter to tune. Each fold chooses among them without its test recordings.
    tune_by : str or Metric, optional
        The score that decides; by default the protocol's leading one.
    seed : int
        The seed of training. Folds do not depend on it.
    jobs : int, optional
        The most processes to use; by default one for each core.
    scheduler : str, optional
        The address of a dask cluster to work on.
    results : path
        The folder that keeps the runs and the MLflow store.
    figures, mlflow : bool
        Whether to draw the run's pictures, and whether to log it to MLflow.

    Returns
    -------
    Run
        The finished run. Its `metrics` are means over the folds, in percent.

    Examples
    --------
    >>> import tempfile, bench
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     done = bench.run("majority", "tabletop", jobs=1, results=folder, figures=False, mlflow=False)
    >>> done.metrics["accuracy"]
    12.5
    """
    execution, sweep = Execution(Workers(jobs, scheduler), Path(results), figures), single(settings)
    candidates = variants([method], sweep, tune, tune_by)
    targets = run_targets([dataset], [protocol] if protocol else [], sweep)
    runs = run_all(grid(candidates, targets, [seed]), execution)
    return publish(runs, results, figures=figures, mlflow=mlflow)[0]


def run_grid(
    methods: Sequence[MethodSpec],
    datasets: Sequence[DatasetSpec],
    protocols: Sequence[str] = (),
    *,
    sweep: Sweep | None = None,
    tune: Sweep | None = None,
    tune_by: MetricSpec | None = None,
    seeds: Sequence[int] = (0,),
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """`run` for every combination of methods, datasets, protocols, settings and seeds.

    Parameters
    ----------
    sweep : mapping, optional
        A list of values for each setting. A setting goes to the methods that have it.
        Every value is scored on the test folds, so to choose among them, use `tune`.
    on_run : callable, optional
        Called with each run as it finishes, before its pictures are drawn.
        The other parameters are those of `run`.

    Returns
    -------
    list of Run
        If some runs fail, the others are finished and kept before the error is raised.
    """
    execution, sweep = Execution(Workers(jobs, scheduler), Path(results), figures), sweep or {}
    candidates = variants(_listed(methods), sweep, tune, tune_by)
    runs = run_all(grid(candidates, run_targets(_listed(datasets), protocols, sweep), seeds), execution)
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
    tune: Sweep | None = None,
    tune_by: MetricSpec | None = None,
    seeds: Sequence[int] = (0,),
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = True,
    mlflow: bool = True,
    on_run: Callable[[Run], object] | None = None,
) -> list[Run]:
    """Fit each method once on one dataset, and score it on others.

    Parameters
    ----------
    train, train_protocol
        The source, and the protocol whose recordings and labels are fitted on.
    test, protocol, label_map
        The targets, with their protocols and label maps: one for all, or one for each.
    settings, sweep : mapping, optional
        `data.KEY` goes to the targets' loaders and `data.train.KEY` to the source's.
    tune : mapping, optional
        The values are chosen on the source alone. The other parameters are those of `run_grid`.

    Returns
    -------
    list of Run
        One for each method, setting, seed and target.
    """
    execution = Execution(Workers(jobs, scheduler), Path(results), figures)
    sweep = {**single(settings), **(sweep or {})}
    candidates = variants(_listed(method), sweep, tune, tune_by)
    maps = [Path(path) if path else None for path in _listed(label_map)]
    targets = transfer_targets(train, train_protocol, _listed(test), _listed(protocol), maps, sweep)
    runs = run_all(grid(candidates, targets, seeds), execution)
    return publish(runs, results, figures=figures, mlflow=mlflow, on_run=on_run)


def log(runs: Sequence[Path | str] = (), results: Path | str = DEFAULT_RESULTS) -> dict[str, tuple[str, str]]:
    """Bring MLflow up to date with run folders, by default all in `results`.

    Returns MLflow's experiment id and run id for each run's id.
    """
    logged = log_folders(runs, results)
    return {id_: (run.experiment.experiment_id, run.mlflow_id) for id_, run in logged.items()}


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
            add_figures(done)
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


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
