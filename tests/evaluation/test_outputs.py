import shutil
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pytest
from typer.testing import CliRunner

import bench
from bench.cli.main import app
from bench.core.errors import BenchError
from bench.io.media.video import write_video
from bench.methods.majority import Majority
from tests.datasets.miniatures import write
from tests.io.samples import save_frames

FRAMES = [np.full((16, 16, 3), 10 * frame, np.uint8) for frame in range(6)]
OLD_MODEL = Path(__file__).parents[1] / "compatibility/fixtures/0.1.0/models/majority.model"


@dataclass
class Drawn(Majority):
    width: int = 3

    def extract(self, recording):
        return {"values": np.zeros((2, self.width), np.float32)}

    def preview(self, shown):
        return iter(FRAMES)


def run_command(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False)


def film(path):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=30, width=16, height=16)
        for pixels in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two datasets, a run, a model, and a user's other files."""
    root = tmp_path_factory.mktemp("project")
    write(root / "d/annotations.csv", "recording,label\na,cut\nb,mix\nc,cut\n")
    write(root / "other/annotations.csv", "clip,start,stop,label\nday/x,0.5,1.5,cut\ny,0,1,mix\n")
    for number, name in enumerate(["d/a", "d/b", "d/c/features", "other/day/x", "lone", "take/features"]):
        (root / name).parent.mkdir(exist_ok=True)
        np.save(root / name, np.full((6, 4), number, np.float32))
    np.savez(root / "weights.npz", values=np.ones(3))
    film(root / "clip.mp4")
    save_frames(root / "other/y", FRAMES[:1])
    write(root / "tracked/boxes.csv", "")
    write(root / "tracked/rgb/0.png", b"")
    write(root / "labels.csv", "recording,start,stop,label\r\na,0,3,cut\r\na,3,6,mix\r\n")
    write(root / "paper.tex", "\\documentclass{article}\n")
    write(root / "notes.md", "## Real data\n\nMy notes.\n")
    write(root / "index.html", "<!doctype html>\n<title>mine</title>\n")
    write(root / "mine", "import bench\n")
    run = bench.run("majority", root / "d", jobs=1, results=root / "results", mlflow=False, figures=False)
    run.folder.rename(root / "results/runs/one")
    bench.fit("majority", root / "d", out=root / "m.model", jobs=1)
    return root


@pytest.fixture(autouse=True)
def in_project(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "project"))
    Path("linked").symlink_to("d")
    Path("link.npy").symlink_to("d/b.npy")


EXTRACT, PREDICT = "extract --features features-svm d/a.npy --out", "predict m.model d/a.npy --out"
FIT = "fit --method majority --dataset d --jobs 1 --out"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{EXTRACT} d/a.npy", "this command's input"),
        (f"{EXTRACT} d/b.npy", "overwritten, and is part of the dataset"),
        (f"{EXTRACT} linked/b.npy", "part of the dataset"),
        (f"{EXTRACT} link.npy", "part of the dataset"),
        (f"{EXTRACT} absent/../d/b.npy", "part of the dataset"),
        (f"{EXTRACT} other/day/x.npy", "part of the dataset"),
        (f"{EXTRACT} d/c/features.npy", "part of the recording"),
        (f"{EXTRACT} tracked/features.npy", "would become part of the recording"),
        ("extract --features features-svm take --out take/features.npy", "this command's input"),
        (f"{EXTRACT} weights.npz", "not a file of features"),
        (f"{PREDICT} d/a.csv", "would become part of the dataset"),
        (f"{PREDICT} d/c/boxes.csv", "would become part of the recording"),
        (f"{PREDICT} other/y/found.csv", "would become part of the recording"),
        (f"{PREDICT} tracked/rgb/found.csv", "would become part of the recording"),
        (f"{PREDICT} other/annotations.csv", "part of the dataset"),
        (f"{PREDICT} d/Annotations.csv", "would become part of the dataset"),
        ("compare --out d/intrinsics.txt", "would become part of the dataset"),
        (f"{PREDICT} labels.csv", "not a file of predictions"),
        (f"{PREDICT} results/runs/one/predictions.csv", "part of the run"),
        (f"{PREDICT} found.pkl", "must end in .csv"),
        (f"{PREDICT} d", "is a folder"),
        (f"{PREDICT} mine/found.csv", "could not be written"),
        (f"{FIT} mine", "not a model"),
        (f"{FIT} weights.npz", "not a model"),
        (f"{FIT} new.pkl", "not written as .pkl"),
        ("compare --out d/annotations.csv", "part of the dataset"),
        ("compare --out paper.tex", "not a comparison"),
        ("compare --out notes.md", "not a comparison"),
        ("compare --out table.xlsx", "not written as .xlsx"),
        ("compare --out table.csv --format latex", "--format is latex"),
        ("report --no-mlflow --out index.html", "not a report"),
        ("report --no-mlflow --out report.pdf", "must end in .html"),
    ],
)
def test_nothing_is_lost_and_nothing_joins_the_data(line, message):
    before = contents()
    with pytest.raises(BenchError, match=message):
        run_command(line)
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        *(f"{EXTRACT} {name}" for name in ("clip.npy", "features.npy", "d/new.npz")),
        *(f"{PREDICT} {name}" for name in ("a.csv", "d/found.csv", "d/c/found.csv")),
        f"{FIT} d/fitted-v1.2",
        *(f"compare --out table{suffix}" for suffix in ("", ".txt", ".md", ".tex", ".csv")),
        "report --no-mlflow --out results/runs/one/report.html",
    ],
)
def test_an_earlier_output_is_replaced(line):
    out = Path(line.split()[-1])
    run_command(line)
    first = out.stat().st_ino
    run_command(line)
    assert out.stat().st_ino != first


def test_the_python_calls_are_guarded():
    with pytest.raises(BenchError, match="not a model"):
        bench.load_model("m.model").save("mine")
    with pytest.raises(BenchError, match="not a report"):
        bench.write_report(out="index.html", mlflow=False)
    with pytest.raises(BenchError, match="not a preview"):
        bench.extract(Drawn, "d/a.npy", preview="clip.mp4")
    with pytest.raises(BenchError, match="would become part of the dataset"):
        bench.extract(Drawn, "d/a.npy", preview="d/b.mp4")


def test_an_array_is_replaced_only_if_extract_wrote_it():
    for method in (Drawn, Drawn(width=4)):
        with pytest.raises(BenchError, match="not a file of features"):
            bench.extract(method, "clip.mp4", "lone.npy")
    assert np.load("lone.npy").shape == (6, 4)
    np.save("unmarked.npy", np.zeros((2, 4), np.float32))
    for width in (4, 9):
        bench.extract(Drawn(width=width), "clip.mp4", "unmarked.npy")
        assert np.load("unmarked.npy").shape == (2, width)


def test_a_recordings_one_true_row_is_not_replaced():
    write(Path("true.csv"), "recording,start,stop,label\r\na,0,20,cut\r\n")
    with pytest.raises(BenchError, match="not a file of predictions"):
        run_command(f"{PREDICT} true.csv")


def test_outputs_of_the_first_release_are_replaced():
    shutil.copy(OLD_MODEL, "old.model")
    write(Path("old.csv"), "recording,start,stop,label,score\r\nz,0,20,cut,0.5\r\n")
    write_video(Path("old.mp4"), FRAMES, 30)
    before = contents()
    model = bench.fit("majority", "d", out="old.model", jobs=1)
    bench.predict(model, "d/a.npy", out="old.csv")
    bench.extract(Drawn, "d/a.npy", preview="old.mp4")
    assert {str(path) for path, content in contents().items() if content != before[path]} == {
        f"old.{suffix}" for suffix in ("model", "csv", "mp4")
    }


@pytest.mark.parametrize("name", ["preview.mp4", "rgb.mov", "p.mkv", "p.avi", "p.webm"])
def test_a_preview_never_becomes_a_stream(name):
    for _ in range(2):
        bench.extract(Drawn, "d/c", preview=f"d/c/{name}")
    assert list(bench.open_dataset("d").recordings["c"].streams) == ["features"]
