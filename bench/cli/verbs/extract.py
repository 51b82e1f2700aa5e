"""`bench extract`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required
from bench.core.errors import BenchError
from bench.io.files import A_RECORDING


def command(
    features: Annotated[str, typer.Option(metavar="METHOD", help=f"Whose features: {options.METHOD_HELP}")],
    source: Annotated[
        Path | None, typer.Argument(metavar="[INPUT]", help="A video, or a recording's folder.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="For INPUT: a .npy, .npz or .txt.")] = None,
    preview: options.Preview = None,
    dataset: Annotated[
        str | None, typer.Option("--dataset", metavar="DATASET", help="Fill the cache for this dataset.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Only the dataset's I-th share of N, from 1.")
    ] = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Extract features: of one recording to a file, or of a dataset to the cache."""
    required.methods(features)
    required.datasets(dataset)
    required.inputs(A_RECORDING, source)

    from bench.evaluation.export import extract, extract_dataset
    from bench.features.cache_space import size_text

    chosen = options.read_settings(settings)
    if source and not (dataset or shard or scheduler):
        shapes = extract(features, source, out, preview=preview, settings=chosen, jobs=jobs)
        for name, shape in shapes.items():
            print(f"{name}: {' x '.join(map(str, shape)) or 'one value'}")
        print(*(f"Saved in {path}" for path in (out, preview) if path), sep="\n")
    elif dataset and not (source or out or preview):
        if not (match := re.fullmatch(r"(\d+)/(\d+)", shard or "1/1")):
            raise BenchError(f"--shard {shard} is not I/N, as in 3/10.")
        share = int(match[1]), int(match[2])
        done = extract_dataset(
            features, dataset, shard=share, settings=chosen, jobs=jobs, scheduler=scheduler
        )
        size = size_text(sum(entry.n_bytes for entry in done.entries.values()))
        print(f"{len(done.entries)} recordings ({done.n_new} extracted now) take {size} in {done.cache.root}")
    else:
        raise BenchError(
            "Give either INPUT, with --out or --preview, or --dataset, "
            "with --shard or --scheduler if need be."
        )
