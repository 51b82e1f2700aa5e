"""One HTML page about many runs, which needs no other file and runs no script."""

import base64
import io
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import resources
from itertools import islice
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.io.files import reading
from bench.io.tables import read_table
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.comparison import Comparison, compare
from bench.reporting.comparison.published import published_tables
from bench.reporting.figures.cost import draw_cost
from bench.reporting.figures.saving import usual_figures
from bench.reporting.formats.tables import Table
from bench.reporting.mistakes import worst_errors
from bench.reporting.mlflow.tracking import log_file
from bench.reporting.wording import percent

_log = logging.getLogger(__name__)
_MOST_METHODS = 20
_MOST_ROWS = 40
_CAPTIONS = {
    "confusion": "Confusion matrix",
    "timelines": "Predicted against true timelines",
    "models": "The learned model chains",
    "chain": "A test recording's event chain",
    "layers": "The weights of the second layer",
    "mined-groups": "Mined superpixel groups",
    "decisions": "The groups behind some decisions",
    "roles": "Objects by role",
}


@dataclass(frozen=True)
class Picture:
    caption: str
    png_base64: str


@dataclass(frozen=True)
class Panel:
    """A method in a column, shown by the run of its lowest seed."""

    method: str
    score: str
    run: Run
    pictures: list[Picture]
    errors: list[Table]
    learned: list[Picture]
    tables: list[Table]


@dataclass(frozen=True)
class Section:
    column: Column
    tables: list[Table]
    cost: Picture | None
    panels: list[Panel]


def write_report(
    runs: Comparison | Iterable[Run | Path | str] = (),
    out: Path | str | None = None,
    *,
    results: Path | str = DEFAULT_RESULTS,
    mlflow: bool = True,
) -> Path:
    """Write the report as one HTML page, and give its path.

    Parameters
    ----------
    runs
        A comparison from `compare`, or the runs that it would take. By default, all in `results`.
    out
        The file to write. By default, `report.html` in `results`.
    mlflow
        Whether the page is added to each of its runs in MLflow.

    Examples
    --------
    >>> write_report(compare(methods=["sec*"]), "sec.html", mlflow=False).name
    'sec.html'
    """
    comparison = runs if isinstance(runs, Comparison) else compare(runs, results=results)
    path = Path(out) if out else Path(results, "report.html")
    with replacing(path) as temporary:
        temporary.write_text(report_html(comparison), "utf-8")
    if mlflow:
        try:
            log_file(comparison.runs, path, results)
        except BenchError as error:
            _log.warning("%s\nThe report is kept in %s. Run bench report again to log it.", error, path)
    return path


def report_html(comparison: Comparison) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        comparison=comparison,
        sections=[_section(comparison, column) for column in comparison.columns if comparison.shown(column)],
        published=published_tables(comparison.columns),
    )


def _section(comparison: Comparison, column: Column) -> Section:
    metric = comparison.shown(column)[0]
    cost = draw_cost(column, metric)
    panels = [
        _panel(result.method, f"{metric.title} {percent(score)}", result.runs[0])
        for result, score in column.ranked(metric)[:_MOST_METHODS]
    ]
    picture = _picture(f"{metric.title} against cost", _png(cost)) if cost else None
    return Section(column, comparison.details(column), picture, panels)


def _panel(method: str, score: str, run: Run) -> Panel:
    stored = {path.stem: _read(path) for path in run.figures() if path.suffix == ".png"}
    usual = [
        _picture(name, stored.pop(name) if name in stored else _png(draw(run)))
        for name, draw in usual_figures(run).items()
    ]
    learned = [_picture(name, png) for name, png in stored.items()]
    return Panel(method, score, run, usual, worst_errors(run), learned, list(_stored_tables(run)))


def _stored_tables(run: Run) -> Iterator[Table]:
    for path in run.figures():
        if path.suffix == ".csv":
            try:
                table = read_table(path, ())
                rows = [[row.text(name) for name in table.columns] for row in islice(table, _MOST_ROWS + 1)]
            except BenchError as error:  # A method's own table is not worth the page.
                _log.warning("%s", error)
                continue
            notes = (
                [f"The first {_MOST_ROWS} rows of the run's {path.name}."] if len(rows) > _MOST_ROWS else []
            )
            title = _CAPTIONS.get(path.stem, path.stem)
            yield Table(title, table.columns, rows[:_MOST_ROWS], len(table.columns), notes=notes)


def _read(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def _picture(name: str, png: bytes) -> Picture:
    return Picture(_CAPTIONS.get(name, name), base64.b64encode(png).decode())
