"""`bench score`: predictions that were made elsewhere."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bench.cli import options, required
from bench.core.errors import BenchError
from bench.io.files import LABELS_TO_SCORE
from bench.reporting.formats.tables import text_table
from bench.reporting.wording import counted

if TYPE_CHECKING:
    from bench.evaluation.external import ScoreReport
    from bench.metrics.classes import ClassScore


def command(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="[TRUTH] PREDICTED",
            help="Tables of segments, MS-TCN folders, datasets or runs. No TRUTH with --dataset.",
        ),
    ],
    convention: Annotated[
        Literal["per-video", "pooled"] | None,
        typer.Option(help="Average accuracy and F1 over videos (Lea et al.), or pool their counts (MS-TCN)."),
    ] = None,
    background: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LABEL", help="Fills uncovered frames, and is left out of edit and F1. May repeat."
        ),
    ] = None,
    task: Annotated[
        Literal["classify", "segment"] | None,
        typer.Option(help="Score the true spans' labels, or frames. Default: frames, if the truth has any."),
    ] = None,
    overlapping: Annotated[
        bool, typer.Option("--overlapping", help="Add the metrics for parallel actions.")
    ] = False,
    average_precision: Annotated[
        bool, typer.Option("--average-precision", help="Add mean average precision.")
    ] = False,
    only_predicted: Annotated[
        bool,
        typer.Option("--only-predicted", help="Skip true recordings without predictions, as for one fold."),
    ] = False,
    stop_inclusive: Annotated[
        Literal["truth", "predicted", "both", "neither"] | None,
        typer.Option(help="The tables whose stop is the last frame, not the one after it."),
    ] = None,
    time_unit: Annotated[
        str | None,
        typer.Option(
            metavar="UNIT", help='Of the predictions: frames, seconds, milliseconds, or as "15 fps".'
        ),
    ] = None,
    stride: Annotated[
        int | None, typer.Option(metavar="N", help="The predictions count every N-th frame as one.")
    ] = None,
    metrics: Annotated[
        list[str] | None, typer.Option("--metric", metavar="FILE.py:NAME", help="Add your own. May repeat.")
    ] = None,
    per_class: Annotated[bool, typer.Option("--per-class", help="Print each class's scores too.")] = False,
    dataset: Annotated[
        str | None,
        typer.Option("--dataset", metavar="DATASET", help="Take truth and rules from it, and record a run."),
    ] = None,
    protocol: options.Protocol = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", "--method", help="The run's method in tables. Default: the name of PREDICTED."
        ),
    ] = None,
    settings: options.LoaderSettings = None,
    seed: Annotated[int, typer.Option(help="The seed that the predictions were trained with.")] = 0,
    results: options.Results = options.RESULTS,
    figures: options.Figures = True,
    mlflow: options.Mlflow = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score predictions that were made elsewhere."""
    required.datasets(dataset)
    required.inputs(LABELS_TO_SCORE, *files)

    from bench.evaluation.external import score, score_on_dataset
    from bench.metrics.registry import find_metrics

    added = find_metrics(metrics or ())
    if len(files) != (2 if dataset is None else 1):
        raise BenchError("give TRUTH and PREDICTED, or PREDICTED alone with --dataset.")
    rules: dict[str, Any] = {
        "convention": convention,
        "background": background,
        "task": task,
        "overlapping": overlapping,
        "average_precision": average_precision,
        "only_predicted": only_predicted,
    }
    reading: dict[str, Any] = {
        "stop_inclusive": stop_inclusive,
        "time_unit": time_unit,
        "stride": stride,
        "settings": options.read_settings(settings),
    }
    if dataset is not None:
        from bench.api import publish
        from bench.cli.printing import printer
        from bench.evaluation.rescoring import with_metrics

        _refuse_any(rules, "cannot go with --dataset, whose protocol sets the rules. Choose a --protocol.")
        run = score_on_dataset(
            files[0],
            dataset,
            protocol,
            name=name,
            seed=seed,
            results=results,
            **reading,
        )
        with printer(as_json) as show:
            publish(
                [run],
                results,
                figures=figures,
                mlflow=mlflow,
                on_run=lambda run: show(with_metrics(run, added)),
            )
        if per_class and not as_json:
            print(f"\n{_class_table(run.classes)}")
        return
    of_a_run = {"protocol": protocol, "name": name, "seed": seed}
    _refuse_any(of_a_run, "is for a recorded run. Give --dataset in place of TRUTH.")
    scores = score(files[0], files[1], **rules, **reading, metrics=added)
    print(_as_json(scores) if as_json else _as_text(scores, per_class))


def _refuse_any(given: Mapping[str, object], reason: str) -> None:
    if option := next((option for option, value in given.items() if value), None):
        raise BenchError(f"--{option.replace('_', '-')} {reason}")


def _as_json(scores: "ScoreReport") -> str:
    return json.dumps(
        {
            "task": scores.protocol.task,
            "convention": scores.protocol.convention,
            "background": scores.protocol.background,
            "also_dropped": scores.protocol.also_dropped,
            "n_folds": scores.n_folds,
            "n_recordings": len(scores.recordings),
            "metrics": scores.metrics,
            "classes": {label: vars(score) for label, score in scores.classes.items()},
        }
    )


def _as_text(scores: "ScoreReport", per_class: bool) -> str:
    protocol = scores.protocol
    rules = [counted(len(scores.recordings), "recording"), protocol.task, protocol.convention]
    if protocol.task == "segment":
        background = [protocol.background_label] if protocol.drop_background else []
        dropped = " and ".join(map(repr, [*background, *protocol.also_dropped])) or "no class"
        rules.append(f"{dropped} left out of edit and F1")
    if scores.n_folds > 1:
        rules.append(f"mean over {scores.n_folds} folds")
    rows = [[name, f"{value:.2f}"] for name, value in scores.metrics.items()]
    lines = [", ".join(rules), "", text_table(rows)]
    return "\n".join([*lines, "", _class_table(scores.classes)] if per_class else lines)


def _class_table(classes: Mapping[str, "ClassScore"]) -> str:
    rows = [
        [label, f"{s.precision:.2f}", f"{s.recall:.2f}", f"{s.f_score:.2f}", str(s.support)]
        for label, s in classes.items()
    ]
    return text_table([["class", "precision", "recall", "F", "support"], *rows])
