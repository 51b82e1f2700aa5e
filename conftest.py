"""What the tests in tests/ and the examples in the docstrings of bench/ share."""

import pytest

from bench.core import learned

collect_ignore = ["tests/benchmarks"]
if not learned.installed():  # Looking for examples in these modules would import PyTorch.
    collect_ignore += ["bench/methods/heads/tcn/network.py", "bench/methods/heads/tcn/training.py"]
    collect_ignore += [f"bench/vision/video/{name}.py" for name in ("arms", "networks", "sam")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("learned") and not learned.installed():
        pytest.skip("needs the extra learned")


@pytest.fixture(autouse=True)
def _private_folders(request, tmp_path_factory, monkeypatch):
    """Keep tests away from the user's feature cache and tracking server, and examples out of the checkout."""
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(tmp_path_factory.mktemp("example"))


@pytest.fixture(autouse=True)
def _extra_only_where_marked(request, monkeypatch):
    """A test without the marker `learned` runs as on a light install, and so loads no network."""
    if not request.node.get_closest_marker("learned"):
        monkeypatch.setattr(learned, "installed", lambda: False)
