"""Users' methods, encoders and heads: finding their classes, and the source that each is made of."""

import inspect
import pkgutil
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError, blamed
from bench.core.paths import PACKAGE
from bench.core.settings import parts_of
from bench.io import reads
from bench.io.modules import files_digest, load_file, local_imports, user_imports


def anchored(implementation: str, folder: Path) -> str:
    """`file.py:Class` with its path made absolute from `folder`. Anything else stays as it is."""
    source, _, name = implementation.rpartition(":")
    if not source.endswith(".py"):
        return implementation
    return f"{(folder / Path(source).expanduser()).resolve()}:{name}"


def load_class(implementation: str, base: type) -> Any:
    """The subclass of `base` that `file.py:Class` or `module:Class` names. This runs its module."""
    source, _, name = implementation.rpartition(":")
    if source.endswith(".py"):
        defined = vars(load_file(Path(source)))
        if name not in defined:
            others = [key for key, value in defined.items() if _is_a(value, base) and foreign_classes(value)]
            listed = f"Its {base.__name__.lower()}s are: {', '.join(others) or 'none'}."
            raise BenchError(f"{source} has no class {name!r}. {listed}")
        found = defined[name]
    else:
        if source.partition(".")[0] != "bench":
            reads.watch()
        with blamed(f"{implementation} cannot be loaded"):
            found = pkgutil.resolve_name(implementation)
    kind = checked_class(found, base, implementation)
    source_digest(kind)  # Taken now, while the files are those that were run.
    return kind


def checked_class(found: Any, base: type, name: str) -> Any:
    """`found`, if it is a subclass of `base` that lacks nothing."""
    if not _is_a(found, base):
        raise BenchError(f"{name} is not a subclass of bench.{base.__name__}.")
    if inspect.isabstract(found):
        raise BenchError(f"{name} lacks {', '.join(sorted(found.__abstractmethods__))}. Define each of them.")
    return found


def _is_a(found: object, base: type) -> bool:
    return isinstance(found, type) and issubclass(found, base)


def source_file(kind: type) -> str | None:
    """The file that defines a class, if there is one."""
    return getattr(sys.modules.get(kind.__module__), "__file__", None)


def code_digest(method: object, digest: Callable[[type], str] | None = None) -> str:
    """The `source_digest`, or another `digest`, of a method together with the user's parts in it."""
    digest = digest or source_digest
    kinds = [type(part) for part in parts_of(method).values()]
    parts = "".join(digest(kind) for kind in kinds if foreign_classes(kind))
    return files_digest([], digest(type(method)) + parts) if parts else digest(type(method))


def classes_in(method: object) -> list[type]:
    """The classes of a method and of its parts."""
    return [type(each) for each in (method, *parts_of(method).values())]


def foreign_classes(kind: type) -> list[type]:
    """The class and those of its bases that are neither this package's nor Python's."""
    ours = {"bench", *sys.stdlib_module_names} - {"__main__"}
    return [base for base in kind.__mro__ if base.__module__.partition(".")[0] not in ours]


@cache
def user_files(kind: type) -> tuple[str, ...]:
    """The files of a user's class and of its bases, then the user's modules that they import.

    A class without a file, as in a notebook, has `""`.
    """
    return tuple(user_imports(source_file(base) or "" for base in foreign_classes(kind)))


@cache
def source_digest(kind: type) -> str:
    """A digest of a plug-in's code as first seen: its files with the local files that they import.

    A class that no file determines, such as one in a notebook or a function, is unlike every other.
    """
    return _digest_on_disk(kind) or uuid.uuid4().hex


def current_digest(kind: type) -> str:
    """`source_digest`, unless the files have changed since: the class may then be of either version."""
    first, now = source_digest(kind), _digest_on_disk(kind)
    return first if now in ("", first) else files_digest([], first + now)


def _digest_on_disk(kind: type) -> str:
    files: list[Path] = []
    for base in foreign_classes(kind):
        file = source_file(base)
        if not file or not Path(file).is_file() or "<locals>" in base.__qualname__:
            return ""
        package = sys.modules.get(base.__module__.partition(".")[0])
        if getattr(package, "__file__", None) and (folders := getattr(package, "__path__", None)):
            files += sorted(Path(folders[0]).rglob("*.py"))
        else:
            files += [Path(file), *local_imports(Path(file))]
    return files_digest(files, kind.__qualname__)


@cache
def package_digest() -> str:
    """A digest of this package's own code, with the weights that were fitted for it."""
    return files_digest(sorted([*PACKAGE.rglob("*.py"), *PACKAGE.glob("vision/**/*.json")]))
