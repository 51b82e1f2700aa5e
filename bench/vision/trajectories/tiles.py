"""Walking an image in bands of `BAND` rows, and each band from left to right in tiles one vector wide.

A filter down the image needs the last rows of the tile above. A history keeps them, for each column of tiles.
Its columns lie from right to left, only the kept rows apart, and all slide on with the band. So a tile's new
rows replace those that its left neighbour has just finished with, in the nearest cache, and nothing is moved.
"""

from collections.abc import Iterable

from bench.core.jit import aligned
from bench.vision.trajectories.lanes import LANES, REGISTER, Array, Operand, Value
from bench.vision.trajectories.planes import Floats, inlined_kernel

BAND = 8


def new_history(rows: int, kept: int, channels: int, width: int) -> Floats:
    """(slots, channels, REGISTER), for bands that cover `rows`, and of which `kept` rows are needed again."""
    return aligned((-(-width // REGISTER) * kept + rows + BAND, channels, REGISTER))


@inlined_kernel
def oldest_slot(top: int, tile: int, kept: int, width: int) -> int:
    """Where the `kept` rows above a tile start in a history. The tile's own follow them."""
    return top + ((width - 1) // REGISTER - tile) * kept


def look_right(image: Array, y: Value, x: Value, channels: Iterable[Operand]) -> None:
    """Ask for a row of a coming tile. Tiles use too many rows at once for the processor to foresee."""
    for channel in channels:
        image.prefetch(y, channel, x + 2 * LANES)


def look_below(image: Array, top: Value, step: Value, channels: int) -> None:
    """Ask for the coming band at `top` piece by piece, since distant memory is quickest when read in order.

    `step` counts the rows of all tiles in a band. Each takes `channels` vectors, and an eighth for margins.
    """
    piece = channels * REGISTER * 9 // 8
    for start in range(0, piece, LANES):
        image.prefetch(top, 0, step * piece + start)
