"""`bench compare`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from bench.cli import comparing, options, required
from bench.core.errors import BenchError
from bench.reporting.formats.tables import Format

_BY_SUFFIX: dict[str, Format] = {".md": "markdown", ".markdown": "markdown", ".tex": "latex", ".csv": "csv"}


def command(
    runs: comparing.RunPlaces = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="By default text, or what the suffix of --out says.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write here, not to the terminal.")] = None,
    brief: Annotated[bool, typer.Option("--brief", help="Only the table of scores.")] = False,
    caption: Annotated[str, typer.Option(metavar="TEXT", help="For LaTeX: the caption of the scores.")] = "",
    label: Annotated[str, typer.Option(metavar="KEY", help="For LaTeX: their label, as in tab:main.")] = "",
    renames: comparing.Renames = None,
    figure: Annotated[
        Literal["confusion", "timelines", "cost", "sweep"] | None,
        typer.Option(help="Draw this in place of tables. --out ends in .pdf, .svg or .png."),
    ] = None,
    methods: comparing.Methods = None,
    datasets: comparing.Datasets = None,
    protocols: comparing.Protocols = None,
    metrics: comparing.Metrics = None,
    against: comparing.Against = None,
    all_versions: comparing.AllVersions = False,
    results: options.Results = options.RESULTS,
) -> None:
    """Tabulate methods against datasets, with intervals, paired tests and cost, or draw a figure."""
    required.runs(runs, results)

    from bench.evaluation.outputs.guard import guard_output
    from bench.evaluation.outputs.kinds import COMPARISON, FIGURE
    from bench.io.atomic import replacing

    if figure and (form or brief or caption or label):
        raise BenchError("--format, --brief, --caption and --label are for tables, not for --figure.")
    if not figure and out and out.suffix.lower() in FIGURE.suffixes:
        raise BenchError(f"{out} is named as a figure. Say which one, as in --figure confusion.")
    guard_output(out, FIGURE if figure else COMPARISON)
    by_suffix = _BY_SUFFIX.get(out.suffix.lower()) if out else None
    if form and by_suffix and form != by_suffix:
        raise BenchError(f"{out} is named as {by_suffix}, but --format is {form}. Change one of the two.")
    comparison = comparing.chosen(
        runs, results, methods, datasets, protocols, metrics, against, all_versions, renames
    )
    if figure:
        print(*comparison.save_figures(figure, out or f"{figure}.pdf"), sep="\n")
        return
    text = comparison.render(form or by_suffix or "text", brief, caption=caption, label=label)
    if out:
        with replacing(out) as temporary:
            temporary.write_text(text, "utf-8")
    else:
        print(text, end="")
