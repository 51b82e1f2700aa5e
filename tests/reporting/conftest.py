import pytest


@pytest.fixture
def quick_stores(_private_folders, tmp_path_factory, monkeypatch):
    """One cache for all tests that ask, so that MLflow makes an empty store only once."""
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path_factory.getbasetemp() / "cache-of-stores"))
