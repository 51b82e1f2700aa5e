"""The leaderboard's list of methods and datasets."""

import os
import shutil
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError
from bench.core.paths import cache_root, data_root
from bench.core.segment import Task
from bench.datasets.card import card_names, read_card
from bench.datasets.dataset import Dataset
from bench.datasets.registry import open_dataset
from bench.evaluation.experiment import Target
from bench.evaluation.selection import runnable_protocol
from bench.evaluation.transfer import source_of, target_of
from bench.features.streams import choose_streams
from bench.io.atomic import replacing
from bench.io.digests import source_digest
from bench.io.files import read_toml
from bench.methods.loading.names import preset_names
from bench.methods.loading.registry import Preset, find_preset
from bench.methods.sec.sources import ReadsContacts

DEFAULT_PLAN = Path(__file__).with_name("plan.toml")


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class MethodPlan(_Strict):
    """A method with its settings. With `task` or `columns`, it runs only on those of that task or title."""

    name: str
    settings: dict[str, Any] = {}
    task: Task | None = None
    columns: list[str] | None = None

    @cached_property
    def preset(self) -> Preset:
        return find_preset(self.name).with_settings(self.settings)

    @property
    def label(self) -> str:
        return " ".join([self.preset.name, *(f"{key}={value}" for key, value in self.settings.items())])

    def is_for(self, title: str, task: Task) -> bool:
        """Whether the method is meant for the column of this title and task."""
        is_listed = self.columns is None or title in self.columns
        return is_listed and self.task in (None, task) and task in self.preset.build().tasks

    def leaves_tracker_open(self, target: Target) -> bool:
        """Whether SEC would start a tracker that the row does not name, and that depends on the install."""
        method = self.preset.build()
        if not (isinstance(method, ReadsContacts) and method.source == "auto"):
            return False
        return any("colour" in choose_streams(method, side.recordings) for side in target.sides)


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
        return [name for name in real if not os.access(data_root() / name, os.F_OK)]

    def opened(self) -> Target:
        if self.archive:
            folder = _unpacked(data_root() / self.archive)
            spec = f"{self.format}={folder}" if self.format else str(folder)
            dataset = replace(open_dataset(spec, self.options), name=self.dataset)
        else:
            dataset = _open(self.dataset, self.options)
        if not self.train:
            return Target(dataset, runnable_protocol(dataset, self.protocol))
        return target_of(source_of(_open(self.train, {}), self.train_protocol), dataset, self.protocol, None)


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
    titles = [column.title for column in plan.columns]
    if strays := [title for method in plan.methods for title in method.columns or () if title not in titles]:
        raise BenchError(f"{path}: there is no column {strays[0]!r}. Choose from: {'; '.join(titles)}.")
    others = [] if path else sorted(set(preset_names()) - {method.name for method in plan.methods})
    return Plan(methods=[*plan.methods, *(MethodPlan(name=name) for name in others)], columns=plan.columns)


def _open(name: str, options: dict[str, str]) -> Dataset:
    """A folder of the same name in the working directory does not count."""
    return open_dataset(name if name in card_names() else data_root() / name, options)


def _unpacked(archive: Path) -> Path:
    folder = cache_root() / "unpacked" / source_digest(archive)
    if not folder.is_dir():
        with replacing(folder) as temporary:
            shutil.unpack_archive(archive, temporary, "tar", filter="data")
    return folder
