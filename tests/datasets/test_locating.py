import os

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.datasets.registry import open_dataset
from bench.evaluation.catalogue import list_datasets
from tests.io.samples import put


@pytest.mark.parametrize("name", ["mot", "tabletop"])
def test_a_folder_is_not_hidden_by_a_built_in_dataset(tmp_path, monkeypatch, name):
    put(tmp_path / name / "annotations.csv", "recording,label\ntake,cut\n")
    np.save(tmp_path / name / "take.npy", np.eye(5, 2))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BenchError, match=rf"Write \./{name} .* or {name}=") as refusal:
        open_dataset(name)
    assert list(open_dataset(f"./{name}").recordings) == ["take"]
    built_in = str(refusal.value).split(" or ")[-1].split()[0]
    assert open_dataset(built_in, {"subjects": "2"} if name == "tabletop" else {}).name == name


def test_a_data_folder_that_cannot_be_entered_holds_no_dataset(tmp_path, monkeypatch):
    def stat(path, real=os.stat, **options):
        if str(path).startswith(str(tmp_path / "locked")):
            raise PermissionError(13, "Permission denied")
        return real(path, **options)

    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "locked"))
    monkeypatch.setattr(os, "stat", stat)
    assert all(listed.present == listed.simulated for listed in list_datasets().values())
    with pytest.raises(BenchError, match="not found"):
        open_dataset("maniac")
