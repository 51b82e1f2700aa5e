"""From what the user typed to a dataset."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.paths import data_root
from bench.core.recording import StreamName
from bench.datasets.card import Card, card_names, read_card
from bench.datasets.consistency import consistent
from bench.datasets.dataset import Dataset, Opening
from bench.datasets.plugin import open_plugin
from bench.datasets.settings import updated
from bench.io.files import entries, is_folder

_SIMULATED = "simulated"


def locate(spec: str) -> tuple[Card, Path | None]:
    """The card and folder of `NAME`, `NAME=DIR` or an own-data folder. A simulated dataset has no folder."""
    name, has_folder, given = spec.partition("=")
    if name in card_names():
        card = read_card(name)
        if card.simulated and has_folder and given != _SIMULATED:
            raise BenchError(f"{name} is simulated and has no folder. Give its name alone.")
        if has_folder and not given:
            raise BenchError(f"{spec!r} names no folder. Write {name}=DIR.")
        return card, None if card.simulated else Path(given).expanduser() if given else data_root() / name
    for folder in (Path(spec).expanduser(), data_root() / spec) if spec else ():
        if folder.stem.lower() == "annotations" and folder.is_file():
            folder = folder.parent
        if is_folder(folder):
            own = folder.resolve().name
            return Card(own, title=own, loader="bench.datasets.own:load"), folder
    if spec.endswith(".py"):
        raise BenchError(f"Name the function that returns the dataset, as in {spec}:load.")
    raise BenchError(
        f"{spec!r} is neither a dataset's name ({', '.join(card_names())}) nor a folder with annotations."
    )


def open_dataset(spec: str | Path, options: Mapping[str, str] | None = None) -> Dataset:
    """Open a dataset. Its streams are read only when they are called.

    Parameters
    ----------
    spec : `NAME` (in `$BENCH_DATA/NAME`), `NAME=DIR`, a folder in the own-data format, or `FILE.py:FUNCTION`.
    options : The loader's settings, as typed after `--set data.`.

    Examples
    --------
    >>> len(open_dataset("tabletop", {"subjects": "2", "chains": "0"}).recordings)
    32
    """
    spec, options = str(spec.absolute()) if isinstance(spec, Path) else spec, options or {}
    dataset = _load(spec, {key: value for key, value in options.items() if key != "may_repeat"})
    dataset = replace(dataset, tracks_checked=True, opening=Opening(_anchored(spec), dict(options)))
    if "may_repeat" not in options:
        return dataset
    stated = updated(_ForAnyLoader(), {"may_repeat": options["may_repeat"]})
    return replace(dataset, may_repeat=stated.may_repeat)


@dataclass(frozen=True)
class _ForAnyLoader:
    may_repeat: tuple[StreamName, ...] = ()


def _refuse_namesake(name: str, folder: Path | None) -> None:
    """Refuse the bare name of a built-in dataset if a folder in the working directory may be meant."""
    local, found = Path(name), folder is None or is_folder(folder)
    if not is_folder(local) or (folder and found and folder.samefile(local)):
        return
    if not found or entries(local, {".csv"}):
        raise BenchError(
            f"{name} is both a built-in dataset and a folder here. Write ./{name} to read the folder as your "
            f"own data, or {name}={(folder if found else local) or _SIMULATED} for the built-in dataset."
        )


def loader_in(spec: str) -> tuple[Path, str] | None:
    """The user's file and its function, if `spec` names such a loader."""
    file, _, function = spec.rpartition(":")
    return (Path(file).expanduser().resolve(), function) if file.endswith(".py") else None


def _anchored(spec: str) -> str:
    if loader := loader_in(spec):
        return ":".join(map(str, loader))
    card, folder = locate(spec)
    place = str(folder.absolute()) if folder else _SIMULATED
    return f"{card.name}={place}" if spec.partition("=")[0] in card_names() else place


def _load(spec: str, options: Mapping[str, str]) -> Dataset:
    if loader := loader_in(spec):
        return open_plugin(*loader, options)
    card, folder = locate(spec)
    if spec in card_names():
        _refuse_namesake(spec, folder)
    if folder is not None and not is_folder(folder):
        raise card.not_found(folder)
    load = pkgutil.resolve_name(card.loader)
    return consistent(load(card, folder.absolute(), options) if folder else load(card, options), card.name)
