"""`bench convert`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required
from bench.io.files import ANY_ANNOTATIONS


def command(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="IN", help="A table, workbook, ELAN, BORIS, JSON or subtitle file, or a dataset's folder."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help=options.ANNOTATIONS_OUT_HELP)],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="How IN is read, as in fps=25 or tier=NAME."),
    ] = None,
) -> None:
    """Write annotations or predictions in another format."""
    required.inputs(ANY_ANNOTATIONS, source)

    from bench.cli.printing import saved_text
    from bench.evaluation.conversion import convert

    print(saved_text(convert(source, out, settings=options.read_settings(settings))))
