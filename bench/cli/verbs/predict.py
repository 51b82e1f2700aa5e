"""`bench predict`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bench.cli import options, required
from bench.cli.stdout import reserved_stdout
from bench.io.files import A_RECORDING, ANY_ANNOTATIONS


def command(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `bench fit`.")],
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...", help="Recordings, each a video, a folder, GraphML.xml, SEC.dat or boxes.csv."
        ),
    ],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=options.ANNOTATIONS_OUT_HELP)] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Classify each whole recording as one action.")
    ] = False,
    spans: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Classify the spans in this annotation file."),
    ] = None,
    preview: options.Preview = None,
    method: Annotated[
        str | None,
        typer.Option(
            "--method", metavar="FILE.py:CLASS", help="The code of a plug-in's model, which is run."
        ),
    ] = None,
    settings: options.Settings = None,
    jobs: options.Jobs = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one JSON object a recording, and nothing else.")
    ] = False,
) -> None:
    """Find the actions in recordings with a saved model."""
    required.files(model)
    required.methods(method)
    required.inputs(A_RECORDING, *sources)
    required.inputs(ANY_ANNOTATIONS, spans)

    from dataclasses import asdict

    from bench.cli.printing import saved_text, segments_text
    from bench.evaluation.saved_models.file import load_model
    from bench.evaluation.saved_models.predicting import predict_all
    from bench.evaluation.selection import split_settings
    from bench.io.annotations.timing import Clock

    parameters, loading = split_settings(options.read_settings(settings))
    with reserved_stdout() as output:
        fitted = load_model(model, method, parameters)
        found = predict_all(fitted, sources, loading, out, spans, whole, preview, jobs)
        trained = fitted.record.dataset
        origin = f"{fitted.record.method.name} trained on {trained.name}"
        origin += " (simulated)" if trained.simulated else ""
        for recording, segments in found.recordings:
            if as_json:
                seconds = [Clock.of(recording).seconds_of(s.span) or (None, None) for s in segments]
                listed = [
                    asdict(segment) | {"start_s": start_s, "stop_s": stop_s}
                    for segment, (start_s, stop_s) in zip(segments, seconds, strict=True)
                ]
                printed = {"recording": recording.id, "trained_on": trained.model_dump(), "segments": listed}
                print(json.dumps(printed), file=output)
            else:
                print(f"{recording.id}, {recording.n_frames} frames, by {origin}", file=output)
                print(segments_text(segments, 40 if out else None), file=output)
        for files in () if as_json else filter(None, (found.files, [preview] if preview else [])):
            print(saved_text(files), file=output)
