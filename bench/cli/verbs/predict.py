"""`bench predict`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options
from bench.cli.stdout import reserved_stdout


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `bench fit`.")],
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="One recording: a video, a folder, GraphML.xml, SEC.dat or boxes.csv."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write the segments as a table.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Classify the whole recording as one action.")
    ] = False,
    spans: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Classify the recording's spans in this annotation file."),
    ] = None,
    preview: options.Preview = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method", metavar="FILE.py:CLASS", help="The code of a plug-in's model, which is run."
        ),
    ] = None,
    settings: options.Settings = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")] = False,
) -> None:
    """Find the actions in one recording with a saved model."""
    from dataclasses import asdict

    from bench.cli.printing import segments_text
    from bench.datasets.own import annotated_spans
    from bench.evaluation.outputs.guard import guard_output
    from bench.evaluation.outputs.kinds import PREDICTION
    from bench.evaluation.saved_models.file import load_model
    from bench.evaluation.saved_models.fitting import predict
    from bench.evaluation.selection import opened_recording, split_settings

    parameters, loading = split_settings(options.read_settings(settings))
    guard_output(out, PREDICTION, [source, spans])
    with reserved_stdout() as output:
        fitted, recording = load_model(model, method, parameters), opened_recording(source, loading)
        asked = annotated_spans(spans, source, loading) if spans else None
        segments = predict(fitted, recording, out=out, spans=asked, whole=whole, preview=preview)
        trained = fitted.record.dataset
        if as_json:
            found = {
                "recording": recording.id,
                "trained_on": trained.model_dump(),
                "segments": [asdict(s) for s in segments],
            }
            print(json.dumps(found), file=output)
            return
        origin = f"{fitted.record.method.name} trained on {trained.name}"
        origin += " (simulated)" if trained.simulated else ""
        lines = [
            f"{recording.id}, {recording.n_frames} frames, by {origin}",
            segments_text(segments, 40 if out else None),
        ]
        print(*lines, *(f"Saved in {path}" for path in (out, preview) if path), sep="\n", file=output)
