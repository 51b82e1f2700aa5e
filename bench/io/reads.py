"""Which files users' code reads, as Python's audit hooks tell.

A read is booked to each source file on the call stack, for as long as the process lives. It therefore counts
wherever it happens, and also for later work that takes the content from a global or a memo.
"""

import os
import sys
import sysconfig
import tempfile
import threading
import traceback
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FrameType
from typing import Any

from bench.core.paths import PACKAGE

Stamp = tuple[tuple[int, ...], ...]
"""The change time, size and inode of a file, or of a folder and each file in it. Empty for nothing."""

_EVENTS = frozenset(
    ("open", "exec", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen", "subprocess.Popen")
)
_SYSTEM = tuple(
    f"{root}{os.sep}" for root in (PACKAGE, sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev")
)
_INSTALLED = frozenset(("site-packages", "dist-packages", "__pycache__"))
_HELPERS = ("bench.io.", "bench.vision.", "bench.core.")
"""Users call these with files of their own. What the rest of the package reads is its own affair."""

_reads: dict[str, dict[str, Stamp]] = defaultdict(dict)
_written: set[str] = set()
_logs: set[str] = set()
_run: dict[str, Stamp] = {}
_declared: dict[str, set[str]] = defaultdict(set)


@cache
def watch() -> None:
    """Begin to book reads. Python cannot remove the hook, so this waits until there is a user's code."""
    _installed_elsewhere()  # It reads files, which the hook must not hear.
    sys.addaudithook(_hear)


def is_watching() -> bool:
    """Whether any code of a user's has been loaded."""
    return watch.cache_info().currsize > 0


def is_users(path: str) -> bool:
    """Whether a path lies outside this package, Python, the installed libraries and the system's devices."""
    is_installed = not _INSTALLED.isdisjoint(path.split(os.sep)) or path.startswith(_installed_elsewhere())
    return not (is_installed or path.startswith(_SYSTEM))


@cache
def _installed_elsewhere() -> tuple[str, ...]:
    """The packages that pip has put into other folders on the import path, as clusters' modules do."""
    folders = [folder for folder in sys.path if _INSTALLED.isdisjoint(folder.split(os.sep))]
    records = (found for found in metadata.distributions(path=folders) if found.read_text("RECORD"))
    packages = {Path(str(found.locate_file(f.parts[0]))) for found in records for f in found.files or ()}
    return tuple(os.path.abspath(package) + os.sep for package in packages if package.name != "..")


def stamp(path: str) -> Stamp:
    with suppress(OSError, ValueError):
        files = [path, *_files_in(path)] if os.path.isdir(path) else [path]
        return tuple((stat.st_ctime_ns, stat.st_size, stat.st_ino) for stat in map(os.stat, files))
    return ()


def _files_in(folder: str) -> list[str]:
    """The files directly in a folder. Code that lists it may open any of them from C, which no hook sees."""
    with os.scandir(folder) as found:
        return sorted(entry.path for entry in found if entry.is_file())


def book(source: str, paths: Iterable[str]) -> None:
    """Count `paths` as read by the code in `source`, unless they are known already."""
    for path in paths:
        if path not in _reads[source]:
            _reads[source][path] = _run.get(path) or stamp(path)


def declare(sources: Iterable[str], paths: Iterable[Path]) -> None:
    """Leave out what these files' code reads at `paths`, and its search for them, as known already."""
    places = {os.path.abspath(path) for path in paths}
    above = {str(folder) for place in places for folder in Path(place).parents}
    for source in sources:
        _declared[source] |= places
        _reads[source] = {
            path: then
            for path, then in _reads[source].items()
            if path not in above and not _is_declared(source, path)
        }


def _is_declared(source: str, path: str) -> bool:
    return source in _declared and not _declared[source].isdisjoint((path, *map(str, Path(path).parents)))


def is_output(path: str) -> bool:
    """Whether a plug-in has written to this file, or into this folder."""
    path = os.path.abspath(path)
    return any(other == path or other.startswith(path + os.sep) for other in list(_written))


def reads_of(sources: Collection[str]) -> dict[str, Stamp]:
    """What the code in these files, and in those that it ran, has read, with its stamp at the time."""
    found: dict[str, Stamp] = {}
    readers = list(sources)
    for reader in readers:
        own = dict(_reads.get(reader, {}))
        readers += [path for path in own if path in _reads and path not in readers]
        found = own | found
    temporary = tempfile.gettempdir()  # What was read there and then removed was no input.
    return {
        path: then
        for path, then in found.items()
        if not (then and path.startswith(temporary)) or os.path.exists(path)
    }


def forget(sources: Iterable[str]) -> None:
    """Call this when the files' modules are dropped, and with them all that they held."""
    for source in sources:
        _reads.pop(source, None)
        _run.pop(source, None)


def forget_products(since_ns: int) -> None:
    """Forget the files that were made since a time and then read back, such as a fit's best weights."""
    for own in list(_reads.values()):
        for path, then in list(own.items()):
            if any(changed_ns >= since_ns for changed_ns, *_ in then):
                del own[path]


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS:
        return
    paths = [path for path in _paths(event, arguments) if is_users(path)]
    sources = set(_callers(sys._getframe(1), event == "exec")) if paths else ()
    flags = arguments[2] if event == "open" else 0
    for path in paths if sources else ():
        if flags & (os.O_WRONLY | os.O_CREAT):
            _note_written(path, is_log=bool(flags & os.O_APPEND))
        elif path not in _logs and not (event == "open" and os.path.isdir(path)):
            now = stamp(path)
            if event == "exec":
                _run[path] = now
            for source in sources:
                if not _is_declared(source, path):
                    _reads[source][path] = now


def _note_written(path: str, is_log: bool) -> None:
    """What code writes while this package calls it is its output. A script may be preparing an input."""
    modules = {str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe())}
    if any(module.startswith("bench.") for module in modules - {__name__}):
        _written.add(path)
        _logs.update([path] if is_log else [])
        for own in list(_reads.values()):
            own.pop(path, None)


def _paths(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    given = [arguments[0]]
    if event == "exec":
        given = [getattr(arguments[0], "co_filename", None)]
    elif event == "subprocess.Popen":
        given = list(arguments[1]) if isinstance(arguments[1], list | tuple) else []
    elif event in ("os.listdir", "os.scandir") and arguments[0] is None:
        given = [os.curdir]
    for item in given:
        if isinstance(item, str | bytes | os.PathLike):
            with suppress(OSError, ValueError):  # The working folder is gone, or this is no path.
                path = os.path.abspath(os.fsdecode(item))
                if event in ("open", "os.listdir", "os.scandir") or os.path.isfile(path):
                    yield path


def _callers(frame: FrameType | None, through_imports: bool) -> Iterator[str]:
    """The source files on whose behalf a frame runs. Code without a file, as in a notebook, is `""`."""
    on_own_thread = threading.current_thread() is not threading.main_thread()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        top = module.partition(".")[0]
        if top == "bench":
            if module == __name__ or not module.startswith(_HELPERS):
                return
            on_own_thread = False
        elif top in ("importlib", "_frozen_importlib", "_frozen_importlib_external", "linecache"):
            if not through_imports:
                return
        elif top == "__main__" or top not in sys.stdlib_module_names:
            yield frame.f_globals.get("__file__") or ""
        frame = frame.f_back
        if not frame and on_own_thread:  # A pool's thread works for whatever the main thread waits in.
            frame, on_own_thread = sys._current_frames().get(threading.main_thread().ident or 0), False
