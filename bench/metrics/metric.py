"""The record of a metric: all that scoring, tables, tests and pictures know of it."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from bench.core.errors import BenchError, blamed
from bench.core.segment import Task
from bench.metrics.evaluation_set import EvaluationSet
from bench.protocols.protocol import Protocol


class Benchmark(NamedTuple):
    """What the runs in one column of a comparison were tested on, and the names of their scores."""

    dataset: str
    task: Task
    transfer: bool
    scores: Collection[str]

    def main(self, metrics: Iterable["Metric"]) -> list["Metric"]:
        """Those of the metrics that are usually reported here, the leading one first."""
        return sorted(
            (metric for metric in metrics if metric.main(self)), key=lambda metric: not metric.leads
        )


@dataclass(frozen=True)
class Metric:
    """A score of predictions against the truth.

    name              its key in JSON, CSV and MLflow, and its name for `--metric`
    title             its heading in tables and pictures
    score             its value for one fold, subject or recording, or None where it has none
    applies           whether a protocol has it
    merged            whether `score` sees the protocol's merged classes as one
    higher_is_better  the direction of rankings and verdicts
    measured_in       what its values count, such as "frames"
    limits            its least and its greatest possible value, at which intervals are cut
    over_classes      whether it is a mean over classes, which one recording cannot measure
    success_rate      whether it is the percentage of given spans that are right, as Wilson's interval needs
    main              whether a comparison shows it without being asked
    leads             whether it comes first there, and so ranks the methods
    in_summary        whether the table that ends a grid of runs shows it

    >>> def n_predicted(data):
    ...     return sum(len(segments) for segments in data.predicted.values())
    >>> count = Metric("n_predicted", "Predicted", n_predicted, measured_in="segments", limits=(0, math.inf))
    """

    name: str
    title: str
    score: Callable[[EvaluationSet], float | None]
    _: KW_ONLY
    applies: Callable[[Protocol], bool] = lambda protocol: True
    merged: bool = False
    higher_is_better: bool = True
    measured_in: str = "percent"
    limits: tuple[float, float] = (0.0, 100.0)
    over_classes: bool = False
    success_rate: bool = False
    main: Callable[[Benchmark], bool] = lambda benchmark: False
    leads: bool = False
    in_summary: bool = False

    def measure(self, data: EvaluationSet) -> float | None:
        """The checked score, or None if the metric does not apply or has no value."""
        with blamed(f"metric '{self.name}'"):
            if not self.applies(data.protocol):
                return None
            if (value := self.score(data.merged if self.merged else data)) is None:
                return None
            low, high = self.limits
            if not (math.isfinite(value) and low <= round(float(value), 6) <= high):
                raise BenchError(
                    f"it gave {value}, which is no finite number from {low:g} to {high:g}. "
                    "Return None where there is nothing to score, or give the metric other limits."
                )
            return float(value)
