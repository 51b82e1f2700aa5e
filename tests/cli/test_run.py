import json
import subprocess
import sys

import pytest

from bench.cli.main import main
from bench.cli.options import read_sweep
from tests.evaluation.toys import write_dataset, write_plugin

QUIET = "--jobs 1 --no-mlflow --no-figures"


@pytest.fixture
def bench(tmp_path, monkeypatch, capfd):
    """Runs a command in a folder with `mine.py` and `data`; gives its status, output and errors."""
    write_plugin(tmp_path)
    write_dataset(tmp_path / "data")
    monkeypatch.chdir(tmp_path)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["bench", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capfd.readouterr()

    return call


def test_json_is_alone_on_standard_output(bench):
    status, out, err = bench(f"run --method mine.py:Nearest --dataset data --set scale=1,2 --json {QUIET}")
    runs = [json.loads(line) for line in out.splitlines()]
    assert [(run["settings"], run["metrics"]["accuracy"]) for run in runs] == [({}, 100), ({"scale": 2}, 100)]
    assert (status, "chatter" in err) == (0, True)


def test_the_table_says_that_data_is_simulated(bench):
    small = "--set data.subjects=2 --set data.repeats=1 --set data.chains=1"
    out = bench(f"run --method majority --dataset tabletop {small} --seed 1 --seed 2 {QUIET}")[1]
    assert out.count("(simulated)") == 4
    assert "fold 2" in out


def test_the_other_verbs(bench, tmp_path):
    write_dataset(tmp_path / "other", seed=1)
    for line, expected in [
        ("fit --method mine.py:Nearest --dataset data --out m --jobs 1", "on 6 real recordings"),
        ("predict m other/take00 --method mine.py:Nearest --spans other/annotations.csv", "stir"),
        (f"transfer --method mine.py:Nearest --train data --test other {QUIET}", "Chance accuracy 33.3"),
        ("extract --features mine.py:Nearest data/take00 --out x.npy", "values: 20 x 4"),
        ("extract --features mine.py:Nearest --dataset data --shard 1/2", "3 recordings (0 extracted now)"),
        ("cache", "scaled"),
        ("cache prune --all", "Freed"),
        ("cache", "holds 0B"),
        ("list", "majority"),
        ("list mine.py:Nearest", "jitter"),
        ("list data", "3 fixed folds"),
    ]:
        status, out, err = bench(line)
        assert (status, expected in out) == (0, True), (line, out, err)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --method nope --dataset data", "Choose from"),
        ("run --method majority --dataset data --protocol x", "no protocol 'x'"),
        ("run --method mine.py:Nearest --dataset data --set scael=2", "Did you mean scale"),
        ("run --method majority --dataset data --set scale", "KEY=VALUE"),
        ("run --method majority --dataset data --jobs 0", "at least 1"),
        ("run --method majority --dataset data --seed -1", "A seed is"),
        ("run --method majority --dataset data --results mine.py", "cannot be written"),
        ("predict mine.py data/take00", "no model"),
        ("extract --features majority", "Give either"),
        ("ui", "no finished run"),
    ],
)
def test_a_mistake_gets_one_message(bench, line, message):
    status, out, err = bench(line)
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True), err


def test_commas_part_values_but_not_lists_or_quotes():
    assert read_sweep(["a=1, 2", "b=[1,2],[[3],[4]]", 'c="x,y"']) == {
        "a": ["1", "2"],
        "b": ["[1,2]", "[[3],[4]]"],
        "c": ["x,y"],
    }


def test_help_imports_no_heavy_library():
    code = "import sys, bench.cli.main; print({'numpy', 'pydantic', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
