"""A loader's settings: a dataclass like a method's, changed by `--set data.KEY=VALUE` or by a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from bench.core.errors import BenchError
from bench.core.settings import configured, values_of
from bench.datasets.problems import Problems

_Settings = TypeVar("_Settings")


def updated(settings: _Settings, values: Mapping[str, object], file: Path | None = None) -> _Settings:
    """The settings with `values` on top. One error names all that are wrong, with their `file` or `--set`."""
    problems = Problems()
    for key, value in values.items():
        try:
            settings = configured(type(settings), {key: value}, settings)
        except BenchError as error:
            problems.add(f"{file or f'--set data.{key}={value}'}: {error}")
    problems.raise_any()
    return settings


def changes(settings: object) -> dict[str, str]:
    """The settings that differ from their defaults, as a user would type them."""
    defaults = values_of(type(settings)())
    changed = {key: value for key, value in values_of(settings).items() if value != defaults[key]}
    return {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in changed.items()}
