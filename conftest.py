"""What the tests in tests/ and the examples in the docstrings of bench/ share."""

import gc
import os
import sys
import tempfile

import pytest

from bench.core import learned
from bench.io import reads

# Many tests start Python, which would compile the libraries again each time.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# With all the libraries loaded, the usual frequent searches for garbage take a sixth of the time.
gc.set_threshold(50_000)

collect_ignore = ["tests/benchmarks"]
if not learned.installed():  # Looking for examples in these modules would import PyTorch.
    collect_ignore += ["bench/methods/heads/tcn/network.py", "bench/methods/heads/tcn/training.py"]
    collect_ignore += [f"bench/vision/video/{name}.py" for name in ("arms", "networks", "sam")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("learned") and not learned.installed():
        pytest.skip("needs the extra learned")


@pytest.fixture(scope="session")
def _caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(scope="session", autouse=True)
def _shared_cache(_caches):
    """Keep all tests and fixtures away from the user's feature cache and tracking server."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(_caches / "shared"))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        yield


@pytest.fixture(autouse=True)
def _private_folders(request, tmp_path_factory, monkeypatch, _caches):
    """Give a test an empty cache, unless it is marked `shared_cache`. Keep examples out of the checkout."""
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))
    elif not request.node.get_closest_marker("shared_cache"):
        monkeypatch.setenv("BENCH_CACHE", tempfile.mkdtemp(dir=_caches))


@pytest.fixture(scope="session")
def _runners_files():
    packages = ("pytest", "_pytest", "pluggy", "xdist", "execnet", "__main__", "__channelexec__")
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] in packages]
    return {"", *(getattr(module, "__file__", "") for module in modules)}


@pytest.fixture(autouse=True)
def _no_reads_of_earlier_tests(_runners_files):
    """pytest counts as a user's code, so each fit would go through all the files that tests ever read."""
    yield
    reads.forget(_runners_files)


@pytest.fixture(autouse=True)
def _extra_only_where_marked(request, monkeypatch):
    """A test without the marker `learned` runs as on a light install, and so loads no network."""
    if not request.node.get_closest_marker("learned"):
        monkeypatch.setattr(learned, "installed", lambda: False)
