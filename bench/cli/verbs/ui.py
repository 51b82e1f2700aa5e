"""`bench ui`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from bench.cli import options, required


def command(
    results: options.Results = options.RESULTS,
    port: Annotated[int | None, typer.Option(help="5000 by default, or any that is free.")] = None,
) -> None:
    """Show the runs in MLflow's pages, served to this machine alone."""
    required.runs((), results)

    from bench.reporting.mlflow.ui import serve_ui

    for number in (signal.SIGTERM, signal.SIGHUP):  # So that the server ends with this process.
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_ui(results, port) as ui:
        for title, link in ui.links.items():
            print(f"{title}\n  {link}", flush=True)
        if ui.process:
            print("Press Ctrl-C to stop.", flush=True)
            ui.process.wait()
