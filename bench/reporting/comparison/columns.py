"""Sorting runs into columns, within which they are comparable, and testing their differences."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, NamedTuple

from bench.evaluation.rescoring import with_metrics
from bench.metrics.metric import Benchmark, Metric
from bench.metrics.registry import metric_named
from bench.records.run import Run
from bench.reporting.comparison.results import MethodResult
from bench.reporting.comparison.rows import distinct, grouped, row_labels, versions
from bench.reporting.comparison.statistics import LEVEL, holm, signed_rank_p, units_needed

Verdict = Literal["better", "worse", "unclear", "too few"]


class Difference(NamedTuple):
    """A method less the reference, in points and as a mean over the units."""

    mean: float
    p: float
    adjusted_p: float
    verdict: Verdict


@dataclass(frozen=True)
class PairedTests:
    """Each other method against `reference`, corrected for a family of `n_tests`."""

    reference: str
    n_units: int
    n_tests: int
    differences: dict[str, Difference]

    @property
    def too_few(self) -> bool:
        return self.n_units < units_needed(self.n_tests)


@dataclass(frozen=True)
class Column:
    """Results on the same data under the same protocol, and for a transfer from the same source.

    `metrics` are those that any of the results has.
    """

    title: str
    results: dict[str, MethodResult]
    metrics: Sequence[Metric]

    @property
    def example(self) -> Run:
        """A run that stands for what all in the column share."""
        return next(iter(self.results.values())).runs[0]

    @property
    def main_metrics(self) -> list[Metric]:
        """The metrics that are usually reported under this protocol, the leading one first."""
        run, names = self.example, [metric.name for metric in self.metrics]
        return Benchmark(run.dataset.name, run.protocol.task, bool(run.transfer), names).main(self.metrics)

    def ranked(self, metric: Metric) -> list[tuple[MethodResult, float]]:
        """The results that have the metric and their scores, the best first."""
        scored = [(r, score) for r in self.results.values() if (score := r.score(metric)) is not None]
        return sorted(scored, key=lambda pair: pair[1], reverse=metric.higher_is_better)

    def tests(self, metric: Metric, against: str | None = None) -> PairedTests | None:
        """Paired tests against a method, or against the best.

        The best is chosen after seeing the scores, so then the correction is for all pairs of methods.
        """
        units = {result.method: result.by_unit(metric) for result, _ in self.ranked(metric)}
        if len(units) < 2 or (reference := against or next(iter(units))) not in units:
            return None
        n_tests = len(units) - 1 if against else len(units) * (len(units) - 1) // 2
        shared = [name for name in units[reference] if all(name in scores for scores in units.values())]
        paired = {
            method: [scores[name] - units[reference][name] for name in shared]
            for method, scores in units.items()
            if method != reference and shared
        }
        p_values = [signed_rank_p(differences) for differences in paired.values()]
        tests = PairedTests(reference, len(shared), n_tests, {})
        for (method, differences), p, adjusted in zip(
            paired.items(), p_values, holm(p_values, n_tests), strict=True
        ):
            verdict = "too few" if tests.too_few else _verdict(differences, adjusted, metric)
            tests.differences[method] = Difference(fmean(differences), p, adjusted, verdict)
        return tests


def _verdict(differences: Sequence[float], adjusted_p: float, metric: Metric) -> Verdict:
    """The test is on ranks. If a few large differences pull the mean the other way, nothing is claimed."""
    higher = fmean(differences) > 0
    most = sum((d > 0) - (d < 0) for d in differences)
    if adjusted_p > LEVEL or higher != (most > 0):
        return "unclear"
    return "better" if higher == metric.higher_is_better else "worse"


def columns_of(runs: Iterable[Run], all_versions: bool, asked: Sequence[Metric]) -> list[Column]:
    """Real data first, and transfers last. Of runs with one seed, the newest counts.

    Only the newest version of a method counts in a column, unless `all_versions` gives each its own row.
    The runs that count are scored with those of the `asked` metrics that they lack.
    """
    ordered = sorted(runs, key=lambda run: (run.created, run.id))
    labels = row_labels(ordered, all_versions)
    by_column = grouped(ordered, _column)
    titles = distinct({key: _title(own[-1]) for key, own in by_column.items()})
    records = {metric.name: metric for metric in asked}
    columns = []
    for key, own in by_column.items():
        rows = grouped(own, lambda run: labels[run.id])
        results = [_result(str(label), same, asked) for label, same in rows.items()]
        results.sort(key=lambda result: result.method)
        names = dict.fromkeys(name for result in results for run in result.runs for name in run.metrics)
        metrics = [records.get(name) or metric_named(name) for name in names]
        columns.append(Column(titles[key], {result.method: result for result in results}, metrics))
    return sorted(columns, key=lambda c: (bool(c.example.transfer), c.example.simulated, c.title))


def _result(label: str, runs: Sequence[Run], asked: Sequence[Metric]) -> MethodResult:
    by_seed = {run.seed: run for run in versions(runs)[0]}
    return MethodResult(label, tuple(with_metrics(by_seed[seed], asked) for seed in sorted(by_seed)))


def _column(run: Run) -> Hashable:
    transfer = run.transfer
    source = transfer and (transfer.source.hash, transfer.source_protocol, *sorted(transfer.labels.items()))
    return run.dataset.hash, run.protocol.hash, run.simulated, source


def _title(run: Run) -> str:
    return f"{run.data_label}, {run.protocol.name}"
