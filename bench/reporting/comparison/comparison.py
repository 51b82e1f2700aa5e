"""Methods against datasets, from finished runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from bench.core.errors import BenchError
from bench.metrics.metric import Metric
from bench.metrics.registry import MetricSpec, find_metrics
from bench.records.places import no_runs
from bench.records.run import DEFAULT_RESULTS, Run, read_runs
from bench.reporting.comparison.columns import Column, columns_of
from bench.reporting.comparison.details import detail_table
from bench.reporting.comparison.entries import score_column
from bench.reporting.comparison.names import row_called, with_names, with_short_names
from bench.reporting.comparison.published import published_tables
from bench.reporting.comparison.rows import row_labels
from bench.reporting.comparison.score_tables import overview_tables
from bench.reporting.fields import fold_notes, transfer_notes
from bench.reporting.figures.exporting import FigureKind, export_figures
from bench.reporting.formats.dataframe import comparison_frame
from bench.reporting.formats.latex import as_latex
from bench.reporting.formats.spreadsheet import as_csv
from bench.reporting.formats.tables import Format, Table, as_markdown, as_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Comparison:
    """Results by column and method.

    metrics      those to show; without any, each column shows its protocol's usual ones
    against      the method that the others are tested against, or None for each column's best
    superseded   runs that are left out for a newer one of the same method
    """

    columns: Sequence[Column]
    metrics: Sequence[Metric] = ()
    against: str | None = None
    superseded: Sequence[Run] = ()

    @property
    def runs(self) -> list[Run]:
        """The runs that count."""
        return [run for column in self.columns for result in column.results.values() for run in result.runs]

    def shown(self, column: Column) -> list[Metric]:
        return [m for m in self.metrics if m in column.metrics] if self.metrics else column.main_metrics

    def leading(self, column: Column) -> list[Metric]:
        """The metrics that were asked for, or else the first of the usual ones."""
        return self.shown(column)[: None if self.metrics else 1]

    def overview(self) -> list[Table]:
        """Methods against datasets, with a mark on each score that differs from the reference's."""
        return overview_tables(
            score_column(column, metric, self.against, metric in self.leading(column))
            for column in self.columns
            for metric in self.shown(column)
        )

    def details(self, column: Column) -> list[Table]:
        """Spread, interval, tests and cost, for each `leading` metric."""
        notes = [*fold_notes(column.example), *transfer_notes(column.example)]
        return [
            detail_table(score_column(column, metric, self.against), notes) for metric in self.leading(column)
        ]

    def tables(self, brief: bool = False, caption: str = "") -> list[Table]:
        """The overview, then the details and the published figures. `caption` names the overview's tables."""
        tables = self.overview()
        if caption:
            titles = [f"{caption} ({table.title})" for table in tables] if len(tables) > 1 else [caption]
            tables = [replace(table, title=title) for table, title in zip(tables, titles, strict=False)]
        if brief:
            return tables
        details = [table for column in self.columns for table in self.details(column)]
        return [*tables, *details, *published_tables(self.columns)]

    def renamed(self, names: Mapping[str, str]) -> "Comparison":
        """The same comparison with other names for some rows, as in `{"sec": "SEC (ours)"}`."""
        columns = with_names(self.columns, names)
        new = {row_called(self.columns, row): name.strip() for row, name in names.items()}
        return replace(self, columns=columns, against=self.against and new.get(self.against, self.against))

    def render(
        self, form: Format = "text", brief: bool = False, *, caption: str = "", label: str = ""
    ) -> str:
        """The comparison as `bench compare` prints it.

        Parameters
        ----------
        form
            "text", "markdown", "latex" or "csv".
        brief
            Whether to give only the table of scores.
        caption, label
            For LaTeX: that table's caption, which is plain text, and the key by which the paper refers to it.
        """
        if form == "latex":
            return as_latex(self.tables(brief, caption), label)
        writers = {"text": as_text, "markdown": as_markdown}
        if form not in (*writers, "csv"):
            raise BenchError(f"There is no format {form!r}. Choose from text, markdown, latex, csv.")
        if caption or label:
            raise BenchError(f"A caption and a label are for LaTeX, not {form}. Choose the format latex.")
        if form == "csv":
            return as_csv(self.columns, self.metrics, self.against, published=not brief)
        return writers[form](self.tables(brief))

    def save_figures(self, kind: FigureKind, out: Path | str) -> list[Path]:
        """Write pictures for a paper, and give their paths.

        Parameters
        ----------
        kind
            "confusion" or "timelines" for each row, from its lowest seed; "cost" or "sweep" for each column.
        out
            A name that ends in `.pdf`, `.svg` or `.png`. If there are several pictures, what tells them apart
            is added to it, as in `confusion-sec.pdf`.
        """
        return export_figures([(column, self.leading(column)) for column in self.columns], kind, Path(out))

    def to_dataframe(self, published: bool = False) -> "pd.DataFrame":
        """A row for each method, column and metric, with the fields of the CSV format at full precision.

        With `published`, the papers' figures follow, in rows and a field of their own.
        """
        return comparison_frame(self.columns, self.metrics, self.against, published)


def compare(
    runs: Iterable[Run | Path | str] = (),
    *,
    results: Path | str = DEFAULT_RESULTS,
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    protocols: Sequence[str] = (),
    metrics: Sequence[MetricSpec] = (),
    against: str | None = None,
    all_versions: bool = False,
) -> Comparison:
    """Set finished runs side by side, with intervals and paired tests.

    Parameters
    ----------
    runs
        Runs, their ids or folders, or results folders. By default, all the runs in `results`.
    methods, datasets, protocols
        Keep the runs with these names, which may hold `*`.
    metrics
        Those to show in place of the usual ones: names, `file.py:NAME` or `Metric` records.
    against
        The method that the others are tested against. By default, each column's best.
    all_versions
        Whether each version of a method's code gets a row, and not only the newest.

    Examples
    --------
    >>> import bench
    >>> small = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0}
    >>> run = bench.run("majority", "tabletop", settings=small, jobs=1, figures=False, mlflow=False)
    >>> "12.5" in compare(methods=["maj*"], metrics=["accuracy"]).render("latex")
    True
    """
    given = [runs] if isinstance(runs, Run | Path | str) else list(runs)
    places = [place for place in given if not isinstance(place, Run)]
    found = [run for run in given if isinstance(run, Run)]
    found += read_runs(places, results) if places or not given else []
    if not found:
        raise no_runs(results)
    found = _kept(found, "method", methods)
    found = _kept(found, "dataset", datasets)
    found = _kept(found, "protocol", protocols)
    asked = find_metrics(metrics)
    columns = with_short_names(columns_of(found, all_versions, asked))
    _require("metric", [m.name for m in asked], [m.name for column in columns for m in column.metrics])
    against = row_called(columns, against) if against else None
    counted = {run.id for run in Comparison(columns).runs}
    return Comparison(columns, asked, against, [r for r in found if r.id not in counted])


def _kept(
    runs: list[Run], part: Literal["method", "dataset", "protocol"], patterns: Sequence[str]
) -> list[Run]:
    """A method's name takes in all its settings, and its label with settings only those."""
    rows = row_labels(sorted(runs, key=lambda run: run.created))

    def matches(run: Run, pattern: str) -> bool:
        names = [run.method.name, run.label, rows[run.id]] if part == "method" else [getattr(run, part).name]
        return any(name == pattern or fnmatchcase(name, pattern) for name in names)

    unmatched = [pattern for pattern in patterns if not any(matches(run, pattern) for run in runs)]
    _require(part, unmatched, [getattr(run, part).name for run in runs])
    return [run for run in runs if not patterns or any(matches(run, pattern) for pattern in patterns)]


def _require(what: str, wanted: Iterable[str], present: Sequence[str]) -> None:
    for name in wanted:
        if name not in present:
            raise BenchError(
                f"These runs have no {what} {name!r}. Choose from: {', '.join(sorted(set(present)))}."
            )
