"""`bench` runs where neither its own folder nor the home folder can be written.

Root ignores permissions, so a file stands in each cache folder's way instead.
"""

import json
import os
import shutil
import stat
import subprocess
import sys

import pytest

from bench.core.paths import PACKAGE, cache_root, shipped

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows does not find its folders by HOME")
CACHE_VARIABLES = ("BENCH_CACHE", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")


@pytest.fixture
def blocked_home(tmp_path, monkeypatch):
    (tmp_path / "home").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in CACHE_VARIABLES:
        monkeypatch.setenv(variable, "")  # So that the variable is restored even if it is unset now.
        monkeypatch.delenv(variable)


def copy_install(folder):
    shutil.copytree(PACKAGE, folder / "bench", ignore=shutil.ignore_patterns("__pycache__"))
    for kind in ("datasets", "methods", "protocols"):
        shutil.copytree(shipped(kind), folder / kind)
    for source_folder in {path.parent for path in folder.rglob("*.py")}:
        (source_folder / "__pycache__").touch()


@pytest.mark.usefixtures("blocked_home")
def test_a_run_needs_only_the_results_folder(tmp_path):
    install, temporary = tmp_path / "install", tmp_path / "temporary"
    copy_install(install)
    temporary.mkdir()
    command = [sys.executable, "-c", "from bench.cli.main import main; main()", "run", "--json"]
    command += ["--method", "sec", "--dataset", "tabletop", "--jobs", "1"]
    command += ["--set", "data.subjects=2", "--set", "data.repeats=1"]
    environment = os.environ | {"PYTHONPATH": str(install), "TMPDIR": str(temporary)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["metrics"]["accuracy"] > 0
    assert (done.stderr.count("set BENCH_CACHE"), done.stderr.count("set NUMBA_CACHE_DIR")) == (1, 1)
    assert list(tmp_path.glob("results/mlartifacts/*/artifacts/figures/confusion.png"))
    assert not list(temporary.iterdir())


@pytest.mark.usefixtures("blocked_home")
def test_the_temporary_cache_is_private_and_shared_with_workers():
    folder = cache_root()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert str(folder) == os.environ["BENCH_CACHE"]
    assert cache_root() == folder
