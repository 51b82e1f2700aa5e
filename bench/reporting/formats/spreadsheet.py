"""A comparison as CSV: a row for each method, column and metric."""

from collections.abc import Sequence

from bench.io.tables import csv_text
from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.entries import score_column
from bench.reporting.comparison.published import published_figures

FIELDS = (
    *("kind", "data", "dataset", "protocol", "trained_on", "method", "metric"),
    *("score", "sd_folds", "sd_seeds", "ci_low", "ci_high", "n_folds", "n_seeds", "unit", "n_units"),
    *("against", "difference", "p", "p_holm", "verdict"),
    *("cpu_s", "extract_s", "fit_s", "predict_s", "peak_memory_mb", "added_memory_mb"),
    *("given_boundaries", "given_tracks", "given_hands", "pretrained", "without_depth", "outside"),
    *("kept_apart", "untrained", "chance", "column", "protocol_hash", "data_hash", "code_hash"),
    *("published", "source", "test", "merged"),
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
        {"kind": "measured", **entry.model_dump(include=set(FIELDS))}
        for column in columns
        for metric in column.metrics
        if metric.name in names or not names
        for entry in score_column(column, metric, against).entries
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
