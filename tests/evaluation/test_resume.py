import subprocess
import sys

import pytest

import bench
from tests.evaluation.toys import traced, write_dataset, write_plugin

QUIET = {"jobs": 1, "figures": False, "mlflow": False}


def test_a_killed_run_resumes_to_the_same_predictions(tmp_path):
    method, data, results = write_plugin(tmp_path), write_dataset(tmp_path / "data"), tmp_path / "results"
    code = f"import bench; bench.run({method!r}, {str(data)!r}, results={str(results)!r}, **{QUIET})"
    for moment in ("kill-extract-4", "kill-fit-3"):
        (tmp_path / moment).touch()
        assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == -9
        assert bench.read_runs(results=results) == []
    resumed = bench.run(method, data, results=results, **QUIET)
    assert (len(traced(tmp_path, "extract")), len(traced(tmp_path, "fit"))) == (6 + 1, 3 + 1)
    assert resumed.predictions() == bench.run(method, data, results=results, **QUIET).predictions()
    assert len(traced(tmp_path, "fit")) == 4 + 3
    assert [path for path in (results / ".unfinished").iterdir() if path.is_dir()] == []


def test_a_failed_recording_is_named_and_the_rest_kept(tmp_path):
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data")
    (tmp_path / "fail-extract-2").touch()
    with pytest.raises(bench.BenchError, match=r"take01: RuntimeError: as asked \(.*mine.py, line \d+"):
        bench.run(method, data, results=tmp_path, **QUIET)
    assert bench.read_runs(results=tmp_path) == []
    assert bench.run(method, data, results=tmp_path, **QUIET).cost.n_extracted == 1


@pytest.mark.parametrize(("edited", "n_fits", "n_runs"), [(False, 7, 2), (True, 12, 3)])
def test_a_grid_repeats_only_what_is_unfinished_or_stale(tmp_path, edited, n_fits, n_runs):
    method, data = write_plugin(tmp_path), write_dataset(tmp_path / "data")
    (tmp_path / "fail-fit-5").touch()
    with pytest.raises(bench.BenchError, match="1 of 3 folds failed"):
        bench.run_grid([method], [data], seeds=[0, 1], results=tmp_path, **QUIET)
    with (tmp_path / "mine.py").open("a") as file:
        file.write("# edited\n" * edited)
    assert len(bench.run_grid([method], [data], seeds=[0, 1], results=tmp_path, **QUIET)) == 2
    assert (len(traced(tmp_path, "fit")), len(bench.read_runs(results=tmp_path))) == (n_fits, n_runs)
