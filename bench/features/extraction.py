"""Filling the cache: for one recording here, or for many on the workers."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache as memoised
from functools import partial

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.threads import using_threads
from bench.features.cache import Cache, Entry
from bench.features.cache_space import limit_bytes, pinned, prune, size_text
from bench.features.extractor import Extractor, Key
from bench.features.inputs import state_of
from bench.features.progress import showing
from bench.features.streams import choose_streams, narrowed, prepare, pretrained_digests
from bench.features.workers import Failure, Workers, failed, one_thread
from bench.methods.loading import plugins
from bench.methods.loading.registry import Preset
from bench.methods.method import Features, Method

_log = logging.getLogger(__name__)
_PRUNE_FROM_BYTES = 1 << 20
_ANNOUNCE_FROM_BYTES = 10**9


@dataclass(frozen=True)
class Extracted:
    """Each recording's entry in `cache`, the streams they were made from, and how many had to be made."""

    cache: Cache
    entries: Mapping[str, Entry]
    streams: tuple[StreamName, ...]
    n_new: int


@dataclass(frozen=True)
class MethodFactory:
    """Makes a task's method, and refuses if a plug-in's code is no longer what the run began with."""

    preset: Preset
    source: str

    @classmethod
    def of(cls, preset: Preset) -> "MethodFactory":
        return cls(preset, "" if preset.given else plugins.code_digest(preset.build()))

    def __call__(self) -> Method:
        method = self.preset.build()
        if self.source and plugins.code_digest(method) != self.source:
            raise BenchError(
                f"{self.preset.implementation} has changed since the run began, or differs on a worker."
            )
        return method


def features_of(method: Method, recording: Recording, *, jobs: int | None = None) -> Features:
    """What a method's `extract` gives for one recording, from the cache or else extracted now.

    Parameters
    ----------
    method : Method
        It need not be fitted.
    recording : Recording
        The method reads only the streams that it chooses.
    jobs : int, optional
        The most cores to use. By default, all.

    Returns
    -------
    Features
        Read-only arrays by name. Large ones are memory maps.

    Examples
    --------
    >>> import numpy as np, bench
    >>> recording = bench.Recording("take", 3, features=bench.Stream(lambda: np.ones((3, 2))))
    >>> bench.features_of(bench.make_method("features-svm"), recording).arrays["values"].shape
    (3, 2)
    """
    with held_features(method, recording, Workers(jobs), raw=True) as features:
        return Features(dict(features.arrays), features.n_frames, features.fps)


@contextmanager
def held_features(
    method: Method, recording: Recording, workers: Workers, raw: bool = False
) -> Iterator[Features]:
    """One recording's features, which are kept in the cache during the block and read when asked for."""
    cache = Cache.default()
    recording = narrowed(recording, prepare(method, [recording]), method.takes_prompts)
    key = Extractor(method).key(recording, raw)
    with pinned(cache, [key.digest]):
        is_new = (entry := cache.find(key)) is None
        if entry is None:
            with showing("extracting", recording.n_frames), using_threads(workers.n_cores):
                entry = cache.obtain(key, method, recording)
        yield cache.features(entry)
    if is_new and entry.n_bytes >= _PRUNE_FROM_BYTES:
        prune(cache, limit_bytes())


@contextmanager
def extracted(
    factory: MethodFactory,
    recordings: Sequence[Recording],
    workers: Workers,
    streams: tuple[StreamName, ...] | None = None,
) -> Iterator[Extracted]:
    """Extract what the cache lacks, and keep all the recordings' entries there during the block."""
    method, cache = factory(), Cache.default()
    streams = choose_streams(method, recordings) if streams is None else streams
    extractor, state = Extractor(method), memoised(state_of)
    seen = {recording.id: narrowed(recording, streams, method.takes_prompts) for recording in recordings}
    keys = {name: extractor.key(recording) for name, recording in seen.items()}
    with pinned(cache, [key.digest for key in keys.values()]):
        entries = {name: entry for name, key in keys.items() if (entry := cache.find(key, state))}
        missing = sorted((r for name, r in seen.items() if name not in entries), key=lambda r: -r.n_frames)
        if missing:
            room = _Room(cache, sum({entry.key: entry.n_bytes for entry in entries.values()}.values()))
            with one_thread(), using_threads(workers.n_cores):
                room.expect(method.estimate_total_bytes(missing), len(missing))
            n_threads = 1 if workers.scheduler else workers.n_cores // len(missing)
            tasks = {r.id: partial(_obtain, cache, keys[r.id], factory, r, n_threads) for r in missing}
            failures = {}
            for name, outcome in workers.run(tasks, "extracting", {r.id: r.n_frames for r in missing}):
                if isinstance(outcome, Failure):
                    failures[name] = outcome
                else:
                    entries[name] = outcome
                    room.add(outcome)
            if failures:
                raise failed("recordings", failures, len(recordings))
        yield Extracted(cache, {name: entries[name] for name in keys}, streams, len(missing))


def _obtain(cache: Cache, key: Key, factory: MethodFactory, recording: Recording, n_threads: int) -> Entry:
    method = factory()
    if tuple(pretrained_digests(method, recording.streams).values()) != key.weights:
        raise BenchError(
            "the pretrained models have changed since the run began, or differ on a worker. "
            "Give every worker the extra 'learned' and the same weights."
        )
    with using_threads(n_threads):
        return cache.obtain(key, method, recording)


class _Room:
    """Holds the cache to its limit while a run, whose own entries cannot be pruned, adds to it."""

    def __init__(self, cache: Cache, own_bytes: int) -> None:
        self.cache, self.own_bytes, self.limit, self.total_bytes = cache, own_bytes, limit_bytes(), 0

    def expect(self, n_bytes: int, n_recordings: int) -> None:
        self._check(self.own_bytes + n_bytes, "about")
        self.total_bytes = prune(self.cache, self.limit - n_bytes)
        if n_bytes >= _ANNOUNCE_FROM_BYTES:
            free = shutil.disk_usage(next(p for p in self.cache.folder("").parents if p.exists())).free
            _log.warning(
                "The features of %d recordings will take about %s in %s, where %s is free.",
                *(n_recordings, size_text(n_bytes), self.cache.root, size_text(free)),
            )

    def add(self, entry: Entry) -> None:
        if not self.cache.folder(entry.key).is_dir():
            raise BenchError(
                f"What the workers wrote to {self.cache.root} is not there. "
                "Put BENCH_CACHE on a disk that all share."
            )
        self.own_bytes += entry.n_bytes
        self.total_bytes += self.cache.size(entry.key)
        if self.total_bytes > self.limit:
            self.total_bytes = prune(self.cache, self.limit)
            self._check(self.own_bytes, "over")

    def _check(self, n_bytes: int, roughly: str) -> None:
        if n_bytes > self.limit:
            raise BenchError(
                f"These features take {roughly} {size_text(n_bytes)}, "
                f"and the cache {self.cache.root} is limited to "
                f"{size_text(self.limit)}. Raise the limit, "
                f"as in BENCH_CACHE_LIMIT={size_text(2 * n_bytes)}, "
                "or extract fewer features."
            )
