"""`bench report`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import comparing, options, required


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
    pictures: Annotated[
        int, typer.Option(metavar="N", help="The most mistakes that get pictures. All are listed.")
    ] = 60,
    minutes: Annotated[float, typer.Option(metavar="N", help="The most CPU time for those pictures.")] = 0.5,
    data: options.MovedData = None,
    results: options.Results = options.RESULTS,
    mlflow: Annotated[bool, typer.Option(help="Add the page to its runs in MLflow.")] = True,
) -> None:
    """Write one HTML page with the scores, the timelines and every wrong segment."""
    required.runs(runs, results)

    from bench.evaluation.outputs.guard import guard_output
    from bench.evaluation.outputs.kinds import REPORT
    from bench.reporting.html.report import write_report

    guard_output(out, REPORT)
    comparison = comparing.chosen(runs, results, methods, datasets, protocols, metrics, against, all_versions)
    print(
        write_report(
            comparison,
            out,
            pictures=pictures,
            minutes=minutes,
            data=data or (),
            results=results,
            mlflow=mlflow,
        )
    )
