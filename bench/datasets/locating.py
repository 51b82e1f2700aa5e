"""Where a named dataset is. This loads no library, so that a wrong name is refused at once."""

from pathlib import Path

from bench.core.errors import BenchError
from bench.core.paths import data_root
from bench.datasets.card import Card, card_names, read_card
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


def locate_present(spec: str) -> tuple[Card, Path | None]:
    """`locate`, for a dataset that is to be read: its folder must be there."""
    card, folder = locate(spec)
    if spec in card_names():
        _refuse_namesake(spec, folder)
    if folder is not None and not is_folder(folder):
        raise card.not_found(folder)
    return card, folder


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


def anchored(spec: str) -> str:
    """`spec` as it names the same dataset from any working directory."""
    if loader := loader_in(spec):
        return ":".join(map(str, loader))
    card, folder = locate(spec)
    place = str(folder.absolute()) if folder else _SIMULATED
    return f"{card.name}={place}" if spec.partition("=")[0] in card_names() else place
