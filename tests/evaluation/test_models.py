import io
import zipfile

import numpy as np
import pytest

import bench
from bench.io.annotations.segments import read_segments
from tests.evaluation.toys import write_dataset, write_plugin


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "data")


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in content.items():
            archive.writestr(name, change(value) if name == member else value)


def test_a_plug_ins_model_predicts_alike_once_its_code_is_named(tmp_path, data):
    method, path = write_plugin(tmp_path), tmp_path / "model"
    fitted = bench.fit(method, data, out=path, fold="1", settings={"scale": 3}, jobs=1)
    assert fitted.record.recordings == ("take10", "take11", "take20", "take21")
    loaded = bench.load_model(path, method)
    found = bench.predict(loaded, data / "take00", out=tmp_path / "found.csv")
    assert found == bench.predict(fitted, data / "take00") == read_segments(tmp_path / "found.csv")["take00"]
    assert [s.label for s in found] == [s.label for s in bench.open_dataset(data).truth["take00"]]
    assert [s.span for s in bench.predict(loaded, data / "take00", whole=True)] == [(0, 20)]
    with pytest.raises(bench.BenchError, match="not of Majority"):
        bench.load_model(path, "majority")


def test_a_model_file_alone_runs_no_code(tmp_path, data):
    bench.fit("majority", data, out=tmp_path / "model", jobs=1)
    assert bench.predict(tmp_path / "model", data / "take00") == [bench.Segment(0, 20, "cut")]
    (tmp_path / "other.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    rewritten(
        tmp_path / "model",
        "model.json",
        lambda text: text.replace(b"bench.methods.majority", bytes(tmp_path / "other.py")),
    )
    with pytest.raises(bench.BenchError, match="name it with --method"):
        bench.load_model(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def pickled(_):
    np.save(file := io.BytesIO(), np.array(None))
    return file.getvalue()


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("model.json", lambda text: text.replace(b'"format": 2', b'"format": 7'), "has format 7"),
        ("label.npy", pickled, "damaged"),
        ("label.npy", lambda content: content[:-4], "damaged"),
    ],
)
def test_a_model_that_cannot_be_trusted_is_refused(tmp_path, data, member, change, message):
    bench.fit("majority", data, out=tmp_path / "model", jobs=1)
    rewritten(tmp_path / "model", member, change)
    with pytest.raises(bench.BenchError, match=message):
        bench.load_model(tmp_path / "model")


def test_a_fixed_split_keeps_its_test_side_out_of_the_model(data):
    (data / "annotations.csv").write_text("recording,label,split\ntake00,a,train\ntake01,b,test")
    assert bench.fit("majority", data, jobs=1).record.recordings == ("take00",)
    assert bench.fit("majority", data, everything=True, jobs=1).record.recordings == ("take00", "take01")


def test_no_input_is_overwritten(data):
    model = bench.fit("majority", data, jobs=1)
    for path in (data / "annotations.csv", data / "take00/features.npy"):
        with pytest.raises(bench.BenchError, match="would be overwritten"):
            bench.predict(model, data / "take00", out=path)
