"""A comparison as CSV: a row for each method, column and metric."""

from collections.abc import Iterator, Sequence

from bench.io.tables import csv_text
from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.published import published_figures
from bench.reporting.fields import run_fields

FIELDS = (
    *("kind", "data", "dataset", "protocol", "trained_on", "method", "metric"),
    *("score", "sd_folds", "sd_seeds", "ci_low", "ci_high", "n_folds", "n_seeds", "unit", "n_units"),
    *("against", "difference", "p", "p_holm", "verdict"),
    *("cpu_s", "extract_s", "fit_s", "predict_s", "peak_memory_mb", "added_memory_mb"),
    *("given_boundaries", "given_tracks", "given_hands", "without_depth", "outside"),
    *("kept_apart", "untrained", "chance", "column", "protocol_hash", "data_hash", "code_hash"),
    *("published", "source"),
)

_Row = dict[str, str | float | None]


def as_csv(
    columns: Sequence[Column], metrics: Sequence[Metric], against: str | None, published: bool = True
) -> str:
    """The `comparison_rows` as text."""
    return csv_text(FIELDS, comparison_rows(columns, metrics, against, published), ".6g", line_end="\n")


def comparison_rows(
    columns: Sequence[Column], metrics: Sequence[Metric], against: str | None, published: bool
) -> list[_Row]:
    """Every metric, unless some are named. A published figure has its own row and field, and no `score`."""
    names = [metric.name for metric in metrics]
    rows = [
        row
        for column in columns
        for metric in column.metrics
        if metric.name in names or not names
        for row in _measured(column, metric, against)
    ]
    for dataset, figures in published_figures(columns).items() if published else ():
        rows += [
            {"kind": "published", "data": "real", "dataset": dataset, "protocol": figure.protocol}
            | {"method": figure.method, "metric": figure.metric, "source": figure.source}
            | {"published": figure.value}
            for figure in figures
            if figure.metric in names or not names
        ]
    return rows


def _measured(column: Column, metric: Metric, against: str | None) -> Iterator[_Row]:
    tests = column.tests(metric, against)
    for result, score in column.ranked(metric):
        run = result.runs[0]
        low, high = result.interval(metric) or (None, None)
        row: _Row = {
            **run_fields(run),
            "kind": "measured",
            "data": "simulated" if run.simulated else "real",
            "trained_on": run.transfer.source.name if run.transfer else None,
            "method": result.method,
            "metric": metric.name,
            "score": score,
            "sd_folds": result.fold_deviation(metric),
            "sd_seeds": result.seed_deviation(metric),
            "ci_low": low,
            "ci_high": high,
            "n_folds": len(run.folds),
            "n_seeds": len(result.runs),
            "unit": result.unit(metric),
            "n_units": len(result.by_unit(metric)),
            **result.cost,
            "given_boundaries": run.protocol.task == "classify",
            "outside": run.method.outside,
            "untrained": ", ".join(sorted(set().union(*run.protocol.untrained.values()))),
            "chance": run.transfer.chance if run.transfer else None,
            "column": column.title,
            "code_hash": run.provenance.code_hash,
        }
        if tests and (found := tests.differences.get(result.method)):
            row |= zip(
                ("against", "difference", "p", "p_holm", "verdict"), (tests.reference, *found), strict=True
            )
        yield row
