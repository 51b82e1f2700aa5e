"""From what the user typed to a dataset."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.paths import data_root
from bench.datasets.card import Card, card_names, read_card
from bench.datasets.dataset import Dataset


def locate(spec: str) -> tuple[Card, Path | None]:
    """The card and folder of `NAME`, `NAME=DIR` or an own-data folder. A simulated dataset has no folder.

    A card's name wins over a folder of that name in the working directory, which is `./NAME`.
    """
    name, has_folder, given = spec.partition("=")
    if name in card_names():
        card = read_card(name)
        if card.simulated and has_folder:
            raise BenchError(f"{name} is simulated and has no folder. Give its name alone.")
        if has_folder and not given:
            raise BenchError(f"{spec!r} names no folder. Write {name}=DIR.")
        return card, None if card.simulated else Path(given).expanduser() if given else data_root() / name
    for folder in (Path(spec).expanduser(), data_root() / spec) if spec else ():
        if folder.name.lower() == "annotations.csv" and folder.is_file():
            folder = folder.parent
        if folder.is_dir():
            own = folder.resolve().name
            return Card(own, title=own, loader="bench.datasets.own:load"), folder
    raise BenchError(
        f"{spec!r} is neither a dataset's name ({', '.join(card_names())}) nor a folder with annotations.csv."
    )


def open_dataset(spec: str | Path, options: Mapping[str, str] | None = None) -> Dataset:
    """Open `NAME` (in `$BENCH_DATA/NAME`), `NAME=DIR` or an own-data folder, with its loader's `options`."""
    card, folder = locate(str(spec.absolute()) if isinstance(spec, Path) else spec)
    if folder is not None and not folder.is_dir():
        raise missing(card, folder)
    dataset: Dataset = pkgutil.resolve_name(card.loader)(card, folder and folder.absolute(), options or {})
    return dataset


def missing(card: Card, folder: Path) -> BenchError:
    """The error for a folder that does not hold the dataset, with the way to get it."""
    return BenchError(
        f"{card.name} was not found in {folder}. {card.obtain.strip()} "
        f"For a copy elsewhere, write {card.name}=DIR or set BENCH_DATA."
    )
