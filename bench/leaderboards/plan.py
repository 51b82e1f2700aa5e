"""The leaderboard's list of runs, and its columns as they are on this machine."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError
from bench.core.paths import cache_root, data_root
from bench.core.recording import STREAM_NAMES, Recording
from bench.core.segment import Task
from bench.datasets.card import card_names, read_card
from bench.datasets.dataset import Dataset
from bench.datasets.registry import open_dataset
from bench.evaluation.grid import run_all
from bench.evaluation.runner import Experiment
from bench.evaluation.selection import recordings_in, runnable_protocol
from bench.evaluation.transfer import Source, target_of, transfer_all
from bench.features.keys import data_hash, method_digest, source_digest
from bench.features.streams import choose_streams
from bench.features.workers import Workers
from bench.io.atomic import replacing
from bench.io.files import read_toml
from bench.methods.loading.registry import Preset, find_preset, preset_names
from bench.protocols.protocol import Protocol, protocol_hash
from bench.records.provenance import provenance
from bench.records.run import Run

DEFAULT_PLAN = Path(__file__).with_name("plan.toml")


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MethodPlan(_Strict):
    """A method with its settings. With `task`, it runs only on the columns of that task."""

    name: str
    settings: dict[str, Any] = {}
    task: Task | None = None

    @cached_property
    def preset(self) -> Preset:
        return find_preset(self.name).with_settings(self.settings)

    @property
    def label(self) -> str:
        return " ".join([self.preset.name, *(f"{key}={value}" for key, value in self.settings.items())])


class ColumnPlan(_Strict):
    """`archive` is a file below the data folder, which holds the dataset in the `format` of a card."""

    dataset: str
    protocol: str
    options: dict[str, str] = {}
    train: str | None = None
    train_protocol: str | None = None
    archive: str | None = None
    format: str | None = None

    @property
    def title(self) -> str:
        return f"{self.train + ' to ' if self.train else ''}{self.dataset}, {self.protocol}"

    def absent(self) -> list[str]:
        """What the column needs below the data folder and does not find there."""
        needed = filter(None, (self.archive or self.dataset, self.train))
        real = [name for name in needed if name not in card_names() or not read_card(name).simulated]
        return [name for name in real if not (data_root() / name).exists()]

    def opened(self) -> "Venue":
        if self.archive:
            folder = _unpacked(data_root() / self.archive)
            spec = f"{self.format}={folder}" if self.format else str(folder)
            dataset = replace(open_dataset(spec, self.options), name=self.dataset)
        else:
            dataset = _open(self.dataset, self.options)
        if not self.train:
            return Venue(self, dataset, runnable_protocol(dataset, self.protocol))
        source = Source.of(_open(self.train, {}), self.train_protocol)
        target = target_of(source, dataset, self.protocol, None)
        return Venue(self, dataset, target.protocol, source)


class Plan(_Strict):
    methods: list[MethodPlan]
    columns: list[ColumnPlan]


def read_plan(path: Path | None = None) -> Plan:
    """A plan file. The package's own takes in every preset, named there or not."""
    try:
        plan = Plan.model_validate(read_toml(path or DEFAULT_PLAN))
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        raise BenchError(f"{path}, {place}: {first['msg']}. Follow {DEFAULT_PLAN}.") from error
    others = [] if path else sorted(set(preset_names()) - {method.name for method in plan.methods})
    return Plan(methods=[*plan.methods, *(MethodPlan(name=name) for name in others)], columns=plan.columns)


@dataclass(frozen=True)
class Venue:
    """A column with its data opened. For a transfer, `protocol` is the one in the source's labels."""

    plan: ColumnPlan
    dataset: Dataset
    protocol: Protocol
    source: Source | None = None

    def serves(self, preset: Preset) -> bool:
        """Whether the streams of the training and of the test data are enough for the method."""
        method = preset.build()
        try:
            for recordings in self._sides.values():
                choose_streams(method, recordings)
        except BenchError:
            return False
        return True

    @property
    def holdings(self) -> str:
        """The streams that all the recordings of each side have, in words."""
        shared = {
            name: [stream for stream in STREAM_NAMES if all(stream in r.streams for r in recordings)]
            for name, recordings in self._sides.items()
        }
        return "; ".join(f"{name} has only {', '.join(own) or 'labels'}" for name, own in shared.items())

    @cached_property
    def _sides(self) -> dict[str, list[Recording]]:
        sides = [(self.source.dataset, self.source.names)] if self.source else []
        sides.append((self.dataset, tuple(recordings_in(self.protocol))))
        return {dataset.name: [dataset.recordings[name] for name in names] for dataset, names in sides}

    def finished(self, preset: Preset, runs: list[Run]) -> Run | None:
        """The newest of `runs` that this code, with these libraries, would only repeat."""
        now = provenance()
        wanted = (
            preset.name,
            method_digest(preset.build())[:12],
            0,
            now.code_hash,
            now.versions,
            *self._hashes,
        )
        return next((run for run in reversed(runs) if _identity(run) == wanted), None)

    def run(self, method: MethodPlan, results: Path, workers: Workers, figures: bool) -> Iterator[Run]:
        if not self.source:
            return run_all(
                [Experiment(method.preset, self.dataset, self.protocol)], results, workers, figures
            )
        return transfer_all(
            [method.name],
            self.source.dataset,
            [self.dataset],
            train_protocol=self.plan.train_protocol,
            protocols=[self.plan.protocol],
            maps=[],
            sweep={key: [value] for key, value in method.settings.items()},
            seeds=[0],
            results=results,
            workers=workers,
            figures=figures,
        )

    @cached_property
    def _hashes(self) -> tuple[object, ...]:
        source = self.source and (
            data_hash(self.source.dataset, self.source.names),
            self.source.protocol.name,
        )
        return data_hash(self.dataset, recordings_in(self.protocol)), protocol_hash(self.protocol), source


def _identity(run: Run) -> tuple[object, ...]:
    source = run.transfer and (run.transfer.source.hash, run.transfer.source_protocol)
    code = run.provenance.code_hash, run.provenance.versions
    return run.method.name, run.method.source, run.seed, *code, run.dataset.hash, run.protocol.hash, source


def _open(name: str, options: dict[str, str]) -> Dataset:
    """A folder of the same name in the working directory does not count."""
    return open_dataset(name if name in card_names() else data_root() / name, options)


def _unpacked(archive: Path) -> Path:
    folder = cache_root() / "unpacked" / source_digest(archive)
    if not folder.is_dir():
        with replacing(folder) as temporary:
            shutil.unpack_archive(archive, temporary, "tar", filter="data")
    return folder
