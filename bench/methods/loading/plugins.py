"""Users' methods: loading one from a file, and finding all the source that a method is made of."""

import ast
import hashlib
import importlib
import sys
import traceback
import types
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.files import reading

ENTRY_POINTS = "bench.methods"
_PREFIX = "bench_plugin_"
_PACKAGE = Path(__file__).resolve().parents[2]
_folders: list[str] = []
_beside: set[str] = set()


def entry_points() -> dict[str, str]:
    """The methods that installed packages offer: `module:Class` by name."""
    return {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINTS)}


def load_file(path: Path) -> types.ModuleType:
    """Run a file as a module, once for each version of its source. It can import the files beside it."""
    beside = _local_imports(path)
    name = _PREFIX + _digest([path, *beside], str(path))[:16]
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


def described(error: BaseException) -> str:
    """An exception in one line; unless it is a BenchError, with its place in the user's code."""
    if isinstance(error, BenchError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f for f in frames if not Path(f.filename).is_relative_to(_PACKAGE) and "/lib/python" not in f.filename
    ]
    last = (own or frames)[-1] if frames and not isinstance(error, SyntaxError) else None
    place = f" ({last.filename}, line {last.lineno}, in {last.name})" if last else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blamed(where: str) -> Iterator[None]:
    """Turn whatever a method raises in the block into one message."""
    try:
        yield
    except Exception as error:
        raise BenchError(f"{where}: {described(error)}") from error


def foreign_classes(kind: type) -> list[type]:
    """The class and those of its bases that are neither this package's nor Python's."""
    ours = {"bench", *sys.stdlib_module_names} - {"__main__"}
    return [base for base in kind.__mro__ if base.__module__.partition(".")[0] not in ours]


@cache
def source_digest(kind: type) -> str:
    """A digest of a plug-in's code as first seen: its files with the local files that they import.

    A class that no file determines, such as one in a notebook or a function, is unlike every other.
    """
    return _digest_on_disk(kind) or uuid.uuid4().hex


def current_digest(kind: type) -> str:
    """`source_digest`, unless the files have changed since: the class may then be of either version."""
    first, now = source_digest(kind), _digest_on_disk(kind)
    return first if now in ("", first) else _digest([], first + now)


def _digest_on_disk(kind: type) -> str:
    files: list[Path] = []
    for base in foreign_classes(kind):
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if not file or not Path(file).is_file() or "<locals>" in base.__qualname__:
            return ""
        package = sys.modules.get(base.__module__.partition(".")[0])
        if getattr(package, "__file__", None) and (folders := getattr(package, "__path__", None)):
            files += sorted(Path(folders[0]).rglob("*.py"))
        else:
            files += [Path(file), *_local_imports(Path(file))]
    return _digest(files, kind.__qualname__)


@cache
def package_digest() -> str:
    """A digest of this package's own code."""
    return _digest(sorted(_PACKAGE.rglob("*.py")))


def _digest(files: list[Path], salt: str = "") -> str:
    digest = hashlib.sha256(salt.encode())
    for file in files:
        with reading(file):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _local_imports(path: Path) -> list[Path]:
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
