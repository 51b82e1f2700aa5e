"""Users' Python files, such as that of `mine.py:Mine`, and the files beside them that they import."""

import ast
import hashlib
import importlib
import sys
import types
from collections.abc import Iterator
from pathlib import Path

from bench.core.errors import BenchError, described
from bench.io.files import reading

_PREFIX = "bench_plugin_"
_folders: list[str] = []
_beside: set[str] = set()


def load_file(path: Path) -> types.ModuleType:
    """Run a file as a module, once for each version of its source. It can import the files beside it."""
    beside = local_imports(path)
    name = _PREFIX + files_digest([path, *beside], str(path))[:16]
    if name in sys.modules:
        return sys.modules[name]
    _import_anew(path.parent, beside)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise BenchError(f"{path} cannot be loaded: {described(error)}") from error
    return module


def _import_anew(folder: Path, files: list[Path]) -> None:
    """Have imports find these files as they are now, and not an earlier version or another plug-in's."""
    _beside.update(map(str, files))
    for name, module in list(sys.modules.items()):
        if isinstance(module, types.ModuleType) and vars(module).get("__file__") in _beside:
            del sys.modules[name]
    if str(folder) not in sys.path or str(folder) in _folders:
        _folders.insert(0, str(folder))
        sys.path[:] = [*(entry for entry in sys.path if entry not in _folders), *dict.fromkeys(_folders)]
    importlib.invalidate_caches()


def files_digest(files: list[Path], salt: str = "") -> str:
    """A digest of the files' bytes, in their order."""
    digest = hashlib.sha256(salt.encode())
    for file in files:
        with reading(file):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def local_imports(path: Path) -> list[Path]:
    """The modules and packages beside `path` that it imports, directly or through one another."""
    found = [path]
    for file in found:
        for name in sorted(set(_imported_names(file)) - {"bench"}):
            beside = [path.parent / f"{name}.py", *sorted((path.parent / name).rglob("*.py"))]
            found += [other for other in beside if other.is_file() and other not in found]
    return found[1:]


def _imported_names(file: Path) -> Iterator[str]:
    try:
        with reading(file):
            tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Running the file reports it.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
