from dataclasses import dataclass, field
from typing import Literal

import pytest

from bench import BenchError, Method, list_methods, make_method
from bench.core.settings import parameters_of
from bench.methods.loading.names import preset_names
from bench.methods.loading.registry import find_preset
from bench.methods.majority import Majority
from tests.evaluation.toys import write_plugin


@dataclass(frozen=True)
class Tracks:
    length: int = 15
    step: int = 5


@dataclass
class Settable(Majority):
    tracks: Tracks = field(default_factory=lambda: Tracks(step=2))
    decoder: Literal["none", "viterbi"] = "viterbi"
    limit: float | None = 0.5
    scales: tuple[int, ...] = (1,)
    on: bool = False


def test_text_is_read_as_the_fields_type():
    settings = {"tracks.length": "10", "decoder": "none", "limit": "none", "scales": "[2,3]", "on": "true"}
    assert make_method(Settable, settings) == Settable(Tracks(10, 2), "none", None, (2, 3), True)
    assert find_preset(Settable(on=True)).with_settings({"tracks": {"step": 3}}).changes() == {
        "on": True,
        "tracks.step": 3,
    }


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("length", "3", "Did you mean tracks.length"),
        ("tracks.length", "2.5", "tracks.length cannot be '2.5'.*integer"),
        ("tracks.length", "true", "cannot be 'true'"),
        ("decoder", "hmm", "'none' or 'viterbi'"),
        ("limit", "nan", "needs a number"),
        ("scales", "2", "in brackets"),
    ],
)
def test_a_faulty_setting_is_explained(key, value, message):
    with pytest.raises(BenchError, match=message):
        make_method(Settable, {key: value})


@pytest.mark.parametrize("name", preset_names())
def test_a_preset_is_rebuilt_from_its_recorded_parameters(name):
    parameters = parameters_of(make_method(name))
    assert parameters_of(make_method(name, parameters)) == parameters
    assert find_preset(name).description


def test_a_plug_in_comes_from_a_preset_file_or_an_entry_point(tmp_path, monkeypatch):
    write_plugin(tmp_path)
    (tmp_path / "wide.toml").write_text('implementation = "mine.py:Nearest"\n[parameters]\nscale = 4')
    assert make_method(str(tmp_path / "wide.toml")).scale == 4
    site = tmp_path / "site"  # A plug-in's own folder stays on the import path, also for later tests.
    (info := site / "lab-1.dist-info").mkdir(parents=True)
    (tmp_path / "mine.py").rename(site / "lab_methods.py")
    (info / "METADATA").write_text("Name: lab\nVersion: 1")
    (info / "entry_points.txt").write_text("[bench.methods]\nnearest = lab_methods:Nearest")
    monkeypatch.syspath_prepend(site)
    assert make_method("nearest", {"scale": "2"}).scale == 2
    assert "nearest" in list_methods()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "cannot be read"),
        ("x = (", "SyntaxError.*line 1"),
        ("\nimport no_such_library", "no_such_library.*line 2"),
        ("class Other: ...", "has no class 'Mine'"),
        ("class Mine: ...", "not a subclass of bench.Method"),
        ("import bench\nclass Mine(bench.Method): ...", "lacks extract, fit"),
    ],
)
def test_a_faulty_plug_in_is_explained(tmp_path, source, message):
    if source:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(BenchError, match=message):
        make_method(f"{tmp_path}/mine.py:Mine")


def test_a_plug_in_gets_its_own_neighbour_as_it_is_now(tmp_path):
    source = "import neighbour, bench.methods.majority as m\nclass Mine(m.Majority):\n    x = neighbour.x"
    for folder, value in (("a", 1), ("b", 20), ("a", 300)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "mine.py").write_text(source)
        (tmp_path / folder / "neighbour.py").write_text(f"x = {value}")
        assert make_method(f"{tmp_path / folder}/mine.py:Mine").x == value


def test_a_method_does_the_tasks_that_it_defines():
    class Idle(Method):
        def extract(self, recording):
            return {}

        def fit(self, training):
            pass

    class Segmenter(Idle):
        def segment(self, features):
            return []

    assert make_method("majority").tasks == ("classify", "segment")
    assert make_method(Segmenter).tasks == ("segment",)
    with pytest.raises(BenchError, match="Segmenter does not classify"):
        make_method(Segmenter).predict(None, [])
    with pytest.raises(BenchError, match="does no task"):
        make_method(Idle)
