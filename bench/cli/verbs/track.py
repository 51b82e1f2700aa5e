"""`bench track`."""

from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required
from bench.io.files import A_RECORDING

_ADVICE = (
    "If an object is missing or two are confused, give boxes or points in prompts.csv (beside NAME.mp4: "
    "NAME.prompts.csv) and track again, or paint over the pictures in masks/. See docs/video.md."
)


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Each a video, a folder of frames or an RGB-D recording."),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write. Several inputs each get one in it.")
    ],
    preview: options.Preview = None,
    settings: options.Settings = None,
) -> None:
    """Find hands and objects in colour video, and write masks that you can correct."""
    required.inputs(A_RECORDING, *sources)

    from bench.cli.printing import objects_text, saved_text
    from bench.evaluation.tracking import track

    given = sources if sources[1:] else sources[0]
    for tracked in track(given, out, preview=preview, settings=options.read_settings(settings)):
        print(f"{tracked.recording.id}, {tracked.recording.n_frames} frames")
        print(objects_text(tracked.objects), saved_text([tracked.folder]), sep="\n")
    if preview:
        print(saved_text([preview]))
    print(_ADVICE)
