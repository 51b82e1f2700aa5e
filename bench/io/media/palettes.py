"""Indexed label maps of which an image editor has saved some in RGB, or with the palette in another order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.media.images import read_colour, read_matrix, read_palette

_SAMPLED_FILES = 9


def usual_palette(files: Sequence[Path]) -> bytes:
    """The palette that most of the files have; empty if there is none."""
    sample = [read_palette(file) for file in files[:: len(files) // _SAMPLED_FILES + 1]]
    return next((palette for palette in sample if 2 * sample.count(palette) > len(sample)), b"")


def is_recoloured(file: Path, palette: bytes) -> bool:
    """Whether a file shows colours, and its numbers are no indices of `palette`."""
    if own := read_palette(file):
        return not (palette.startswith(own) or own.startswith(palette))
    return read_matrix(file).ndim == 3


def ids_by_colour(file: Path, palette: bytes) -> NDArray[np.int32]:
    """Each pixel's index in `palette`. A colour that is not in it is refused."""
    to_number = np.array([1 << 16, 1 << 8, 1])
    known, ids = np.unique(np.frombuffer(palette, np.uint8).reshape(-1, 3) @ to_number, return_index=True)
    colours = read_colour(file) @ to_number
    if (strange := ~np.isin(colours, known)).any():
        y, x = np.argwhere(strange)[0]
        raise BenchError(
            f"{file} has the colour #{colours[y, x]:06x} at x = {x}, y = {y}, which is not in the palette of "
            "the other masks. Paint with a pencil of hard edges, and only in the colours of that palette."
        )
    return np.asarray(ids[np.searchsorted(known, colours)], np.int32)
