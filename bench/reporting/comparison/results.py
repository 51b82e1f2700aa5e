"""One method's result in one column: its runs, which differ in their seeds alone."""

from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from bench.metrics.metric import Metric
from bench.records.run import Run, Scores
from bench.reporting.comparison.statistics import deviation, t_interval, wilson_interval


@dataclass(frozen=True)
class MethodResult:
    """`runs` are in the order of their seeds. Every figure is a mean over them.

    method      the row's full name
    short_name  in a sweep, what tells the row from the others
    omitted     a sentence with what the short name leaves out
    """

    method: str
    runs: tuple[Run, ...]
    short_name: str = ""
    omitted: str = ""

    @property
    def name(self) -> str:
        """The row's name in tables and pictures."""
        return self.short_name or self.method

    def score(self, metric: Metric) -> float | None:
        scores = self._by_seed(metric)
        return fmean(scores) if scores else None

    def fold_deviation(self, metric: Metric) -> float | None:
        return deviation(list(self.by_fold(metric).values()))

    def seed_deviation(self, metric: Metric) -> float | None:
        return deviation(self._by_seed(metric))

    def unit(self, metric: Metric) -> str:
        """What counts as one observation: a subject, else a recording, or a fold for means over classes."""
        unit = self.runs[0].unit
        return "fold" if unit == "recording" and metric.over_classes else unit

    def by_unit(self, metric: Metric) -> dict[str, float]:
        """Each unit's score. Seeds are averaged, since they add no observations."""
        if self.unit(metric) == "fold":
            return self.by_fold(metric)
        return _averaged([run.units for run in self.runs], metric)

    def by_fold(self, metric: Metric) -> dict[str, float]:
        return _averaged([run.folds for run in self.runs], metric)

    def interval(self, metric: Metric) -> tuple[float, float] | None:
        """The 95% confidence interval of the score over the units, if they allow one."""
        score, values = self.score(metric), list(self.by_unit(metric).values())
        if score is None:
            return None
        if metric.success_rate and self._one_span_a_unit:
            return wilson_interval(score, len(values))
        if not (interval := t_interval(score, values)):
            return None
        return max(interval[0], metric.limits[0]), min(interval[1], metric.limits[1])

    @cached_property
    def cost(self) -> dict[str, float]:
        """CPU seconds of one run, and the most memory that any held. Predictions from elsewhere have none."""
        costs = [run.cost for run in self.runs if run.cost]
        if not costs:
            return {}
        times = ("extract_s", "fit_s", "predict_s", "cpu_s")
        sizes = ("peak_memory_mb", "added_memory_mb")
        return {name: fmean(getattr(cost, name) for cost in costs) for name in times} | {
            name: max(values) for name in sizes if None not in (values := [getattr(c, name) for c in costs])
        }

    @cached_property
    def _one_span_a_unit(self) -> bool:
        run = self.runs[0]
        return run.protocol.task == "classify" and sum(map(sum, run.confusion.counts)) == len(run.units)

    def _by_seed(self, metric: Metric) -> list[float]:
        return [run.metrics[metric.name] for run in self.runs if metric.name in run.metrics]


def _averaged(by_seed: list[dict[str, Scores]], metric: Metric) -> dict[str, float]:
    gathered: dict[str, list[float]] = {}
    for parts in by_seed:
        for name, scores in parts.items():
            if metric.name in scores:
                gathered.setdefault(name, []).append(scores[metric.name])
    return {name: sum(values) / len(values) for name, values in gathered.items()}
