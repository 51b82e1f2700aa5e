"""The files that a user's code depends on besides its streams, and whether they are still the same."""

import glob
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FunctionType

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.features.reach import Reach
from bench.io import reads
from bench.io.digests import digest_of, source_digest
from bench.io.files import is_clutter, walk
from bench.methods.loading import plugins
from bench.methods.method import Method

Inputs = Mapping[str, str]
"""A digest for each file or listed folder, by its path, and for each environment variable, as `$NAME`."""

_FILE_NAME = re.compile(r"[^\n\0]{0,250}[^\s.]\.[A-Za-z]\w{0,11}")


def state_of(path: str) -> str:
    """A digest of a file, or of a folder's names and the files directly in it. It is `""` for nothing."""
    if path.startswith("$"):
        return digest_of(os.environ.get(path[1:]))
    with suppress(OSError, ValueError, BenchError):
        if os.path.isfile(path):
            return source_digest(Path(path))
        names = sorted(name for name in os.listdir(path) if not is_clutter(name) and name != "__pycache__")
        files = [os.path.join(path, name) for name in names]
        return digest_of(names, [state_of(file) for file in files if os.path.isfile(file)])
    return ""


def are_unchanged(inputs: Inputs) -> bool:
    return all(state_of(path) == state for path, state in inputs.items())


def inputs_of(sources: Collection[str]) -> dict[str, str]:
    """What the code in these files has read in this process.

    If a file has changed since, the process may hold either version, so its digest is that of neither.
    """
    inputs = {}
    for path, then in reads.reads_of(sources).items():
        now = reads.stamp(path)
        state = _state_at(path, now) if now else state_of(path)
        inputs[path] = state if now == then else digest_of(state, then)
    return inputs


@lru_cache(maxsize=1 << 16)
def _state_at(path: str, stamp: reads.Stamp) -> str:
    return state_of(path)


def fitting_inputs(method: Method, started_ns: int) -> dict[str, str]:
    """What a method and its parts have read, but for what they have made themselves since a time."""
    reads.forget_products(started_ns)
    return inputs_of([file for kind in plugins.classes_in(method) for file in plugins.user_files(kind)])


def named_inputs(method: Method, reach: Reach, sources: Collection[str]) -> set[str]:
    """The files and variables that a plug-in's extraction names, since no hook sees what is opened from C.

    A name is looked for in the working folder, beside the source, and in the folders that are named too.
    """
    members = [member for kind in plugins.foreign_classes(type(method)) for member in vars(kind).values()]
    scopes = [member.__globals__ for member in members if isinstance(member, FunctionType)]
    given = set(_strings(value for name, value in vars(method).items() if name in reach.attributes))
    constants = [scope.get(name) for scope in scopes for name in reach.names - {"__file__"}]
    texts = {*given, *_strings([*reach.texts, *constants])}
    asks_environment = not {"environ", "getenv"}.isdisjoint(reach.names | reach.attributes)
    variables = {text for text in texts if asks_environment and text.isidentifier() and text.isupper()}
    given |= set(_strings(map(os.environ.get, variables)))
    texts |= given

    homes = {"", *(os.path.dirname(source) for source in sources if reads.is_users(source))}
    folders = _folders(homes, texts)
    places = homes | folders | _folders(folders, texts)
    paths = set(filter(os.path.isfile, _joined(places, given)))
    for path in _joined(places, filter(_FILE_NAME.fullmatch, texts)):
        paths.update(glob.glob(path) if "*" in path else [path])
    for folder in _checkpoint_folders(folders, _folders(homes, given), homes, sources):
        paths.update([folder, *(str(path) for path in walk(Path(folder)) if path.is_dir())])
    return {path for path in paths if not reads.is_output(path)} | {f"${name}" for name in variables}


def _checkpoint_folders(
    named: Iterable[str], given: Collection[str], homes: Collection[str], sources: Collection[str]
) -> Iterator[str]:
    """The folders that count as a whole: a parameter gives them, or the plug-in has read from them.

    Any other word may be a folder's name by chance. One that holds the plug-in or the cache holds too much.
    """
    read = [
        Path(path).resolve() for path, then in reads.reads_of(sources).items() if then and path[-3:] != ".py"
    ]
    for folder in named:
        place = Path(folder).resolve()
        is_too_wide = any(Path(home).resolve().is_relative_to(place) for home in (*homes, str(cache_root())))
        if not is_too_wide and (folder in given or any(path.is_relative_to(place) for path in read)):
            yield folder


def _joined(folders: Collection[str], names: Iterable[str]) -> set[str]:
    return {os.path.join(folder, name) for name in names for folder in folders}


def _folders(homes: Collection[str], names: Iterable[str]) -> set[str]:
    return set(filter(os.path.isdir, _joined(homes, names)))


def _strings(values: Iterable[object]) -> Iterator[str]:
    """The texts and paths among the values, also inside lists and settings."""
    for value in values:
        if isinstance(value, str | Path) and str(value) and str(value).isprintable():
            yield os.path.expanduser(value)
        elif isinstance(value, list | tuple | dict):
            yield from _strings(value.values() if isinstance(value, dict) else value)
        elif hasattr(type(value), "__dataclass_fields__"):
            yield from _strings(getattr(value, "__dict__", {}).values())
