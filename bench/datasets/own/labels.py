"""Labels that mean something to `bench` itself: the background, and `Unknown`."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.segment import IDLE, UNKNOWN
from bench.datasets.own.settings import OwnSettings
from bench.io.annotations.checks import undeclared_background
from bench.io.annotations.spelling import plain_spelling


def with_background(settings: OwnSettings, labels: Collection[str], table: Path) -> OwnSettings:
    """The settings for untrimmed recordings, where a background that is scored as an action is refused."""
    idle = [label for label in labels if plain_spelling(label) == plain_spelling(IDLE)]
    if idle and idle != [IDLE] and not settings.background:
        settings = replace(settings, background=idle[0])
    if label := undeclared_background(labels, settings.background):
        raise BenchError(
            f'{table}: the label {label!r} looks like time without an action. Set background = "{label}" in '
            f'dataset.toml if it is, and background = "{IDLE}" if it is an action like any other.'
        )
    return settings


def unknown_relabelled(settings: OwnSettings, labels: Collection[str], table: Path) -> dict[str, str]:
    """The `relabel` that keeps a user's class apart from the reserved `Unknown`, or that makes it that."""
    alike = [label for label in labels if plain_spelling(label) == plain_spelling(UNKNOWN)]
    if settings.unknown == "untrained":
        return {label: UNKNOWN for label in alike if label != UNKNOWN}
    if UNKNOWN in alike and settings.unknown is None and settings.background != UNKNOWN:
        raise BenchError(
            f"{table}: the label {UNKNOWN!r} is reserved for actions of no trained class. Set unknown = "
            '"class" in dataset.toml if it is a class like any other, and "untrained" to leave it '
            "out of training."
        )
    return {UNKNOWN: f"{UNKNOWN} (class)"} if UNKNOWN in (*alike, settings.background) else {}
