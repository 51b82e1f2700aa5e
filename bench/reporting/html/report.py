"""One HTML page about many runs, which needs no other file and no network."""

import logging
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from bench.core.errors import BenchError
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import REPORT
from bench.evaluation.replay.data import DataFinder
from bench.evaluation.selection import DatasetSpec
from bench.io.atomic import replacing
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.comparison.comparison import Comparison, compare
from bench.reporting.comparison.marks import MERGED
from bench.reporting.comparison.published import published_tables
from bench.reporting.explanations.evidence import gather
from bench.reporting.html.run_figures import stored_pictures, stored_tables
from bench.reporting.mlflow.tracking import log_runs

_log = logging.getLogger(__name__)
_MOST_PICTURES = 500


def write_report(
    runs: Comparison | Iterable[Run | Path | str] = (),
    out: Path | str | None = None,
    *,
    pictures: int = 60,
    minutes: float = 0.5,
    data: DatasetSpec | Sequence[DatasetSpec] = (),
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
    pictures
        The most mistakes that are shown with their frames and the model's reasons. All are listed.
    minutes
        The most CPU time to spend on those pictures.
    data
        Where the runs' data is now, if it has moved or needs your own loader.
    mlflow
        Whether the page is added to each of its runs in MLflow.

    Examples
    --------
    >>> import bench
    >>> small = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0}
    >>> run = bench.run("majority", "tabletop", settings=small, jobs=1, figures=False, mlflow=False)
    >>> write_report(pictures=0, mlflow=False).name
    'report.html'
    """
    if not 0 <= pictures <= _MOST_PICTURES:
        raise BenchError(
            f"pictures is {pictures}. Give 0 to {_MOST_PICTURES}; bench explain shows any other."
        )
    if not minutes >= 0:
        raise BenchError(f"minutes is {minutes}. Give a time of 0 or more.")
    path = Path(out) if out else Path(results, "report.html")
    guard_output(path, REPORT)
    comparison = runs if isinstance(runs, Comparison) else compare(runs, results=results)
    page = _page(comparison, DataFinder(data), pictures if minutes else 0, 60 * minutes)
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8")
    if mlflow:
        try:
            log_runs(comparison.runs, results, path)
        except BenchError as error:
            _log.warning("%s\nThe report is kept in %s. Run bench report again to log it.", error, path)
    return path


def _page(comparison: Comparison, finder: DataFinder, pictures: int, seconds: float) -> str:
    """The modules that draw are loaded only now, so that a mistake in the arguments is reported at once."""
    from bench.reporting.html.page import rendered
    from bench.reporting.html.plots import plots_of
    from bench.reporting.html.sections import choose_pictured, section_of

    sections = [
        section_of(column, metrics[0], finder if pictures else None, pictures)
        for column in comparison.columns
        if (metrics := comparison.shown(column))
    ]
    gather(choose_pictured(sections, pictures), finder, seconds=seconds)
    by_rank = zip_longest(*(section.panels for section in sections))
    return rendered(
        "report.html.jinja",
        comparison=comparison,
        sections=sections,
        published=published_tables(comparison.columns),
        pictures=stored_pictures(panel.run for panels in by_rank for panel in panels if panel),
        stored_tables=stored_tables,
        plots=plots_of,
        merged_sign=MERGED,
    )
