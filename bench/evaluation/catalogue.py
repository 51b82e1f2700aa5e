"""What can be run."""

from dataclasses import dataclass

from bench.datasets.card import card_names
from bench.datasets.locating import locate
from bench.io.files import is_folder
from bench.methods.loading.names import entry_points, preset_names
from bench.methods.loading.registry import find_preset


@dataclass(frozen=True)
class Listed:
    """A dataset. It is `present` if it is simulated or its folder exists."""

    title: str
    simulated: bool
    present: bool


def list_methods() -> dict[str, str]:
    """The description of each preset, and the class of each installed plug-in."""
    installed = {
        name: f"Plug-in {target}" for name, target in entry_points().items() if name not in preset_names()
    }
    return {name: find_preset(name).description for name in preset_names()} | installed


def list_datasets() -> dict[str, Listed]:
    located = {name: locate(name) for name in card_names()}
    return {
        name: Listed(card.title, card.simulated, folder is None or is_folder(folder))
        for name, (card, folder) in located.items()
    }
