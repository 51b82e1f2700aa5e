"""What keeps waits short. The times themselves are measured by tests/benchmarks/waiting.py."""

import subprocess
import sys
from pathlib import Path

import pytest

import bench
from bench.cli import reporting
from bench.reporting.mlflow.background import background_logger
from tests.benchmarks.waiting import LARGE_LIBRARIES, MISTAKEN_VALUES, MISTAKES
from tests.evaluation.toys import PLUGIN, write_dataset

DRAWING = """
    def explain(self, folder, train, test):
        (folder / "tested.txt").write_text(" ".join(shown.recording.id for shown in test))
"""
EACH_LINE = """
import sys
from bench.cli.main import main
for line in sys.argv[1:]:
    sys.argv = ["bench", *line.split()]
    try:
        main()
    except SystemExit as stopped:
        print(line, stopped.code, *(name for name in LIBRARIES if name in sys.modules))
"""


def command_lines(folder, *lines, libraries=()):
    code = f"import sys; sys.path.insert(0, {str(Path(bench.__file__).parents[1])!r})"
    code += f"\nLIBRARIES = {libraries!r}\n{EACH_LINE}"
    return subprocess.run([sys.executable, "-c", code, *lines], cwd=folder, capture_output=True, text=True)


@pytest.fixture
def run(tmp_path):
    """Runs a method that draws, and gives the run."""
    (tmp_path / "mine.py").write_text(PLUGIN + DRAWING)
    method, data = f"{tmp_path / 'mine.py'}:Nearest", write_dataset(tmp_path / "data")
    options = {"results": tmp_path / "results", "jobs": 1, "mlflow": False}
    return lambda **more: bench.run_grid([method], [data], **options, **more)[0]


@pytest.mark.parametrize(("lines", "libraries"), [(MISTAKES, ("numpy",)), (MISTAKEN_VALUES, LARGE_LIBRARIES)])
def test_mistakes_are_refused_before_libraries_are_loaded(tmp_path, lines, libraries):
    done = command_lines(tmp_path, *lines, libraries=libraries)
    assert [line for line in done.stdout.splitlines() if " " in line] == [f"{line} 2" for line in lines]
    assert ["nothing" in message for message in done.stderr.splitlines()] == [True] * len(lines)


def test_scores_come_before_the_pictures_which_are_there_at_the_end(run):
    early = []
    done = run(on_run=lambda run: early.extend((run.folder / "figures").iterdir()))
    assert early == []
    assert (done.folder / "figures" / "tested.txt").read_text() == "take00 take01"


def test_pictures_that_waited_are_drawn_when_a_failed_command_is_run_again(run, tmp_path):
    (tmp_path / "fail-fit-2").touch()
    with pytest.raises(bench.BenchError, match="as asked"):
        run()
    assert (run().folder / "figures" / "tested.txt").read_text() == "take00 take01"


@pytest.mark.shared_cache
def test_the_second_process_logs_a_run(run, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    with background_logger(tmp_path / "results") as log:
        assert log([run().folder])
    assert len(list((tmp_path / "results" / "mlartifacts").rglob("tested.txt"))) == 1


def test_the_command_logs_by_itself_if_the_second_process_fails(run, tmp_path, monkeypatch):
    done, logged = run(figures=False), []
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delitem(sys.modules, "mlflow", raising=False)
    monkeypatch.setattr(sys, "executable", "false")
    monkeypatch.setattr("bench.reporting.mlflow.tracking.log_or_warn", lambda runs, _: logged.extend(runs))
    with reporting.reporter(False, tmp_path / "results", mlflow=True, jobs=None) as report:
        report(done)
    assert logged == [done]


def test_a_file_that_a_method_leaves_open_is_written_at_the_end(tmp_path):
    (tmp_path / "mine.py").write_text(f"{PLUGIN}\nLOG = open('log.txt', 'w')\nLOG.write('kept')")
    command_lines(tmp_path, "list mine.py:Nearest")
    assert (tmp_path / "log.txt").read_text() == "kept"
