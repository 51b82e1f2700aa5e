"""`bench data check` and `bench data fetch`."""

from typing import TYPE_CHECKING, Annotated

import typer

from bench.core.errors import BenchError

if TYPE_CHECKING:
    from bench.datasets.check import CheckReport

command = typer.Typer(help="Check or download a dataset.", no_args_is_help=True, rich_markup_mode=None)


@command.command()
def check(
    dataset: Annotated[str, typer.Argument(help="NAME, NAME=DIR or a folder in the own-data format.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="data.KEY=VALUE", help="A setting of the loader.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Decode only each stream's first frame.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
) -> None:
    """List all of a dataset's problems, and summarise its classes, subjects and streams."""
    import json
    from dataclasses import asdict

    from bench.datasets.check import check_dataset

    options = {}
    for setting in settings or ():
        key, has_value, value = setting.partition("=")
        if not has_value or not key.startswith("data."):
            raise BenchError(f"--set is {setting!r}. Write --set data.KEY=VALUE.")
        options[key.removeprefix("data.")] = value
    report = check_dataset(dataset, options, quick)
    if as_json:
        print(json.dumps(asdict(report)))
    elif report.n_recordings:
        print("\n".join(_summary(report)))
    if report.problems:
        count = f"{len(report.problems)} problem{'s' * (len(report.problems) > 1)}"
        raise BenchError("\n- ".join([f"{count} in {report.name}:", *report.problems]))


@command.command()
def fetch(
    dataset: Annotated[str, typer.Argument(help="NAME, or NAME=DIR to choose the folder.")],
    base_url: Annotated[str | None, typer.Option(help="A mirror to download from.")] = None,
) -> None:
    """Download a dataset's files and verify their checksums."""
    from bench.datasets.fetch import fetch_dataset

    fetched = fetch_dataset(dataset, base_url)
    print(f"{fetched.downloaded} files downloaded, {fetched.present} already there, in {fetched.folder}")


def _summary(report: "CheckReport") -> list[str]:
    kind = "simulated" if report.simulated else "real"
    width = max(map(len, ["class", *report.classes]))
    lines = [f"{report.name} ({kind}): {report.n_recordings} recordings, {report.n_frames:,} frames", ""]
    lines.append(f"{'class':{width}}  segments  recordings     frames")
    for label, count in report.classes.items():
        lines.append(f"{label:{width}}  {count.segments:8}  {count.recordings:10}  {count.frames:9,}")
    lines.append("")
    for title, counts in (("subjects", report.subjects), ("streams", report.streams)):
        lines.append(f"{title}: {', '.join(f'{name} ({n})' for name, n in counts.items()) or 'none'}")
    for name, refusal in report.protocols.items():
        lines.append(f"protocol {name}: {'ready' if refusal is None else f'cannot run: {refusal}'}")
    lines += [f"note: {note}" for note in report.notes]
    return lines if report.problems else [*lines, "", "No problems found."]
