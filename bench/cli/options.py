"""What several verbs share: their options, and the reading of `--set` and `--tune`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from bench.core.errors import BenchError

METHOD_HELP = "A preset (see `bench list`), file.py:Class, or a preset file."
DATASET_HELP = "NAME, NAME=DIR, a folder with annotations, or FILE.py:FUNCTION."
ANNOTATIONS_OUT_HELP = (
    "Write .csv, .json, .vtt, .srt or .eaf. {recording} in the name gives each its own file."
)

Methods = Annotated[list[str], typer.Option("--method", metavar="METHOD", help=f"{METHOD_HELP} May repeat.")]
Dataset = Annotated[str, typer.Option("--dataset", metavar="DATASET", help=DATASET_HELP)]
Protocol = Annotated[str | None, typer.Option(metavar="NAME", help="The dataset's first by default.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the method, or data.KEY for the loader."),
]
Sweeps = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="A parameter of the method, or data.KEY for the loader. KEY=a,b,c runs each value.",
    ),
]
Tune = Annotated[
    list[str] | None,
    typer.Option(
        "--tune", metavar="KEY=a,b,c", help="Choose a parameter's value on the training side. May repeat."
    ),
]
TuneBy = Annotated[
    str | None,
    typer.Option("--tune-by", metavar="METRIC", help="The score that --tune goes by (the protocol's first)."),
]
LoaderSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="data.KEY=VALUE", help="A setting of the loader.")
]
MovedData = Annotated[
    list[str] | None,
    typer.Option(
        "--data", metavar="DATASET", help="Where a run's data is now, or your FILE.py:FUNCTION. May repeat."
    ),
]
Seeds = Annotated[list[int] | None, typer.Option("--seed", help="The seed of training (0). May repeat.")]
Jobs = Annotated[int | None, typer.Option("--jobs", help="The most cores to use (all).")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Work on this dask cluster.")
]
Results = Annotated[
    Path, typer.Option("--results", metavar="DIR", help="Where runs and the MLflow store are kept.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a run, and nothing else.")]
Figures = Annotated[bool, typer.Option(help="Draw the run's pictures.")]
Mlflow = Annotated[bool, typer.Option(help="Log to MLflow; `bench log` can do it later.")]
Preview = Annotated[
    Path | None, typer.Option("--preview", metavar="FILE.mp4", help="Write a video of what was seen.")
]

RESULTS = Path("results")
_VALUE = re.compile(r"""(?:"[^"]*"|\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\{[^{}]*\}|[^,])+""")


def read_sweep(assignments: Iterable[str] | None, option: str = "--set") -> dict[str, list[str]]:
    """The values of each key. Commas part them, but not within brackets or double quotes."""
    sweep: dict[str, list[str]] = {}
    example = "window=10,20" if option == "--tune" else "decoder=viterbi"
    for assignment in assignments or ():
        key, _, text = (part.strip() for part in assignment.partition("="))
        values = [value.strip() for value in _VALUE.findall(text) if value.strip()]
        if not key or not values:
            raise BenchError(
                f"{option} {assignment} is not KEY=VALUE. Write it without spaces, as in {option} {example}."
            )
        if key in sweep:
            raise BenchError(f"{option} gives {key} twice. Give it once; {key}=a,b tries both values.")
        sweep[key] = [value[1:-1] if re.fullmatch('"[^"]*"', value) else value for value in values]
    return sweep


def read_settings(assignments: Iterable[str] | None) -> dict[str, str]:
    """One value for each key."""
    sweep = read_sweep(assignments)
    if several := [key for key, values in sweep.items() if len(values) > 1]:
        raise BenchError(
            f"--set gives {several[0]} several values, and only run and transfer sweep. "
            "A list is [a,b]. To have bench fit choose among them, use --tune."
        )
    return {key: values[0] for key, values in sweep.items()}
