"""The papers' figures for the datasets of a comparison. They stand in tables of their own."""

from collections.abc import Iterable, Mapping, Sequence

from bench.datasets.card import Published, card_names, read_card
from bench.metrics.registry import metric_named
from bench.reporting.comparison.columns import Column
from bench.reporting.formats.tables import Table
from bench.reporting.wording import percent

_NOTE = "Taken from the papers, whose data, tracking and scoring may differ from those of the measured runs."


def published_figures(columns: Sequence[Column]) -> dict[str, list[Published]]:
    """By dataset, its card's figures for the protocols that were run or for the metrics that were scored."""
    figures = {}
    for name in sorted({column.example.dataset.name for column in columns}.intersection(card_names())):
        own = [column for column in columns if column.example.dataset.name == name]
        protocols = {column.example.protocol.name for column in own}
        metrics = {metric.name for column in own for metric in column.metrics}
        published = read_card(name).published
        figures[name] = [row for row in published if row.protocol in protocols or row.metric in metrics]
    return {name: rows for name, rows in figures.items() if rows}


def published_tables(columns: Sequence[Column]) -> list[Table]:
    return tables_of_published(published_figures(columns))


def tables_of_published(figures: Mapping[str, Sequence[Published]]) -> list[Table]:
    """A table for each dataset and published protocol."""
    return [
        _table(dataset, protocol, [row for row in rows if row.protocol == protocol])
        for dataset, rows in figures.items()
        for protocol in _each(row.protocol for row in rows)
    ]


def _table(dataset: str, protocol: str, figures: Sequence[Published]) -> Table:
    metrics = _each(figure.metric for figure in figures)
    rows = []
    for method in _each(figure.method for figure in figures):
        own = [figure for figure in figures if figure.method == method]
        values = {figure.metric: figure.value for figure in own}
        sources = "; ".join(_each(figure.source for figure in own))
        rows.append([method, sources, *(percent(values.get(metric)) for metric in metrics)])
    header = ["Method", "Source", *(metric_named(name).title for name in metrics)]
    return Table(
        f"Published, not measured here: {dataset}, {protocol}", header, rows, n_text=2, notes=[_NOTE]
    )


def _each(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
