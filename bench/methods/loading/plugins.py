"""Users' methods: those that packages offer, and the source that each is made of."""

import sys
import uuid
from functools import cache
from importlib import metadata
from pathlib import Path

from bench.core.paths import PACKAGE
from bench.io.modules import files_digest, local_imports

ENTRY_POINTS = "bench.methods"


def entry_points() -> dict[str, str]:
    """The methods that installed packages offer: `module:Class` by name."""
    return {point.name: point.value for point in metadata.entry_points(group=ENTRY_POINTS)}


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
    return first if now in ("", first) else files_digest([], first + now)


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
            files += [Path(file), *local_imports(Path(file))]
    return files_digest(files, kind.__qualname__)


@cache
def package_digest() -> str:
    """A digest of this package's own code."""
    return files_digest(sorted(PACKAGE.rglob("*.py")))
