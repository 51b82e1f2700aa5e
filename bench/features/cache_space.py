"""Keeping the feature cache within its limit. The entries used longest ago go first."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from bench.core.errors import BenchError
from bench.features.cache import MANIFEST, STEM, Cache

_DEFAULT_LIMIT = "100GB"
_KEY = re.compile("[0-9a-f]{32}")
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


@dataclass(frozen=True)
class Held:
    """An entry on disk, and when it was last used, in seconds since 1970."""

    key: str
    n_bytes: int
    used_at: float


def parse_size(text: str, origin: str) -> int:
    """Bytes from the likes of `500MB` and `1.5 TB`."""
    match = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)(b?)", text.strip().lower())
    if not match or (float(match[1]) and not match[2] + match[3]):
        raise BenchError(f"{origin} is {text!r}. Give a size with its unit, such as 500MB or 20GB.")
    return int(float(match[1]) * _UNITS[match[2]])


def size_text(n_bytes: float) -> str:
    return str(tqdm.format_sizeof(n_bytes, "B")) if n_bytes >= 1000 else f"{n_bytes:.0f}B"


def limit_bytes() -> int:
    """The most that the cache may hold."""
    return parse_size(os.environ.get("BENCH_CACHE_LIMIT") or _DEFAULT_LIMIT, "BENCH_CACHE_LIMIT")


def holdings(cache: Cache) -> list[Held]:
    """The entries, the one used longest ago first."""
    found = []
    for folder in filter(_is_entry, _keyed(cache.root / "features")):
        with suppress(OSError):  # Another process has just removed it.
            n_bytes = cache.size(folder.name)
            found.append(Held(folder.name, n_bytes, folder.stat().st_mtime))
    return sorted(found, key=lambda held: held.used_at)


@contextmanager
def pinned(cache: Cache, keys: Iterable[str]) -> Iterator[None]:
    """Keep every process from pruning these entries during the block. A killed process's pin lapses."""
    name = uuid.uuid4().hex
    pin, lock = cache.root / "pins" / name, cache.lock(name)
    with suppress(OSError):  # Extraction reports a cache that cannot be written, if it has to write.
        lock.acquire()
        pin.parent.mkdir(exist_ok=True)
        pin.write_text("\n".join(keys))
    try:
        yield
    finally:
        with suppress(OSError):
            pin.unlink()
        _discard(lock)


def prune(cache: Cache, keep_bytes: int, unused_since: float = 0.0, extractor: str | None = None) -> int:
    """Remove entries down to `keep_bytes`, and all not used since a time; with `extractor`, only of that one.

    What killed processes left goes too. Returns the bytes that remain.
    """
    for folder in _keyed(cache.root / "partial"):
        if _is_abandoned(cache, folder):
            _remove(cache, folder)
    entries = holdings(cache)
    if extractor is not None:
        entries = [
            held for held in entries if (entry := cache.peek(held.key)) and entry.extractor == extractor
        ]
    total = sum(held.n_bytes for held in entries)
    in_use = _pinned_stems(cache)
    for held in entries:
        unwanted = total > keep_bytes or held.used_at < unused_since
        if unwanted and held.key[:STEM] not in in_use and _remove(cache, cache.folder(held.key)):
            total -= held.n_bytes
    return total


def cache_contents() -> dict[str, list[Held]]:
    """The entries of the user's cache, by extractor."""
    cache = Cache.default()
    contents: dict[str, list[Held]] = {}
    for held in holdings(cache):
        entry = cache.peek(held.key)
        contents.setdefault(entry.extractor if entry else "(damaged)", []).append(held)
    return contents


def prune_cache(
    keep_bytes: int | None = None, unused_days: float | None = None, extractor: str | None = None
) -> int:
    """Prune the user's cache, by default to its limit. Returns the bytes freed."""
    before = cache_contents()
    if extractor is not None and extractor not in before:
        raise BenchError(
            f"The cache holds nothing of {extractor!r}. It holds: {', '.join(before) or 'nothing'}."
        )
    since = 0.0 if unused_days is None else time.time() - unused_days * 86400
    prune(Cache.default(), limit_bytes() if keep_bytes is None else keep_bytes, since, extractor)
    left = {held.key for held in holdings(Cache.default())}
    return sum(held.n_bytes for entries in before.values() for held in entries if held.key not in left)


def _keyed(folder: Path) -> list[Path]:
    """What is named as the cache names things. A user's files may be too, so look inside before removing."""
    return [path for path in folder.glob("*") if _KEY.fullmatch(path.name)]


def _holds_only_arrays(folder: Path) -> bool:
    return all(file.name == MANIFEST or re.fullmatch(r"\d+\.npy", file.name) for file in folder.iterdir())


def _is_entry(folder: Path) -> bool:
    """Whether the cache wrote this folder, which may since have been damaged."""
    with suppress(OSError), (folder / MANIFEST).open(errors="replace") as file:
        return bool(_KEY.fullmatch(file.readline(64).strip())) and _holds_only_arrays(folder)
    return False


def _is_abandoned(cache: Cache, partial: Path) -> bool:
    """Whether an extraction began this folder. One that is killed leaves its lock's file."""
    with suppress(OSError):
        return Path(cache.lock(partial.name).lock_file).exists() and _holds_only_arrays(partial)
    return False


def _pinned_stems(cache: Cache) -> set[str]:
    stems: set[str] = set()
    for pin in _keyed(cache.root / "pins"):
        with suppress(OSError, ValueError):
            keys = pin.read_text().split()
            if Path(cache.lock(pin.name).lock_file).exists() and not _remove(cache, pin):
                stems.update(key[:STEM] for key in keys)
    return stems


def _remove(cache: Cache, path: Path) -> bool:
    """Remove a file or folder, unless a living process holds the lock of its name."""
    lock = cache.lock(path.name)
    try:
        lock.acquire(timeout=0)
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    except (Timeout, OSError):
        return False
    finally:
        _discard(lock)
    return True


def _discard(lock: FileLock) -> None:
    if lock.is_locked:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
