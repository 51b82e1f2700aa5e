"""What a run is in MLflow: its name, tags, parameters, metrics, datasets and added files."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any
from zlib import crc32

from bench.io.tables import write_csv
from bench.metrics.builtin import METRICS
from bench.metrics.metric import Benchmark, Metric
from bench.records.run import DatasetRecord, Run
from bench.reporting.fields import merged_classes, merged_notes, run_fields
from bench.reporting.formats.tables import markdown_text

RUN_TAG = "bench.run"
"""Holds the run's id, by which it is found under any name and in any experiment."""
LAYOUT_TAG = "bench.layout"
"""Runs that release 0.1.0 logged lack this tag, and with it the `Main/` metrics and the added files."""
FOLD_PREFIX = "fold/"
LONGEST_NAME = 250
LONGEST_VALUE = 5000

# A comparison sorts the metrics by name, capitals first, and shows six of them without scrolling.
_MAIN_PREFIX = "Main/"
_N_MAIN = 6


def run_name(run: Run) -> str:
    label = f"{run.label} ({_origin(run)})" if run.method.origin else run.label
    return marked(f"{label} seed={run.seed}" if run.seed else label, run.simulated)[:LONGEST_NAME]


def marked(name: str, simulated: bool) -> str:
    return f"{name} (simulated)" if simulated else name


def times_ms(run: Run) -> tuple[int, int]:
    """When the run started and ended, in milliseconds since 1970."""
    end = int(run.created.timestamp() * 1000)
    return end - int(run.cost.wall_s * 1000 if run.cost else 0), end


def tags(run: Run) -> dict[str, str]:
    commit = {"mlflow.source.git.commit": run.provenance.commit} if run.provenance.commit else {}
    description = markdown_text(" ".join(merged_notes(run)))
    return {
        RUN_TAG: run.id,
        LAYOUT_TAG: "2",
        "data": "simulated" if run.simulated else "real",
        "mlflow.source.name": "bench",
        **commit,
        **({"mlflow.note.content": description} if description else {}),
    }


def parameters(run: Run) -> dict[str, str]:
    values: dict[str, Any] = {
        **run_fields(run),
        "streams": "unknown" if run.method.outside else "+".join(run.method.streams) or "none",
        **{f"method.{key}": value for key, value in (run.method.parameters | run.tuned).items()},
        **{f"data.{key}": value for key, value in run.dataset.options.items()},
    }
    if run.method.origin:
        values["origin"] = f"{_origin(run)} {crc32(repr(run.method.origin).encode()):08x}"
    if run.transfer:
        values["trained_on"] = run.transfer.source.name
    if merged := merged_classes(run):
        values["merged"] = merged
    return {_legal(key): str(value)[:LONGEST_VALUE] for key, value in values.items()}


def main_metrics(run: Run) -> dict[str, Metric]:
    """The scores that are usually reported for the run's dataset and protocol, the leading one first.

    They are given by their names in MLflow, which say if a score counts some classes as one.
    """
    benchmark = Benchmark(run.dataset.name, run.protocol.task, bool(run.transfer), run.metrics)
    main, merges = benchmark.main(m for m in METRICS if m.name in run.metrics), bool(merged_classes(run))
    return {_marked_name(metric) if merges else metric.name: metric for metric in main}


def _marked_name(metric: Metric) -> str:
    """MLflow allows no sign in a name, and its table has room for the word only beside the short title."""
    return f"merged {metric.title}" if metric.merged and "merged" not in metric.name else metric.name


def metrics(run: Run) -> dict[str, float]:
    values = {name: run.metrics[metric.name] for name, metric in main_metrics(run).items()}
    values |= {_MAIN_PREFIX + name: values[name] for name in list(values)[:_N_MAIN]}
    values |= run.metrics
    if run.cost:
        values |= {f"cost/{name}": value for name, value in run.cost.model_dump(exclude_none=True).items()}
    if run.transfer:
        values["chance"] = run.transfer.chance
    return values


def fold_metrics(run: Run) -> Iterator[tuple[str, float, int]]:
    """Names, values and steps. Folds are the steps of `fold/NAME`, counted from 1."""
    for step, scores in enumerate(run.folds.values(), 1):
        yield from ((FOLD_PREFIX + name, value, step) for name, value in scores.items())


def datasets(run: Run) -> dict[str, DatasetRecord]:
    """The run's datasets by what they were used for."""
    return {"evaluation": run.dataset} | ({"training": run.transfer.source} if run.transfer else {})


def write_added_files(run: Run, folder: Path) -> None:
    """Files for the top level of the artifacts, which is all that a comparison sets side by side."""
    for picture in (run.folder / "figures").glob("*.png"):
        shutil.copyfile(picture, folder / picture.name)
    rows = [{"fold": name, **scores} for name, scores in run.folds.items()]
    write_csv(folder / "folds.csv", ["fold", *run.metrics], rows, ".4f")


def _origin(run: Run) -> str:
    """A user's files, each with its folder alone. A name is logged once, before any namesake is known."""
    return ", ".join("/".join(PurePath(path).parts[1:][-2:]) for path in run.method.origin)


def _legal(name: str) -> str:
    """One name with a character that MLflow forbids would lose the whole batch."""
    return re.sub(r"[^\w. -]", lambda match: f"_{ord(match[0]):x}", name)[:LONGEST_NAME]
