"""A dataset's card: `datasets/NAME.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.paths import shipped
from bench.io.files import read_toml


@dataclass(frozen=True)
class Published:
    """A figure from a paper, in percent. It is never mixed with measured ones."""

    method: str
    protocol: str
    metric: str
    value: float
    source: str


@dataclass(frozen=True)
class Download:
    """Files that `bench data fetch` gets: each path below `base_url`, with its SHA-256."""

    base_url: str
    sha256: Mapping[str, str]


@dataclass(frozen=True)
class Card:
    """What is known of a dataset without opening it.

    loader     `module:function`, called as `load(card, folder, options)`; a simulator's gets no folder
    verified   which parts of the loader have met real files
    obtain     how to get the data
    settings   for the loader
    """

    name: str
    title: str
    loader: str
    classes: tuple[str, ...] = ()
    source: str = ""
    licence: str = ""
    citation: str = ""
    simulated: bool = False
    verified: str = ""
    obtain: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    published: tuple[Published, ...] = ()
    download: Download | None = None

    def not_found(self, folder: Path) -> BenchError:
        """The error for a folder that does not hold the dataset, with the way to get it."""
        return BenchError(
            f"{self.name} was not found in {folder}. {self.obtain.strip()} "
            f"For a copy elsewhere, write {self.name}=DIR or set BENCH_DATA."
        )


def card_names() -> list[str]:
    """The datasets that can be opened by name."""
    return sorted(path.stem for path in shipped("datasets").glob("*.toml"))


def read_card(name: str) -> Card:
    """The card of one of `card_names`."""
    if name not in card_names():
        raise BenchError(f"There is no dataset called {name!r}. Choose from {', '.join(card_names())}.")
    fields = read_toml(shipped("datasets") / f"{name}.toml")
    fields["classes"] = tuple(fields.get("classes", ()))
    fields["published"] = tuple(Published(**row) for row in fields.get("published", ()))
    fields["download"] = Download(**fields["download"]) if "download" in fields else None
    return Card(name=name, **fields)
