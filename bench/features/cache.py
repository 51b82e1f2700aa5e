"""The feature cache. An entry is a folder named by a digest of the recording's content and the extractor."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.core.recording import Recording
from bench.core.seeding import seeded_for_extraction
from bench.features.arrays import Stored, StoredArrays, chunks_of, is_intact, write_arrays
from bench.features.extractor import Key
from bench.features.inputs import Inputs, state_of
from bench.features.meter import Usage, metered
from bench.features.streams import anonymous
from bench.io.atomic import replacing
from bench.io.digests import digest_of
from bench.methods.memo import Memo, WithMemo
from bench.methods.method import Features, Method

_FORMAT = 1
MANIFEST = "entry.json"
STEM = 16
"""How many characters of an entry's name are known before it is extracted."""


@dataclass(frozen=True)
class Entry:
    """One recording's features, what extracting them cost, and the user's files that it read."""

    key: str
    extractor: str
    n_frames: int
    fps: float
    arrays: Mapping[str, Stored]
    usage: Usage
    inputs: Inputs = field(default_factory=dict)

    @property
    def n_bytes(self) -> int:
        return sum(stored.n_bytes for stored in self.arrays.values())


_ENTRY = TypeAdapter(Entry)


def inputs_behind(entries: Iterable[Entry]) -> dict[str, str]:
    """All the user's files that were read for these entries."""
    return {path: state for entry in entries for path, state in entry.inputs.items()}


def entry_name(key: Key, inputs: Inputs) -> str:
    """Entries that differ only in the files that were read begin alike, and are pinned together."""
    return key.digest[:STEM] + digest_of(_FORMAT, key.digest, inputs)[STEM:]


class _CachedArrays(StoredArrays, WithMemo):
    """An entry's arrays, with the memo that its `Cache` object keeps for it."""


@dataclass(frozen=True)
class Cache:
    """The entries below `root`. Any number of processes may share it."""

    root: Path
    _memos: dict[str, Memo] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __reduce__(self) -> tuple[type["Cache"], tuple[Path]]:
        return Cache, (self.root,)

    @classmethod
    def default(cls) -> "Cache":
        return cls(cache_root().absolute())

    def folder(self, key: str) -> Path:
        return self.root / "features" / key

    def size(self, key: str) -> int:
        """The bytes of an entry's files."""
        return sum(file.stat().st_size for file in self.folder(key).iterdir())

    def partial(self, key: str) -> Path:
        """Where the holder of the key's lock writes."""
        return self.root / "partial" / key

    def lock(self, key: str) -> FileLock:
        return FileLock(self.root / "locks" / key)

    def peek(self, key: str) -> Entry | None:
        """The entry's description, if it is there and sound. Its arrays are not checked."""
        with suppress(OSError, ValueError):
            check, text = (self.folder(key) / MANIFEST).read_text("utf-8").split("\n")
            if check == digest_of(key, text):
                return _ENTRY.validate_json(text)
        return None

    def find(self, key: Key, state: Callable[[str], str] = state_of) -> Entry | None:
        """The entry, if every byte of it is as it was written, and so are the files that were read for it."""
        paths = []
        with suppress(OSError, ValueError):
            paths = json.loads(self._input_list(key).read_text("utf-8"))
        name = entry_name(key, {path: state(path) for path in paths})
        entry, folder = self.peek(name), self.folder(name)
        with suppress(OSError):
            if entry and all(is_intact(folder, stored) for stored in entry.arrays.values()):
                with suppress(OSError):  # A cache that is read-only is still of use.
                    os.utime(folder)
                return entry
        return None

    def obtain(self, key: Key, method: Method, recording: Recording) -> Entry:
        """The entry, extracted now if it is missing or damaged and no other process is about to finish it."""
        if entry := self.find(key):
            return entry
        try:
            with self.lock(key.digest):
                return self.find(key) or self._extract(key, method, recording)
        except OSError as error:
            if error.filename and not Path(error.filename).is_relative_to(self.root):
                raise
            raise BenchError(
                f"the feature cache {self.root} cannot be written: {error.strerror or error}. "
                "Make room (bench cache prune), or point BENCH_CACHE elsewhere."
            ) from error

    def features(self, entry: Entry) -> Features:
        arrays = _CachedArrays(self.folder(entry.key), entry.arrays)
        arrays.memo = self._memos.setdefault(entry.key, {})
        return Features(arrays, entry.n_frames, entry.fps)

    def _input_list(self, key: Key) -> Path:
        """The paths that the last such extraction read. A wrong list only names an entry that is absent."""
        return self.root / "inputs" / key.place

    def _extract(self, key: Key, method: Method, recording: Recording) -> Entry:
        partial = self.partial(key.digest)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        try:
            with metered() as usage, seeded_for_extraction():
                chunks = chunks_of(method.extract(anonymous(recording)))
                arrays = write_arrays(partial, chunks if key.raw else chunks_of(method.for_cache(chunks)))
            extractor = str((method.extraction_key() or {}).get("extractor", type(method).__name__))
            inputs = key.inputs_now(method)
            name = entry_name(key, inputs)
            entry = Entry(name, extractor, int(recording.n_frames), recording.fps, arrays, usage, inputs)
            text, folder = _ENTRY.dump_json(entry).decode(), self.folder(name)
            (partial / MANIFEST).write_text(f"{digest_of(name, text)}\n{text}", "utf-8")
            if key.sources:
                with replacing(self._input_list(key)) as file:
                    file.write_text(json.dumps(list(inputs)), "utf-8")
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(exist_ok=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return entry
