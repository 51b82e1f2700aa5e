"""The options that `compare` and `report` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bench.core.errors import BenchError

if TYPE_CHECKING:
    from bench.reporting.comparison.comparison import Comparison

RunPlaces = Annotated[
    list[str] | None,
    typer.Argument(metavar="[RUN]...", help="Runs by id or folder, or results folders. By default, all."),
]
Methods = Annotated[
    list[str] | None, typer.Option("--method", metavar="NAME", help="Keep this method. May repeat.")
]
Datasets = Annotated[
    list[str] | None, typer.Option("--dataset", metavar="NAME", help="Keep this dataset. May repeat.")
]
Protocols = Annotated[
    list[str] | None, typer.Option("--protocol", metavar="NAME", help="Keep this protocol. May repeat.")
]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metric", metavar="NAME", help="Show and test this metric, or file.py:NAME. May repeat."),
]
Against = Annotated[
    str | None, typer.Option("--against", metavar="METHOD", help="Test against this method, not the best.")
]
Renames = Annotated[
    list[str] | None,
    typer.Option("--rename", metavar="METHOD=TEXT", help="Give a row a name of your own. May repeat."),
]
AllVersions = Annotated[
    bool,
    typer.Option("--all-versions", help="A row for each version of a method's code, not just the newest."),
]


def chosen(
    runs: list[str] | None,
    results: Path,
    methods: list[str] | None,
    datasets: list[str] | None,
    protocols: list[str] | None,
    metrics: list[str] | None,
    against: str | None,
    all_versions: bool,
    renames: list[str] | None = None,
) -> "Comparison":
    """The comparison that the options ask for. Standard error is told of runs that it leaves out."""
    from bench.reporting.comparison.comparison import compare

    comparison = compare(
        runs or (),
        results=results,
        methods=methods or (),
        datasets=datasets or (),
        protocols=protocols or (),
        metrics=metrics or (),
        against=against,
        all_versions=all_versions,
    )
    if number := len(comparison.superseded):
        remedy = "" if all_versions else " --all-versions keeps those made by other code."
        typer.echo(f"Runs left out for a newer one of the same method: {number}.{remedy}", err=True)
    return comparison.renamed(_new_names(renames, comparison)) if renames else comparison


def _new_names(renames: list[str], comparison: "Comparison") -> dict[str, str]:
    """Both sides may hold `=`, so the longest name of a row that fits is the left side."""
    from bench.reporting.comparison.names import row_names

    rows = sorted(row_names(comparison.columns), key=len, reverse=True)
    names: dict[str, str] = {}
    for text in renames:
        if "=" not in text:
            raise BenchError(f'--rename {text} gives no new name. Write it as in --rename "sec=SEC (ours)".')
        row = next((row for row in rows if text.startswith(f"{row}=")), text.rpartition("=")[0].strip())
        if row in names:
            raise BenchError(f"--rename names {row!r} twice. Keep one.")
        names[row] = text.removeprefix(row).partition("=")[2]
    return names
