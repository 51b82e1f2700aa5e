"""The whole way from a download to a run, for every protocol of 50 Salads, MPII Cooking and ACE."""

import pytest

from bench.api import run_grid
from bench.datasets.registry import open_dataset
from tests.datasets import miniatures

SALADS = ("eval", "mid", "eval-mstcn", "mid-mstcn", "mstcn")


def majority(dataset, results):
    runs = run_grid(
        ["majority"], [dataset], list(dataset.protocols), jobs=1, results=results, figures=False, mlflow=False
    )
    return {run.protocol.name: run.metrics for run in runs}


@pytest.mark.parametrize(
    ("name", "make", "accuracies"),
    [
        ("50salads", miniatures.original_salads, {"eval": 6 / 12, "mid": 4 / 12, "mstcn": 5 / 12}),
        ("50salads", miniatures.mstcn_salads, dict.fromkeys(SALADS, 5 / 12)),
        ("mpii", miniatures.mpii, {"classification": 1 / 3}),
        ("ace", miniatures.ace, {"paper": 6 / 11}),
    ],
    ids=["original", "mstcn", "mpii", "ace"],
)
def test_miniatures(tmp_path, name, make, accuracies):
    dataset = open_dataset(f"{name}={make(tmp_path / 'data')}")
    scores = majority(dataset, tmp_path / "results")
    assert scores.keys() == dataset.protocols.keys()
    assert {protocol: scores[protocol]["accuracy"] / 100 for protocol in accuracies} == pytest.approx(
        accuracies
    )


def test_the_real_mpii_labels_alone(real_data, tmp_path):
    scores = majority(open_dataset(f"mpii={real_data('mpii')}"), tmp_path)
    assert 0 < scores["classification"]["mean_average_precision"] < 5
    assert scores["detection"]["midpoint_average_precision"] < 1


def test_the_real_salads_labels_alone(real_data, tmp_path):
    scores = majority(open_dataset(f"50salads={real_data('50salads')}"), tmp_path)
    assert tuple(scores) == SALADS
    assert scores["eval"]["class_mean_accuracy"] == pytest.approx(100 / 10)
    assert scores["mstcn"]["class_mean_accuracy"] == pytest.approx(100 / 19)
