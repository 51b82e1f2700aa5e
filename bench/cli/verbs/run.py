"""`bench run`."""

from typing import Annotated

import typer

from bench.cli import options, required


def command(
    methods: options.Methods,
    datasets: Annotated[
        list[str], typer.Option("--dataset", metavar="DATASET", help=f"{options.DATASET_HELP} May repeat.")
    ],
    protocols: Annotated[
        list[str] | None,
        typer.Option("--protocol", metavar="NAME", help="The dataset's first by default. May repeat."),
    ] = None,
    settings: options.Sweeps = None,
    tune: options.Tune = None,
    tune_by: options.TuneBy = None,
    seeds: options.Seeds = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    results: options.Results = options.RESULTS,
    as_json: options.Json = False,
    figures: options.Figures = True,
    mlflow: options.Mlflow = True,
) -> None:
    """Train and score methods on datasets.

    Run an interrupted command again, and it goes on from where it stopped.
    """
    required.methods(*methods)
    required.datasets(*datasets)

    from bench.cli.reporting import reporter

    sweep, to_tune = options.read_sweep(settings), options.read_sweep(tune, "--tune")
    with reporter(as_json, results, mlflow, jobs) as report:
        from bench.api import run_grid

        run_grid(
            methods,
            datasets,
            protocols or (),
            sweep=sweep,
            tune=to_tune,
            tune_by=tune_by,
            seeds=seeds or (0,),
            jobs=jobs,
            scheduler=scheduler,
            results=results,
            figures=figures,
            mlflow=False,
            on_run=report,
        )
