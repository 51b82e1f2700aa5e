"""`bench transfer`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required

_EACH = "Once for all targets, or once for each."


def command(
    methods: options.Methods,
    train: Annotated[str, typer.Option(metavar="DATASET", help=f"To fit on: {options.DATASET_HELP}")],
    tests: Annotated[list[str], typer.Option("--test", metavar="DATASET", help="To score on. May repeat.")],
    protocols: Annotated[
        list[str] | None, typer.Option("--protocol", metavar="NAME", help=f"The target's protocol. {_EACH}")
    ] = None,
    train_protocol: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The protocol whose recordings and labels are fitted on."),
    ] = None,
    maps: Annotated[
        list[Path] | None, typer.Option("--map", metavar="FILE.toml", help=f"A label map. {_EACH}")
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
    """Fit on one dataset, and score on others.

    --set data.KEY goes to the targets' loaders, and data.train.KEY to the source's.
    """
    required.methods(*methods)
    required.datasets(train, *tests)
    required.files(*maps or ())

    from bench.cli.reporting import reporter

    sweep, to_tune = options.read_sweep(settings), options.read_sweep(tune, "--tune")
    with reporter(as_json, results, mlflow, jobs) as report:
        from bench.api import transfer

        transfer(
            methods,
            train,
            tests,
            protocols,
            train_protocol=train_protocol,
            label_map=maps,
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
