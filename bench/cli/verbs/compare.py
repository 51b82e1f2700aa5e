"""`bench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import comparing, options
from bench.reporting.formats.tables import Format

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".tex": "latex", ".csv": "csv"}


def command(
    runs: comparing.RunPlaces = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="By default text, or what the suffix of --out says.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to the terminal.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Only the table of scores.")] = False,
    methods: comparing.Methods = None,
    datasets: comparing.Datasets = None,
    protocols: comparing.Protocols = None,
    metrics: comparing.Metrics = None,
    against: comparing.Against = None,
    all_versions: comparing.AllVersions = False,
    results: options.Results = options.RESULTS,
) -> None:
    """Tabulate methods against datasets, with intervals, paired tests and cost."""
    from bench.io.atomic import replacing

    comparison = comparing.chosen(runs, results, methods, datasets, protocols, metrics, against, all_versions)
    text = comparison.render(form or _BY_SUFFIX.get(out.suffix.lower() if out else "", "text"), brief)
    if out:
        with replacing(out) as temporary:
            temporary.write_text(text, "utf-8")
    else:
        print(text, end="")
