"""Users' Python files, such as that of `mine.py:Mine`, and the other files of theirs that they import."""

import ast
import hashlib
import importlib.util
import os
import sys
import types
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from pathlib import Path

from bench.core.errors import BenchError, described
from bench.io import reads
from bench.io.files import reading

_PREFIX = "bench_plugin_"
_folders: list[str] = []
_beside: set[str] = set()


def load_file(path: Path) -> types.ModuleType:
    """Run a file as a module, once for each version of its source and of the files that it has read.

    It can import the files beside it.
    """
    reads.watch()
    beside = local_imports(path)
    name = _PREFIX + files_digest([path, *beside], str(path))[:16]
    if name not in sys.modules:
        user_imports([str(path)])
    read = reads.reads_of([str(path)])
    if any(reads.stamp(file) != then for file, then in read.items()):
        modules = [file for file in read if file.endswith(".py") and reads.is_users(file)]
        beside += [Path(file) for file in modules if file != str(path)]
    elif name in sys.modules:
        return sys.modules[name]
    reads.forget(map(str, [path, *beside]))
    _import_anew(path.parent, beside)
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except Exception as error:
        del sys.modules[name]
        raise BenchError(f"{path} cannot be loaded: {described(error)}") from error
    user_imports([str(path)])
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
        for name in sorted({name.partition(".")[0] for name in _imported_names(file)} - {"bench", ""}):
            beside = [path.parent / f"{name}.py", *sorted((path.parent / name).rglob("*.py"))]
            found += [other for other in beside if other.is_file() and other not in found]
    return found[1:]


def user_imports(files: Iterable[str]) -> list[str]:
    """These files, and the user's modules that they import, wherever those lie and however indirectly.

    The modules are booked as read, since an import of one that is loaded already opens nothing.
    """
    found = list(dict.fromkeys(files))
    for file in filter(os.path.isfile, found):
        imported = [
            str(module)
            for name in _imported_names(Path(file))
            for module in _module_files(name, Path(file))
            if reads.is_users(str(module)) and module.is_file()
        ]
        reads.book(file, imported)
        found += sorted(set(imported) - set(found))
    return found


def _module_files(name: str, importer: Path) -> Iterator[Path]:
    """The files that importing a dotted name may run. Nothing is imported to find them."""
    parts = name.lstrip(".").split(".")
    if level := len(name) - len(name.lstrip(".")):
        folders = importer.parents[level - 1 : level]
    elif parts[0] == "bench" or parts[0] in sys.stdlib_module_names:
        return
    elif any((importer.parent / f"{parts[0]}{end}").is_file() for end in (".py", "/__init__.py")):
        folders = [importer.parent]
    else:
        spec = None
        with suppress(ImportError, ValueError):
            spec = importlib.util.find_spec(parts[0])
        places = spec and (spec.submodule_search_locations or [spec.origin or ""])
        folders = [Path(place).parent for place in places or () if place]
    for folder, count in product(folders, range(1, len(parts) + 1)):
        place = folder.absolute().joinpath(*parts[:count])
        yield from (Path(f"{place}.py"), place / "__init__.py")


@lru_cache(maxsize=256)
def parsed(source: bytes) -> ast.Module:
    """A module's syntax tree. One with a syntax error is empty, since running it reports that."""
    with suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def _imported_names(file: Path) -> tuple[str, ...]:
    """Dotted names, of which a relative one begins with a dot."""
    with reading(file):
        return _names_imported_by(file.read_bytes())


@lru_cache(maxsize=256)
def _names_imported_by(source: bytes) -> tuple[str, ...]:
    names = []
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (f"{node.module}." if node.module else "")
            names += [module + alias.name for alias in node.names]
    return tuple(names)
