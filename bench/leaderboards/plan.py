"""The leaderboard's list of methods and datasets. Reading it loads none of them."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from bench.core.errors import BenchError
from bench.core.paths import data_root
from bench.core.segment import Task
from bench.datasets.card import card_names, read_card
from bench.io.files import read_toml
from bench.methods.loading.names import preset_names
from bench.methods.loading.registry import Preset, find_preset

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


class Plan(_Strict):
    methods: list[MethodPlan]
    columns: list[ColumnPlan]

    def labels_matching(self, patterns: Sequence[str]) -> set[str]:
        """The methods that any of `patterns` names; without patterns, all. Each pattern must name one."""
        labels = [method.label for method in self.methods]
        found = {
            pattern: [label for label in labels if fnmatchcase(label, pattern)] for pattern in patterns or "*"
        }
        if unknown := [pattern for pattern, own in found.items() if not own]:
            raise BenchError(
                f"The leaderboard has no method {unknown[0]!r}. Choose from: {', '.join(labels)}."
            )
        return {label for own in found.values() for label in own}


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
