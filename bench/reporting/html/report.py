"""One HTML page about many runs, which needs no other file and runs no script."""

import base64
import io
import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from bench.core.errors import BenchError
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import REPORT
from bench.io.atomic import replacing
from bench.io.figures import save_figure
from bench.io.files import reading
from bench.io.tables import read_table
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.comparison.comparison import Comparison, compare
from bench.reporting.comparison.published import published_tables
from bench.reporting.figures.cost import draw_cost
from bench.reporting.figures.saving import usual_figures
from bench.reporting.formats.tables import Table
from bench.reporting.mistakes import worst_errors
from bench.reporting.mlflow.tracking import log_runs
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
    >>> import bench
    >>> run = bench.run("majority", "tabletop", jobs=1, figures=False, mlflow=False)
    >>> write_report(mlflow=False).name
    'report.html'
    """
    path = Path(out) if out else Path(results, "report.html")
    guard_output(path, REPORT)
    comparison = runs if isinstance(runs, Comparison) else compare(runs, results=results)
    with replacing(path) as temporary:
        temporary.write_text(_page(comparison), "utf-8")
    if mlflow:
        try:
            log_runs(comparison.runs, results, path)
        except BenchError as error:
            _log.warning("%s\nThe report is kept in %s. Run bench report again to log it.", error, path)
    return path


def _page(comparison: Comparison) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, png=_png, base64=lambda png: base64.b64encode(png).decode())
    return environment.get_template("report.html.jinja").render(
        comparison=comparison,
        columns=[column for column in comparison.columns if comparison.shown(column)],
        published=published_tables(comparison.columns),
        captions=_CAPTIONS,
        most_methods=_MOST_METHODS,
        draw_cost=draw_cost,
        worst_errors=worst_errors,
        pictures=_pictures,
        stored_tables=_stored_tables,
    )


def _pictures(run: Run) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """PNG files by name: the usual ones, which are drawn if the folder lacks them, and the method's own."""
    stored = {}
    for path in run.figures():
        if path.suffix == ".png":
            with reading(path):
                stored[path.stem] = path.read_bytes()
    usual = {name: stored.pop(name, b"") or _png(draw(run)) for name, draw in usual_figures(run).items()}
    return usual, stored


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


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    save_figure(figure, buffer)
    return buffer.getvalue()
