"""`bench leaderboard`."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required


def command(
    plan: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another list of methods and datasets.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="Run just this one now. May repeat.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0, help="Begin no run after this long.")] = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    results: options.Results = options.RESULTS,
    figures: Annotated[bool, typer.Option("--figures", help="Let methods draw what they learned.")] = False,
) -> None:
    """Run every method on every dataset that is here, and tabulate them.

    Runs that this code has already made are reused. `bench log` puts them into MLflow.
    """
    required.files(plan)

    from bench.leaderboards.plan import read_plan

    read_plan(plan).labels_matching(only or ())  # A wrong name is refused before the runner is loaded.

    from bench.leaderboards.leaderboard import leaderboard

    board = leaderboard(
        plan,
        only=only or (),
        minutes=math.inf if minutes is None else minutes,
        jobs=jobs,
        scheduler=scheduler,
        results=results,
        figures=figures,
        progress=partial(typer.echo, err=True),
    )
    print(f"{results / 'leaderboard.md'}: {len(board.runs)} runs, and {len(board.due)} still to be made.")
