"""Whatever a user loads first must load. In one process, an import cycle hides behind earlier imports."""

import subprocess
import sys

import bench
from tests.compatibility.test_names import DOCUMENTED

EACH_ALONE = """
import importlib, pkgutil, sys

for name in sys.argv[1:]:
    for module in [module for module in sys.modules if module.partition(".")[0] == "bench"]:
        del sys.modules[module]
    pkgutil.resolve_name(name) if ":" in name else importlib.import_module("bench").make_method(name)
"""


def test_each_preset_and_documented_name_loads_first():
    command = [sys.executable, "-c", EACH_ALONE, *bench.list_methods(), *DOCUMENTED]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
