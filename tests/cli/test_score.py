import json

import pytest
from typer.testing import CliRunner

from bench.cli.main import app
from bench.core.errors import BenchError
from tests.datasets.miniatures import FRAME_LABELS, TAKES, mstcn_salads, write


def bench_score(*arguments):
    return CliRunner().invoke(app, ["score", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture
def files(tmp_path):
    return write(tmp_path / "truth.txt", "A A B bg"), write(tmp_path / "predicted.txt", "A B B bg")


def test_json_and_text(files):
    arguments = *files, "--convention", "per-video", "--background", "bg"
    printed = json.loads(bench_score(*arguments, "--json"))
    assert (printed["metrics"]["accuracy"], printed["classes"]["A"]["recall"]) == (75, 50)
    lines = [line.split() for line in bench_score(*arguments, "--per-class").splitlines()]
    assert ["accuracy", "75.00"] in lines
    assert ["B", "50.00", "100.00", "66.67", "1"] in lines


def test_a_dataset_records_a_run(tmp_path):
    for take in TAKES:
        write(tmp_path / f"out/rgb-{take}", " ".join(FRAME_LABELS))
    dataset = f"50salads={mstcn_salads(tmp_path / 'salads')}"
    options = "--protocol", "mid", "--name", "My net", "--no-mlflow", "--no-figures", "--json"
    printed = json.loads(bench_score(tmp_path / "out", "--dataset", dataset, "--results", tmp_path, *options))
    assert (printed["method"], printed["protocol"], printed["metrics"]["f1_50"]) == ("My net", "mid", 100)
    assert (tmp_path / "runs" / printed["id"] / "predictions.csv").is_file()


def test_options_of_the_other_form_are_refused_and_not_ignored(files):
    with pytest.raises(BenchError, match="--convention cannot go with --dataset"):
        bench_score(files[1], "--dataset", "50salads", "--convention", "pooled")
    with pytest.raises(BenchError, match="--protocol is for a recorded run"):
        bench_score(*files, "--protocol", "mid")
    with pytest.raises(BenchError, match="PREDICTED alone with --dataset"):
        bench_score(*files, "--dataset", "50salads")
