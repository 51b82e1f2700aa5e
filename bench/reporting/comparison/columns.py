"""Sorting runs into columns, within which they are comparable, and testing their differences."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from bench.evaluation.rescoring import with_metrics
from bench.metrics.metric import Benchmark, Metric
from bench.metrics.registry import metric_named
from bench.records.run import Run
from bench.reporting.comparison.results import MethodResult
from bench.reporting.comparison.rows import distinct, grouped, row_labels, versions
from bench.reporting.comparison.same_labels import joined_by_labels
from bench.reporting.comparison.significance import Design, Difference, Sample, paired_tests
from bench.reporting.fields import merged_classes


@dataclass(frozen=True)
class PairedTests:
    """Each other method against `reference`."""

    reference: str
    differences: dict[str, Difference]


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
        firsts = [result.runs[0] for result in self.results.values()]
        return min(firsts, key=lambda run: run.dataset.labels_only)

    @property
    def main_metrics(self) -> list[Metric]:
        """The metrics that are usually reported under this protocol, the leading one first."""
        run, names = self.example, [metric.name for metric in self.metrics]
        return Benchmark(run.dataset.name, run.protocol.task, bool(run.transfer), names).main(self.metrics)

    def ranked(self, metric: Metric) -> list[tuple[MethodResult, float]]:
        """The results that have the metric and their scores, the best first."""
        scored = [(r, score) for r in self.results.values() if (score := r.score(metric)) is not None]
        return sorted(scored, key=lambda pair: pair[1], reverse=metric.higher_is_better)

    def merged_in(self, metric: Metric) -> str:
        """The classes that count as one in this metric, in words, if there are any."""
        return self._merged if metric.merged else ""

    def tests(self, metric: Metric, against: str | None = None) -> PairedTests | None:
        """Paired tests against a method, or against the best. None if there is no such pair."""
        samples = {
            result.method: Sample(
                score,
                result.by_unit(metric),
                result.by_fold(metric),
                (result.seed_deviation(metric) or 0) ** 2 / len(result.runs),
            )
            for result, score in self.ranked(metric)
        }
        if len(samples) < 2 or (reference := against or next(iter(samples))) not in samples:
            return None
        design = Design(self._tested_per_trained, self._step(metric, len(samples[reference].units)))
        differences = paired_tests(
            samples, reference, design, picked=not against, higher_is_better=metric.higher_is_better
        )
        return PairedTests(reference, differences)

    def _step(self, metric: Metric, n_units: int) -> float:
        """How much one span, frame or action changes the score of a unit of average size."""
        if metric.measured_in != "percent":
            return 0.0
        n_items = sum(map(sum, self.example.confusion.counts)) if metric.success_rate else self._n_segments
        return 100 * n_units / max(n_items, n_units, 1)

    @cached_property
    def _n_segments(self) -> int:
        return sum(map(len, self.example.truth().values()))

    @cached_property
    def _tested_per_trained(self) -> float:
        """Where the training side is not known, it is taken to be as large as the test side."""
        run = self.example
        n_trained = fmean(len(fold.train) for fold in run.full_protocol().folds)
        n_tested = len({tested.id for tested in run.recordings.values()})
        return n_tested / (run.transfer.n_trained if run.transfer else n_trained or n_tested)

    @cached_property
    def _merged(self) -> str:
        return merged_classes(self.example)


def columns_of(runs: Iterable[Run], all_versions: bool, asked: Sequence[Metric]) -> list[Column]:
    """Real data first, and transfers last. Of runs with one seed, the newest counts.

    Only the newest version of a method counts in a column, unless `all_versions` gives each its own row.
    The runs that count are scored with those of the `asked` metrics that they lack.
    """
    ordered = sorted(runs, key=lambda run: (run.created, run.id))
    labels = row_labels(ordered, all_versions)
    by_column = grouped(ordered, _column)
    joined = joined_by_labels(by_column)
    titles = distinct({key: _title(by_column[key][-1]) for key in joined})
    records = {metric.name: metric for metric in asked}
    columns = []
    for key, own in joined.items():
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
