"""docs/pytorch.md, followed as it is written."""

import csv
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.io.media.video import write_video
from tests.cli.test_comparing import bench as command_line
from tests.io.samples import put

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "pytorch.md").read_text("utf-8")
EXAMPLES = {"recurrent.py": "python", "gru.toml": "toml", "backbone.py": "python"}
LABELS, ACTION_FRAMES = ["take", "pour", "stir"], 4
QUICK = {
    "run": "--jobs 1 --no-mlflow --no-figures --set tcn.networks=1 --set tcn.updates=60",
    "fit": "--jobs 1",
}


@pytest.fixture(autouse=True)
def _users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in EXAMPLES:
        shutil.copy(ROOT / "examples" / name, tmp_path)


def follow(heading):
    """Run the commands under a heading. Options are added that only save time."""
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    for line in re.findall(r"(?m)^    bench (.*)", section):
        command_line(*shlex.split(f"{line} {QUICK.get(line.split()[0], '')}"))


def takes():
    """The name and each frame's class of two recordings by each of two subjects."""
    for index, name in enumerate(["S1_Tea_C1", "S1_Coffee_C1", "S2_Tea_C1", "S2_Coffee_C1"]):
        yield name, np.roll(np.arange(len(LABELS)), index).repeat(ACTION_FRAMES + index)


@pytest.mark.parametrize(("name", "language"), EXAMPLES.items())
def test_the_page_holds_its_examples(name, language):
    assert f"```{language}\n{Path(name).read_text('utf-8')}```" in PAGE


@pytest.mark.learned
def test_a_temporal_model_becomes_a_row_and_a_saved_model():
    random, folder = np.random.default_rng(0), Path("gtea")
    put(folder / "dataset.toml", "fps = 15\n")
    (folder / "features").mkdir()
    for name, classes in takes():
        put(folder / f"groundTruth/{name}.txt", "".join(f"{LABELS[own]}\n" for own in classes))
        values = np.eye(3)[classes].repeat(2, axis=1) + 0.1 * random.normal(size=(len(classes), 6))
        np.save(folder / f"features/{name}.npy", values.astype(np.float32))
    for side, subject in {"train": "S1", "test": "S2"}.items():
        put(folder / f"splits/{side}.split1.bundle", f"{subject}_Tea_C1.txt\n{subject}_Coffee_C1.txt\n")
    follow("A temporal model")
    assert {"gru", "tcn", "features-svm"} <= set(re.findall(r"(?m)^[\w-]+", Path("table.tex").read_text()))
    assert [run.metrics["accuracy"] > 80 for run in bench.read_runs() if run.method.name == "gru"] == [True]
    assert [row["label"] for row in csv.DictReader(Path("tea.csv").read_text().splitlines())] == LABELS


@pytest.mark.learned
def test_an_image_network_becomes_a_row():
    import torch

    torch.manual_seed(0)
    torch.save(runpy.run_path("backbone.py")["make_network"]().state_dict(), "backbone.pt")
    rows = ["recording,label,start,stop,subject"]
    for name, classes in takes():
        noise = np.random.default_rng(len(classes)).integers(50, size=(len(classes), 32, 32, 3))
        write_video(Path(f"videos/{name}.mp4"), np.uint8(200 * np.eye(3)[classes, None, None] + noise), 15)
        length = len(classes) // len(LABELS)
        rows += [
            f"{name},{LABELS[classes[start]]},{start},{start + length},{name[:2]}"
            for start in range(0, len(classes), length)
        ]
    put(Path("videos/annotations.csv"), "\n".join(rows))
    follow("An image network")
    (run,) = bench.read_runs()
    assert run.metrics["accuracy"] > 70
    assert re.search(rf"\| Backbone.*{run.metrics['accuracy']:.1f}", Path("backbone.md").read_text("utf-8"))
