"""The feature cache. An entry is a folder named by a digest of the recording's content and the extractor."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.core.recording import Recording
from bench.features.arrays import Stored, StoredArrays, chunks_of, is_intact, write_arrays
from bench.features.keys import digest_of, recording_digest
from bench.features.meter import Usage, metered
from bench.features.streams import anonymous
from bench.methods.method import Features, Method

_FORMAT = 1
_MANIFEST = "entry.json"


@dataclass(frozen=True)
class Entry:
    """One recording's features, and what extracting them cost."""

    key: str
    extractor: str
    n_frames: int
    fps: float
    arrays: Mapping[str, Stored]
    usage: Usage

    @property
    def n_bytes(self) -> int:
        return sum(stored.n_bytes for stored in self.arrays.values())


_ENTRY = TypeAdapter(Entry)


def entry_key(extractor: str, recording: Recording) -> str:
    """The key for an `extractor_digest` and a recording that is narrowed to the method's streams."""
    return digest_of(_FORMAT, extractor, recording_digest(recording))


@dataclass(frozen=True)
class Cache:
    """The entries below `root`. Any number of processes may share it."""

    root: Path

    @classmethod
    def default(cls) -> "Cache":
        return cls(cache_root().absolute())

    def folder(self, key: str) -> Path:
        return self.root / "features" / key

    def partial(self, key: str) -> Path:
        """Where the holder of the key's lock writes."""
        return self.root / "partial" / key

    def lock(self, key: str) -> FileLock:
        return FileLock(self.root / "locks" / key)

    def peek(self, key: str) -> Entry | None:
        """The entry's description, if it is there and sound. Its arrays are not checked."""
        with suppress(OSError, ValueError):
            check, text = (self.folder(key) / _MANIFEST).read_text("utf-8").split("\n")
            if check == digest_of(key, text):
                return _ENTRY.validate_json(text)
        return None

    def find(self, key: str) -> Entry | None:
        """The entry, if every byte of it is as it was written."""
        entry, folder = self.peek(key), self.folder(key)
        with suppress(OSError):
            if entry and all(is_intact(folder, stored) for stored in entry.arrays.values()):
                with suppress(OSError):  # A cache that is read-only is still of use.
                    os.utime(folder)
                return entry
        return None

    def obtain(self, key: str, method: Method, recording: Recording) -> Entry:
        """The entry, extracted now if it is missing or damaged and no other process is about to finish it."""
        if entry := self.find(key):
            return entry
        try:
            with self.lock(key):
                return self.find(key) or self._extract(key, method, recording)
        except OSError as error:
            if error.filename and not Path(error.filename).is_relative_to(self.root):
                raise
            raise BenchError(
                f"the feature cache {self.root} cannot be written: {error.strerror or error}. "
                "Make room (bench cache prune), or point BENCH_CACHE elsewhere."
            ) from error

    def features(self, entry: Entry) -> Features:
        return Features(StoredArrays(self.folder(entry.key), entry.arrays), entry.n_frames, entry.fps)

    def _extract(self, key: str, method: Method, recording: Recording) -> Entry:
        partial, folder = self.partial(key), self.folder(key)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        try:
            with metered() as usage:
                arrays = write_arrays(partial, chunks_of(method.extract(anonymous(recording))))
            name = str((method.extraction_key() or {}).get("extractor", type(method).__name__))
            entry = Entry(key, name, int(recording.n_frames), recording.fps, arrays, usage)
            text = _ENTRY.dump_json(entry).decode()
            (partial / _MANIFEST).write_text(f"{digest_of(key, text)}\n{text}", "utf-8")
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(exist_ok=True)
            partial.rename(folder)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return entry
