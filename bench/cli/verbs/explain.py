"""`bench explain`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required


def command(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN", help="A run's id or folder, or a method's name for its newest run."),
    ],
    recording: Annotated[str, typer.Argument(metavar="RECORDING", help="The id of a test recording.")],
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Only the segments at this time: 12.5, 1:05, or a frame as 375f."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The page. By default, in results/explanations.")
    ] = None,
    data: options.MovedData = None,
    method: Annotated[
        str | None, typer.Option("--method", metavar="METHOD", help="Your own method, if the run used one.")
    ] = None,
    results: options.Results = options.RESULTS,
) -> None:
    """Show what a method saw at the wrong segments of one recording."""
    required.methods(method)
    if not Path(run).exists():
        required.runs((), results)

    from bench.reporting.explanations.finding import run_and_key

    found, key = run_and_key(run, recording, results)  # A wrong name is refused before the rest is loaded.

    from bench.reporting.explanations.explain import explain

    explanation = explain(found, key, at, out=out, data=data or (), method=method, results=results)
    print(f"{explanation}\n\nThe page with the pictures: {explanation.path}")
