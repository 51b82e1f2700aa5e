import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.features.keys import recording_digest

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples" / "my_dataset.py").read_text()
SPEC = "my_dataset.py:load"


@pytest.fixture(autouse=True)
def sensors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sensors").mkdir()
    rng = np.random.default_rng(0)
    for subject in ("anna", "bo", "cem"):
        for label, mean in (("cut", [3, 0]), ("stir", [0, 3])):
            np.savetxt(f"sensors/{subject}_{label}_1.csv", rng.normal(mean, 0.1, (40, 2)), delimiter=",")
    edit()


def edit(old="", new=""):
    assert old in EXAMPLE
    Path("my_dataset.py").write_text(EXAMPLE.replace(old, new))


def digests(options=None):
    return [
        recording_digest(recording) for recording in bench.open_dataset(SPEC, options).recordings.values()
    ]


def test_the_docs_hold_the_example():
    assert f"```python\n{EXAMPLE}```" in (ROOT / "docs" / "own-dataset.md").read_text("utf-8")


def test_the_example_runs():
    assert not bench.check_dataset(SPEC).problems
    run = bench.run("features-svm", SPEC, settings={"data.scale": 2}, jobs=1, figures=False, mlflow=False)
    assert (run.metrics["accuracy"], run.dataset.name, run.dataset.options) == (
        100,
        "sensors",
        {"scale": "2.0"},
    )


def test_a_stream_is_read_in_another_process():
    edit("partial(read_features, path, scale)", "lambda path=path: read_features(path, scale)")
    stream = bench.open_dataset(SPEC, {"scale": "0"}).recordings["bo_cut_1"].features
    code = "import pickle, sys; read = pickle.load(sys.stdin.buffer)(); print(read.shape, read.any())"
    output = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(stream), capture_output=True)
    assert output.stdout.decode().strip() == "(40, 2) False"


def test_the_cache_key_follows_code_helpers_and_settings():
    first = digests()
    assert first == digests() == digests({"scale": "1"}) != digests({"scale": "2"})
    edit("* scale", "* scale * __import__('math').pi")
    assert digests() != first
    edit("import numpy as np", "import numpy as np\nimport helper")
    Path("helper.py").write_text("GAIN = 1")
    before = digests()
    Path("helper.py").write_text("GAIN = 22")
    assert digests() != before


@pytest.mark.parametrize("sources", ['sources=("sensors",)', 'recipe="the same"'])
def test_recordings_with_the_same_sources_do_not_share_features(sources):
    edit("sources=(path,)", sources)
    assert len(set(digests())) == 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('split("_")', 'split("-")', r"ValueError.*my_dataset.py, line 17, in load"),
        ("def load", "def other", "has no function 'load'"),
        ("scale: float = 1.0", "*, scale", "--set data.scale=VALUE"),
        ("return Dataset", "Dataset", "returned NoneType"),
        ("truth[path.stem] =", "_ =", "anna_cut_1 has no truth"),
        ("Segment(0, n_frames,", "Segment(0, n_frames + 1,", "40 frames, and a segment from 0 to 41"),
        ("Segment(0, n_frames,", "Segment(0, n_frames / fps,", "Give whole frames"),
        ("n_frames, label)", "n_frames, 1)", "has the label 1"),
        ("n_frames, label)", "n_frames, label.title() if subject == 'bo' else label)", "'Cut' and 'cut'"),
        ("features=features", "features=features()", "is no bench.Stream"),
        ('"classify"', '"classification"', "classify or segment"),
        ('{"clips": protocol}', "[protocol]", "dictionary by name"),
    ],
)
def test_a_fault_of_the_loader_is_named(old, new, message):
    edit(old, new)
    with pytest.raises(bench.BenchError, match=message):
        bench.open_dataset(SPEC)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("* scale", "* scales", "my_dataset.py, line 10, in read_features"),
        ("ndmin=2)", "ndmin=2).T", "shape (2, 40)"),
        ("features=features", "depth=Stream(lambda: [np.ones((2, 2))])", "has 1 frames, but n_frames is 40"),
    ],
)
def test_the_check_lists_a_fault_of_a_reader(old, new, message):
    edit(old, new)
    problems = bench.check_dataset(SPEC).problems
    assert len(problems) == 6
    assert message in problems[0]


def test_folds_that_split_a_subject_are_refused():
    edit("recording.subject for", "name for")
    assert "subjects on both sides" in bench.check_dataset(SPEC).protocols["clips"].refusal
    with pytest.raises(bench.BenchError, match="subjects on both sides"):
        bench.run("majority", SPEC, jobs=1, figures=False, mlflow=False)


def test_a_setting_is_read_by_its_type():
    edit("fps: float = 50.0", "fps=50.0")
    assert bench.open_dataset(SPEC, {"fps": "25"}).recordings["bo_cut_1"].fps == 25
    with pytest.raises(bench.BenchError, match=r"--set data.fps=fast: .*number"):
        bench.open_dataset(SPEC, {"fps": "fast"})
