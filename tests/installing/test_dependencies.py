"""pyproject.toml declares all that the code uses, and nothing else."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).resolve().parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [
    Requirement(text)
    for texts in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for text in texts
]
STARTED_AS_PROGRAMS = {"gunicorn"}  # It serves `bench ui`.


def imported_modules():
    for path in (CHECKOUT / "bench").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_the_declared_packages_are_the_imported_ones():
    declared = {canonicalize_name(requirement.name) for requirement in REQUIREMENTS}
    modules = {name.partition(".")[0] for name in imported_modules()} - {"bench", *sys.stdlib_module_names}
    providers, used = packages_distributions(), set(STARTED_AS_PROGRAMS)
    for module in modules:
        # An extra need not be installed. Several packages provide `mlflow`, and declaring one is enough.
        packages = set(map(canonicalize_name, providers.get(module, [module])))
        used |= (packages & declared) or packages
    assert used == declared


def test_every_dependency_has_a_lower_bound():
    assert [r.name for r in REQUIREMENTS if not any(part.operator == ">=" for part in r.specifier)] == []
