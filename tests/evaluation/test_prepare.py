"""A method that cannot run here stops every command before any work is done."""

import pytest

import bench
from tests.evaluation import toys

QUIET = {"jobs": 1, "figures": False, "mlflow": False}
COMMANDS = {
    "run": lambda good, bad, data: bench.run_grid([good, bad], [data], **QUIET),
    "transfer": lambda good, bad, data: bench.transfer(
        [good, bad], data, toys.write_dataset(data.with_name("away"), seed=1), **QUIET
    ),
    "fit": lambda good, bad, data: bench.fit(bad, data, jobs=1),
    "extract": lambda good, bad, data: bench.extract(bad, data / "take00", "out.npy"),
    "extract_dataset": lambda good, bad, data: bench.extract_dataset(bad, data, jobs=1),
    "check": lambda good, bad, data: bench.check_method(bad, data),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_is_extracted(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    good, bad = toys.write_plugin(tmp_path / "good"), toys.write_plugin(tmp_path / "bad")
    (tmp_path / "bad" / "mine.py").write_text(toys.PLUGIN + toys.UNPREPARED)
    with pytest.raises(bench.BenchError, match=r"no weights for features \(.*mine.py, line"):
        COMMANDS[command](good, bad, toys.write_dataset(tmp_path / "home"))
    assert toys.traced(tmp_path / "good", "extract") == toys.traced(tmp_path / "bad", "extract") == []


def test_predict_prepares_for_every_recording_first(tmp_path, monkeypatch):
    data = toys.write_dataset(tmp_path / "home")
    model = bench.fit(toys.write_plugin(tmp_path), data, jobs=1)
    events = []
    monkeypatch.setattr(type(model.method), "prepare", lambda *_: events.append("prepare"))
    monkeypatch.setattr(type(model.method), "segment", lambda *_: events.append("segment") or [])
    bench.predict(model, [data / "take00", data / "take01"])
    assert events[:2] == ["prepare", "prepare"]
    assert events.count("segment") == 2
