"""Results as pandas DataFrames. pandas is slow to import, so that waits until a table is asked for."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from bench.core.errors import BenchError
from bench.metrics.metric import Metric
from bench.records.run import Run
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.rows import row_labels
from bench.reporting.fields import merged_classes, run_fields
from bench.reporting.formats.spreadsheet import FIELDS, comparison_rows

if TYPE_CHECKING:
    import pandas as pd

_COSTS = ("cpu_s", "extract_s", "fit_s", "predict_s", "peak_memory_mb")


def to_dataframe(runs: Run | Iterable[Run], by: Literal["fold", "run", "unit"] = "fold") -> "pd.DataFrame":
    """The runs' scores as a tidy table, with a column for each metric.

    Parameters
    ----------
    runs
        What `run`, `run_grid`, `transfer` or `read_runs` returns.
    by
        What has a row: each "fold" of a run, each "run", or each "unit" of a run, which is a subject or,
        where the dataset names none, a recording. Only a run's row has its cost.

    Returns
    -------
    The columns that docs/python.md lists. A metric that a run lacks is NaN.

    Examples
    --------
    >>> import bench
    >>> run = bench.run("majority", "tabletop", settings={"data.subjects": 2}, figures=False, mlflow=False)
    >>> len(to_dataframe(run)) == len(run.folds)
    True
    """
    import pandas as pd

    if by not in ("fold", "run", "unit"):
        raise BenchError(f'There are no rows by {by!r}. Choose from "fold", "run" and "unit".')
    listed = [runs] if isinstance(runs, Run) else list(runs)
    if not all(isinstance(run, Run) for run in listed):
        raise BenchError("to_dataframe takes runs. For ids or folders, give it read_runs([...]).")
    methods = row_labels(sorted(listed, key=lambda run: run.created))
    names, scores, details = [], [], []
    for run in listed:
        parts = {"fold": run.folds, "unit": run.units, "run": {run.id: run.metrics}}[by]
        named = {"method": methods[run.id], "dataset": run.data_label, "protocol": run.protocol.name}
        of_run = _details(run, with_cost=by == "run")
        for part, part_scores in parts.items():
            names.append(named | {"seed": run.seed, by: part})
            scores.append(part_scores)
            details.append(of_run)
    leading = pd.DataFrame(names, columns=["method", "dataset", "protocol", "seed", by])
    trailing = pd.DataFrame(details).drop(columns=leading.columns, errors="ignore")
    taken = {*leading.columns, *trailing.columns}
    metrics = pd.DataFrame(scores, dtype=float).rename(columns={name: f"metric.{name}" for name in taken})
    return pd.concat([leading, metrics, trailing], axis="columns")


def comparison_frame(
    columns: Sequence[Column], metrics: Sequence[Metric], against: str | None, published: bool
) -> "pd.DataFrame":
    """The rows of a comparison's CSV format. A value that is not there is NaN."""
    import pandas as pd

    rows = comparison_rows(columns, metrics, against, published)
    stated = [{name: value for name, value in row.items() if value is not None} for row in rows]
    return pd.DataFrame(stated, columns=list(FIELDS))


def _details(run: Run, with_cost: bool) -> dict[str, object]:
    costs = {name: getattr(run.cost, name) if run.cost else float("nan") for name in _COSTS if with_cost}
    return {
        **costs,
        **{f"parameter.{name}": value for name, value in (run.method.settings | run.tuned).items()},
        "preset": run.method.name,
        **run_fields(run),
        "merged": merged_classes(run),
        "run": run.id,
        "created": run.created,
        "code_hash": run.provenance.code_hash,
    }
