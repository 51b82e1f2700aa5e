import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """A function from a name to that folder of real data; it skips the test if there is none."""
    root = os.environ.get("BENCH_DATA")

    def find(name):
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} under BENCH_DATA")
        return (Path(root) / name).resolve()

    return find
