"""`bench fit`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required


def command(
    method: Annotated[str, typer.Option("--method", metavar="METHOD", help=options.METHOD_HELP)],
    dataset: options.Dataset,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The file to write.")],
    protocol: options.Protocol = None,
    fold: Annotated[
        str | None, typer.Option(metavar="NAME", help="Learn from this fold's training side.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Learn from the test recordings too.")] = False,
    settings: options.Settings = None,
    tune: options.Tune = None,
    tune_by: options.TuneBy = None,
    seed: Annotated[int, typer.Option(help="The seed of training.")] = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a method and save the model.

    It learns from the training side of a protocol with one fold, and otherwise from all its recordings.
    """
    required.methods(method)
    required.datasets(dataset)

    from bench.cli.printing import tuning_text
    from bench.evaluation.saved_models.fitting import fit

    record = fit(
        method,
        dataset,
        protocol,
        out=out,
        fold=fold,
        everything=everything,
        settings=options.read_settings(settings),
        tune=options.read_sweep(tune, "--tune"),
        tune_by=tune_by,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    ).record
    kind = "simulated" if record.dataset.simulated else "real"
    print(
        f"Fitted {record.method.name} on {len(record.recordings)} {kind} recordings of "
        f"{record.dataset.name}, protocol {record.protocol}"
    )
    if record.tuning:
        print(f"\n{tuning_text(record.tuning)}\n")
    print(f"Classes: {', '.join(record.classes)}\nSaved in {out}")
