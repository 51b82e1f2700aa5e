"""Groups drawn on their frames, as in the paper's Fig. 1. The frames are grey, to set them off."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bench.io.figures import save_figure
from bench.methods.method import Shown
from bench.methods.superpixel.extraction import pose_mask
from bench.vision.drawing import tinted

_TILE_WIDTH = 240
_DPI = 100
_RED, _BLUE = np.array([[255, 0, 0]], np.uint8), np.array([[0, 160, 255]], np.uint8)


class Sighting(NamedTuple):
    """A group: a row of a recording's features."""

    shown: Shown
    row: int

    @property
    def frame(self) -> int:
        return int(self.shown.features.arrays["pose_frame"][self.row])

    @property
    def place(self) -> str:
        return f"{self.shown.recording.id[-30:]}, frame {self.frame}"


class Tile(NamedTuple):
    """A group that is only there `for_comparison` is drawn in blue rather than red."""

    sighting: Sighting
    caption: str
    for_comparison: bool = False


Sheet = Sequence[tuple[str, Sequence[Tile]]]
"""Titled rows of tiles."""


def save_sheets(sheets: Mapping[Path, Sheet]) -> None:
    """Save each sheet that has tiles as a PNG. The videos, which may last hours, are read once for all."""
    tiles = {path: [tile for _, row in rows for tile in row] for path, rows in sheets.items()}
    pictures = dict(tile_pictures(chain.from_iterable(tiles.values())))
    for path, rows in sheets.items():
        if tiles[path]:
            _save_sheet(rows, {tile: pictures[tile] for tile in tiles[path]}, path)


def _save_sheet(rows: Sheet, pictures: Mapping[Tile, NDArray[np.uint8]], path: Path) -> None:
    across = max(len(tiles) for _, tiles in rows)
    cell_width, cell_height = _TILE_WIDTH + 6, max(len(picture) for picture in pictures.values()) + 34
    width, height = across * cell_width + 44, len(rows) * cell_height
    figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)

    def write(x: float, y: float, text: str, size: int, turn: int = 0) -> None:
        place = x / width, y / height
        figure.text(*place, text, size=size, rotation=turn, ha="center", va="center", parse_math=False)

    for down, (title, tiles) in enumerate(rows):
        bottom = height - (down + 1) * cell_height
        write(22, bottom + cell_height / 2 + 15, title, 10, 90)
        for place, tile in enumerate(tiles):
            left = 44 + place * cell_width
            figure.figimage(pictures[tile], left, bottom + 32)
            write(left + _TILE_WIDTH / 2, bottom + 17, f"{tile.caption}\n{tile.sighting.place}", 7)
    save_figure(figure, path)


def tile_pictures(tiles: Iterable[Tile]) -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
    """Each recording is read once, as far as the last frame that is wanted of it."""
    wanted: dict[Shown, dict[int, list[Tile]]] = {}
    for tile in tiles:
        wanted.setdefault(tile.sighting.shown, {}).setdefault(tile.sighting.frame, []).append(tile)
    for shown, by_frame in wanted.items():
        assert shown.recording.colour is not None
        for index, image in enumerate(islice(shown.recording.colour(), max(by_frame) + 1)):
            for tile in by_frame.get(index, ()):
                size = _TILE_WIDTH, min(max(_TILE_WIDTH * image.shape[0] // image.shape[1], 60), 320)
                small = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
                grey = np.asarray(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), np.uint8)
                region = pose_mask(shown.features.arrays, tile.sighting.row, *size).astype(np.int8) - 1
                yield tile, tinted(np.dstack(3 * [grey]), region, _BLUE if tile.for_comparison else _RED)
