"""`bench report`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import comparing, options


def command(
    runs: comparing.RunPlaces = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default, report.html in the results folder.")
    ] = None,
    methods: comparing.Methods = None,
    datasets: comparing.Datasets = None,
    protocols: comparing.Protocols = None,
    metrics: comparing.Metrics = None,
    against: comparing.Against = None,
    all_versions: comparing.AllVersions = False,
    results: options.Results = options.RESULTS,
    mlflow: Annotated[bool, typer.Option(help="Add the page to its runs in MLflow.")] = True,
) -> None:
    """Write one HTML page with tables, pictures and the worst errors."""
    from bench.evaluation.outputs.guard import guard_output
    from bench.evaluation.outputs.kinds import REPORT
    from bench.reporting.html.report import write_report

    guard_output(out, REPORT)
    comparison = comparing.chosen(runs, results, methods, datasets, protocols, metrics, against, all_versions)
    print(write_report(comparison, out, results=results, mlflow=mlflow))
