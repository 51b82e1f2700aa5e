"""All that a table says of one method in one column and metric. It is also a row of the CSV format."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column, PairedTests
from bench.reporting.comparison.significance import TEST
from bench.reporting.fields import run_fields


class Entry(BaseModel):
    """The fields are those of the CSV format in docs/comparing.md, but for `short_name` and `omitted`.

    Those two are a `MethodResult`'s `name` and `omitted`.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    data: Literal["real", "simulated"]
    dataset: str
    protocol: str
    trained_on: str | None = None
    method: str
    metric: str
    score: float
    sd_folds: float | None = None
    sd_seeds: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    n_folds: int
    n_seeds: int
    unit: str
    n_units: int
    against: str | None = None
    difference: float | None = None
    p: float | None = None
    p_holm: float | None = None
    verdict: str | None = None
    cpu_s: float | None = None
    extract_s: float | None = None
    fit_s: float | None = None
    predict_s: float | None = None
    peak_memory_mb: float | None = None
    added_memory_mb: float | None = None
    given_boundaries: bool = False
    given_tracks: bool = False
    given_hands: bool = False
    pretrained: bool = False
    without_depth: bool = False
    outside: bool = False
    kept_apart: str = ""
    untrained: str = ""
    chance: float | None = None
    column: str
    protocol_hash: str = ""
    data_hash: str
    code_hash: str = ""
    test: str | None = None
    merged: str | None = None
    short_name: str = ""
    omitted: str = ""

    @property
    def name(self) -> str:
        """The row's name in a table."""
        return self.short_name or self.method


@dataclass(frozen=True)
class ScoreColumn:
    """One metric's entries on one dataset and protocol, the best first.

    `against` is the method that was named as the reference, if any. A table of scores shows the verdicts of
    a column that `is_tested`.
    """

    title: str
    metric: Metric
    entries: Sequence[Entry]
    against: str | None = None
    is_tested: bool = True

    @property
    def example(self) -> Entry:
        """An entry that stands for what all of them share."""
        return self.entries[0]

    @property
    def has_one_model(self) -> bool:
        """Whether some method was trained only once, so that no test can see its luck in training."""
        return any(entry.n_folds == entry.n_seeds == 1 for entry in self.entries)

    def of(self, method: str | None) -> Entry | None:
        return next((entry for entry in self.entries if entry.method == method), None)


def score_column(column: Column, metric: Metric, against: str | None, is_tested: bool = True) -> ScoreColumn:
    """The column's scores in one metric, with intervals, tests and cost."""
    tests = column.tests(metric, against) if is_tested else None
    return ScoreColumn(column.title, metric, list(_entries(column, metric, tests)), against, is_tested)


def _entries(column: Column, metric: Metric, tests: PairedTests | None) -> Iterator[Entry]:
    example = column.example
    shared = {
        "data": "simulated" if example.simulated else "real",
        "trained_on": example.transfer.source.name if example.transfer else None,
        "metric": metric.name,
        "given_boundaries": example.protocol.task == "classify",
        "untrained": ", ".join(sorted(set().union(*example.protocol.untrained.values()))),
        "chance": example.transfer.chance if example.transfer else None,
        "column": column.title,
        "merged": column.merged_in(metric) or None,
    }
    for result, score in column.ranked(metric):
        run = result.runs[0]
        low, high = result.interval(metric) or (None, None)
        own = {
            "method": result.method,
            "short_name": result.name,
            "omitted": result.omitted,
            "score": score,
            "sd_folds": result.fold_deviation(metric),
            "sd_seeds": result.seed_deviation(metric),
            "ci_low": low,
            "ci_high": high,
            "n_folds": len(run.folds),
            "n_seeds": len(result.runs),
            "unit": result.unit(metric),
            "n_units": len(result.by_unit(metric)),
            "outside": run.method.outside,
            "code_hash": run.provenance.code_hash,
        }
        if tests and (found := tests.differences.get(result.method)):
            own |= {"against": tests.reference, "test": TEST}
            own |= zip(("difference", "p", "p_holm", "verdict"), found, strict=True)
        yield Entry.model_validate({**run_fields(run), **shared, **own, **result.cost})
