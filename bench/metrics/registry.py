"""From what the user typed to a metric."""

from collections.abc import Iterable
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.modules import load_file
from bench.metrics.builtin import METRICS
from bench.metrics.metric import Metric

MetricSpec = str | Metric
"""A built-in metric's name, `file.py:NAME`, or in Python the record."""

_BUILT_IN = {metric.name: metric for metric in METRICS}


def metric_named(name: str) -> Metric:
    """The built-in metric, or a bare record for a name that only a paper or a later version scores."""
    return _BUILT_IN.get(name) or Metric(name, name, lambda data: None)


def find_metrics(specs: Iterable[MetricSpec]) -> list[Metric]:
    """The records, each once. One name cannot stand for two metrics."""
    found: dict[str, Metric] = {}
    for spec in specs:
        metric = spec if isinstance(spec, Metric) else _find(spec)
        if _BUILT_IN.get(metric.name, found.get(metric.name, metric)) != metric:
            raise BenchError(f"There is already a metric called {metric.name!r}. Give yours another name.")
        found[metric.name] = metric
    return list(found.values())


def _find(spec: str) -> Metric:
    if spec in _BUILT_IN:
        return _BUILT_IN[spec]
    source, _, name = spec.rpartition(":")
    if not source.endswith(".py"):
        raise BenchError(
            f"There is no metric {spec!r}. Choose from {', '.join(_BUILT_IN)}, or give yours as file.py:NAME."
        )
    module = load_file(Path(source).expanduser().resolve())
    defined = {key: value for key, value in vars(module).items() if isinstance(value, Metric)}
    if name not in defined:
        raise BenchError(
            f"{source} has no bench.Metric called {name!r}. Its metrics are: {', '.join(defined) or 'none'}."
        )
    return defined[name]
