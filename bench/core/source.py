"""This package's source files: what they import, and a digest of them."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from bench.core.paths import PACKAGE

# Parsing would take fifty times as long. What this finds in a docstring only adds a file.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_DATA_FILE = re.compile(r'Path\(__file__\)\.with_name\("([\w.]+)"\)')


def imported_names(text: str) -> set[str]:
    """The dotted names that formatted source imports, also inside functions. Some are not modules."""
    names: set[str] = set()
    for module, bracketed, plain in _IMPORT.findall(text):
        items = [item.split()[0] for item in re.sub("#.*", "", bracketed or plain).split(",") if item.strip()]
        names |= {module, *(f"{module}.{item}" for item in items)} if module else set(items)
    return names


def import_closure(modules: Iterable[str]) -> tuple[list[Path], set[str]]:
    """This package's files among `modules` and all that they import, and the other packages imported.

    The files include data that lies beside a module and is named by it, such as fitted weights.
    """
    names, files = set(modules), set()
    waiting = list(names)
    while waiting:
        if (file := _file_of(waiting.pop())) and file not in files:
            files |= {file, *_data_files(file)}
            new = _imports(file) - names
            names |= new
            waiting += new
    return sorted(files), {name.partition(".")[0] for name in names} - {"bench", ""}


@cache
def _data_files(module_file: Path) -> list[Path]:
    """The files beside a module that it finds by their names."""
    return [module_file.with_name(name) for name in _DATA_FILE.findall(module_file.read_text("utf-8"))]


def code_checksum(files: Iterable[Path]) -> str:
    """A digest of the files as they are now. They are read again only if one has been written to."""
    stats = {file: file.stat() for file in files}
    return _checksum(
        tuple((file, stat.st_ctime_ns, stat.st_mtime_ns, stat.st_size) for file, stat in stats.items())
    )


@lru_cache(maxsize=64)
def _checksum(stamped: tuple[tuple[Path, int, int, int], ...]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file, *_ in stamped)).hexdigest()


@cache
def _file_of(module: str) -> Path | None:
    top, *rest = module.split(".")
    if top != "bench":
        return None
    place = PACKAGE.joinpath(*rest)
    return next((file for file in (place / "__init__.py", Path(f"{place}.py")) if file.is_file()), None)


@cache
def _imports(file: Path) -> set[str]:
    return imported_names(file.read_text("utf-8"))
