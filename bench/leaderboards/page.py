"""The tables of `leaderboard.md`, made from the rows of `leaderboard.csv` alone."""

from collections import defaultdict
from collections.abc import Sequence

from bench.core.segment import Task
from bench.datasets.card import Published
from bench.io.tables import Row
from bench.leaderboards.rows import entry_of
from bench.metrics.metric import Benchmark
from bench.metrics.registry import metric_named
from bench.reporting.comparison.details import detail_table
from bench.reporting.comparison.entries import Entry, ScoreColumn
from bench.reporting.comparison.published import tables_of_published
from bench.reporting.comparison.score_tables import overview_tables
from bench.reporting.fields import KEPT_APART
from bench.reporting.formats.tables import Table

MainScores = Sequence[ScoreColumn]
"""The usual metrics of one dataset and protocol, the leading one first."""


def main_scores(rows: Sequence[Row]) -> list[MainScores]:
    """The measured rows, by dataset and protocol."""
    columns: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in (entry_of(row) for row in rows if row.text("kind") == "measured"):
        columns[entry.column, entry.data_hash, entry.protocol_hash].append(entry)
    titles = [title for title, _, _ in columns]
    found = []
    for (title, data_hash, protocol_hash), entries in columns.items():
        if titles.count(title) > 1:  # The data or the protocol has changed since some rows were made.
            title = f"{title} (data {data_hash[:6]}, protocol {protocol_hash[:6]})"
        found.append(_main_columns(title, entries))
    return [columns for columns in found if columns]


def _main_columns(title: str, entries: Sequence[Entry]) -> MainScores:
    example, names = entries[0], list(dict.fromkeys(entry.metric for entry in entries))
    task: Task = "classify" if example.given_boundaries else "segment"
    columns: list[ScoreColumn] = []
    for metric in Benchmark(example.dataset, task, bool(example.trained_on), names).main(
        map(metric_named, names)
    ):
        own = [entry for entry in entries if entry.metric == metric.name]
        own.sort(key=lambda entry: entry.score, reverse=metric.higher_is_better)
        columns.append(ScoreColumn(title, metric, own, is_tested=not columns))
    return columns


def score_tables(scores: Sequence[MainScores]) -> list[Table]:
    return [table for columns in scores for table in overview_tables(columns)]


def detail_tables(scores: Sequence[MainScores]) -> list[Table]:
    return [detail_table(leading, _fold_notes(leading.entries), with_code=True) for leading, *_ in scores]


def _fold_notes(entries: Sequence[Entry]) -> list[str]:
    notes = [KEPT_APART[entry.kept_apart] for entry in entries if entry.kept_apart in KEPT_APART]
    notes += [f"A fold tests and never trains on: {entry.untrained}." for entry in entries if entry.untrained]
    return list(dict.fromkeys(notes))


def published_tables(rows: Sequence[Row]) -> list[Table]:
    figures = defaultdict(list)
    for row in rows:
        if row.text("kind") == "published":
            method, protocol, metric = (row.text(name) for name in ("method", "protocol", "metric"))
            figure = Published(method, protocol, metric, row.number("published"), row.text("source"))
            figures[row.text("dataset")].append(figure)
    return tables_of_published(figures)
