"""`bench data check` and `bench data fetch`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from bench.cli import required
from bench.cli.options import DATASET_HELP, LoaderSettings, read_settings
from bench.core.errors import BenchError
from bench.datasets.locating import locate
from bench.reporting.formats.tables import text_table
from bench.reporting.wording import counted

if TYPE_CHECKING:
    from bench.datasets.check import CheckReport

command = typer.Typer(help="Check or download a dataset.", no_args_is_help=True, rich_markup_mode=None)


@command.command()
def check(
    dataset: Annotated[str, typer.Argument(help=DATASET_HELP)],
    settings: LoaderSettings = None,
    quick: Annotated[bool, typer.Option("--quick", help="Decode only each stream's first frame.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> None:
    """List all of a dataset's problems, and summarise its classes, subjects and streams."""
    required.datasets(dataset)

    from bench.datasets.check import check_dataset
    from bench.evaluation.selection import split_settings

    stray, options = split_settings(read_settings(settings))
    if stray:
        raise BenchError(f"--set {min(stray)} is no setting of a loader. Write --set data.KEY=VALUE.")
    report = check_dataset(dataset, options, quick)
    if as_json:
        print(json.dumps(asdict(report)))
    elif report.n_recordings:
        print("\n".join(_summary(report)))
    if report.problems:
        count = counted(len(report.problems), "problem")
        raise BenchError("\n- ".join([f"{count} in {report.name}:", *report.problems]))


@command.command()
def fetch(
    dataset: Annotated[str, typer.Argument(help="NAME, or NAME=DIR to choose the folder.")],
    base_url: Annotated[str | None, typer.Option(help="A mirror to download from.")] = None,
) -> None:
    """Download a dataset's files and verify their checksums."""
    locate(dataset)  # A wrong name is refused before the libraries are loaded.

    from bench.datasets.fetch import fetch_dataset

    fetched = fetch_dataset(dataset, base_url)
    print(f"{fetched.downloaded} files downloaded, {fetched.present} already there, in {fetched.folder}")


def _summary(report: "CheckReport") -> list[str]:
    kind = "simulated" if report.simulated else "real"
    rows = [
        (label, str(n.segments), str(n.recordings), f"{n.frames:,}") for label, n in report.classes.items()
    ]
    lines = [f"{report.name} ({kind}): {report.n_recordings} recordings, {report.n_frames:,} frames", ""]
    lines += [text_table([("class", "segments", "recordings", "frames"), *rows]), ""]
    for title, counts in (("subjects", report.subjects), ("streams", report.streams)):
        lines.append(f"{title}: {', '.join(f'{name} ({n})' for name, n in counts.items()) or 'none'}")
    for name, status in report.protocols.items():
        state = f"cannot run: {status.refusal}" if status.refusal else "ready"
        lines.append(f"protocol {name} (classes: {status.n_classes}, folds: {status.n_folds}): {state}")
    lines += [f"note: {note}" for note in report.notes]
    return lines if report.problems else [*lines, "", "No problems found."]
