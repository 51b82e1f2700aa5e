import ast
from pathlib import Path

import bench


def test_type_checkers_and_python_see_the_same_names():
    nodes = ast.walk(ast.parse(Path(bench.__file__).read_text()))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom) and node.module.startswith("bench")]
    assert sorted(alias.name for node in imports for alias in node.names) == sorted(bench.__all__)
    assert all(getattr(bench, name) for name in bench.__all__)
