"""Eq. 1, the similarity of two groups.

With each histogram scaled by its weight beforehand, the intersections are one sum of minima.
It is taken in 16-bit integers, of which a processor handles 16 or 32 at a time.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.groups.histograms import HISTOGRAM_BINS

Weights = tuple[float, ...]
"""Of a descriptor's histograms, which in the paper are colour, motion and texture. They sum to 1."""
Bins = Mapping[str, int]
"""The names and sizes of a descriptor's histograms."""

LANES = 64
_ROWS = 3
_ROWS_IN_CACHE = 96


def weighted(
    descriptors: NDArray[np.uint16], weights: Weights, bins: Bins = HISTOGRAM_BINS
) -> NDArray[np.uint16]:
    """Descriptors scaled so that Eq. 1 is the sum of their minima, over UNIT. Bins of weight 0 are cut."""
    scale = np.repeat(np.array(weights, np.float32), list(bins.values()))
    scaled = np.empty((len(descriptors), np.count_nonzero(scale)), np.uint16)
    np.multiply(descriptors.compress(scale > 0, axis=1), scale[scale > 0], out=scaled, casting="unsafe")
    return scaled


class Gallery:
    """`weighted` descriptors, laid out for being compared with many others."""

    def __init__(self, groups: NDArray[np.uint16]) -> None:
        self.size = len(groups)
        padded = np.pad(groups, ((0, -len(groups) % LANES), (0, 0)))
        self.tiles = np.ascontiguousarray(padded.reshape(-1, LANES, groups.shape[1]).transpose(0, 2, 1))

    def similarity(self, groups: NDArray[np.uint16]) -> NDArray[np.uint16]:
        """(len(groups), size): `group_similarity` without its padding."""
        return group_similarity(groups, self)[:, : self.size]


def group_similarity(groups: NDArray[np.uint16], gallery: Gallery) -> NDArray[np.uint16]:
    """Eq. 1 times UNIT, between `weighted` descriptors (n, bins) and those of `gallery`.

    The result is (n, gallery.size), followed by columns of zeros up to a multiple of LANES.
    """
    rows = np.zeros((len(groups) + -len(groups) % _ROWS, groups.shape[1]), np.uint16)
    rows[: len(groups)] = groups
    result = np.empty((len(rows), len(gallery.tiles) * LANES), np.uint16)
    _sums_of_minima(rows, gallery.tiles, result)
    return result[: len(groups)]


@kernel()
def _sums_of_minima(rows: NDArray[np.uint16], tiles: NDArray[np.uint16], result: NDArray[np.uint16]) -> None:
    for first in range(0, len(rows), _ROWS_IN_CACHE):
        for tile in range(len(tiles)):
            for row in range(first, min(first + _ROWS_IN_CACHE, len(rows)), _ROWS):
                _block(rows, row, tiles, tile, result)  # type: ignore[call-arg]


@intrinsic
def _block(_context: Any, rows: Any, row: Any, tiles: Any, tile: Any, result: Any) -> Any:
    """Fill `result` for _ROWS rows and one tile. numba's own loops would keep the sums in memory."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.IntType(16), LANES)
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)

        def number(value: int) -> Any:
            return context.get_constant(types.intp, value)

        def address(argument: int, *indices: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        places = [builder.add(values[1], number(offset)) for offset in range(_ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in places]
        shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
        with cgutils.for_range(builder, builder.extract_value(shape, 1)) as loop:
            start = address(2, values[3], loop.index, number(0))
            theirs = builder.load(builder.bitcast(start, vector.as_pointer()), align=2)
            for place, total in zip(places, sums, strict=True):
                one = builder.insert_element(
                    vector(None), builder.load(address(0, place, loop.index)), number(0)
                )
                ours = builder.shuffle_vector(one, one, everywhere)
                least = builder.select(builder.icmp_unsigned("<", ours, theirs), ours, theirs)
                builder.store(builder.add(builder.load(total), least), total)
        for place, total in zip(places, sums, strict=True):
            target = address(4, place, builder.mul(values[3], number(LANES)))
            builder.store(builder.load(total), builder.bitcast(target, vector.as_pointer()), align=2)

    return types.void(rows, types.intp, tiles, types.intp, result), build
