"""Save models, runs and an MLflow store with the code of a release, from simulated data.

Run it in a checkout of that release, so that `bench` is the release's:

    cd RELEASE && PYTHONPATH=THIS_CHECKOUT uv run python -m tests.compatibility.make_fixtures
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import chdir, closing
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

from PIL import Image

import bench
from bench.api import publish
from tests.compatibility import cases


def write_json(path, content):
    path.write_text(json.dumps(content, separators=(",", ":")) + "\n")


def as_rows(segments_by_key):
    return {key: [asdict(segment) for segment in segments] for key, segments in segments_by_key.items()}


def save_models(folder):
    folder.mkdir()
    for name, (method, protocol, settings) in cases.MODELS.items():
        print(name, flush=True)
        dataset, path = cases.tabletop(), folder / f"{name}.model"
        fold = next(fold for fold in dataset.protocols[protocol].folds if "Cutting_s1_01" in fold.train)
        bench.fit(method, dataset, protocol, out=path, fold=fold.name, settings=settings, jobs=1)
        write_json(path.with_suffix(".json"), as_rows(cases.answers(bench.load_model(path, method))))


def save_runs(folder):
    results = Path("results").absolute()
    runs = cases.make_runs(results)
    publish(runs[-1:], results)
    shutil.copytree(results / "runs", folder / "runs")
    for picture in folder.glob("runs/**/*.png"):  # Pictures would be most of the fixtures' size.
        Image.open(picture).reduce(16).save(picture)
    tables = {
        run.id: {"truth": as_rows(run.truth()), "predictions": as_rows(run.predictions())} for run in runs
    }
    write_json(folder / "segments.json", tables)
    with closing(sqlite3.connect(results / "mlflow.db")) as store:
        dump = "\n".join(store.iterdump())
    dump = dump.replace(results.as_uri(), cases.RESULTS_URI).replace(str(Path.cwd()), "")
    (folder / "mlflow.sql").write_text(f"{dump}\n")


def main():
    folder = cases.FIXTURES / metadata.version("manipulation-bench")
    folder.mkdir(parents=True)
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["BENCH_CACHE"] = str(Path(scratch, "cache"))
        save_models(folder / "models")
        save_runs(folder)


if __name__ == "__main__":
    main()
