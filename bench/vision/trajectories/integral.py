"""One row of the integral histograms of HOG, HOF, MBHx and MBHy, which moves down a frame.

A pixel's 32 sums are ordered by direction and then by kind, so they fill two vectors: four directions
and their opposites. HOF's count of still pixels has a row of its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.core.jit import aligned
from bench.vision.trajectories.lanes import (
    LANES,
    VECTOR,
    Array,
    Value,
    lanewise,
    maximum,
    minimum,
    spread,
    vector,
    where,
)
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    Integers,
    inlined_kernel,
    neighbours,
    zeros,
)

KINDS, HOF, DIRECTIONS = 4, 1, 8
SUMS = KINDS * DIRECTIONS

_ARCTANGENT = np.array([-0.04432655554792128, 0.1555786518463281, -0.3258083974640975, 0.9997878412794807])
"""The odd polynomial of OpenCV's fastAtan2 on [0, 1], highest power first, in radians."""


class Integral(NamedTuple):
    """Entry x of `sums` and `still` covers the pixels left of x. `cover` counts the patches on each block.

    Blocks of `LANES` pixels without a patch are skipped, so only differences inside a patch have meaning.
    """

    sums: Floats
    still: Floats
    cover: Integers
    votes: Floats


def new_integral(width: int) -> Integral:
    blocks = -(-width // LANES)
    edges = blocks * LANES + 1
    return Integral(
        aligned((edges, SUMS)),
        aligned((edges,)),
        np.zeros(blocks, np.int64),
        aligned((blocks, 2, KINDS * LANES)),
    )


@inlined_kernel
def clear(integral: Integral) -> None:
    """Move the integral to the top of a frame."""
    for x in range(len(integral.sums)):
        integral.still[x] = 0
        for index in range(SUMS):
            integral.sums[x, index] = 0


def _polar(dx: Value, dy: Value) -> tuple[Value, Value]:
    """The direction in bins, from 0 to 8 with y downwards, and the length."""
    across, down = abs(dx), abs(dy)
    ratio = minimum(across, down) / maximum(maximum(across, down), 1e-16)
    first, *others = _ARCTANGENT * 4 / np.pi
    series = ratio * ratio * first + others[0]
    for coefficient in others[1:]:
        series = series * (ratio * ratio) + coefficient
    angle = where(across >= down, series * ratio, 2 - series * ratio)
    angle = where(dx < 0, 4 - angle, angle)
    return where(dy < 0, 8 - angle, angle), (dx * dx + dy * dy).sqrt()


def _interleaved(first: Value, second: Value) -> Value:
    return first.shuffled([lane + side for lane in range(first.lanes) for side in (0, first.lanes)], second)


def _running_total(values: Value) -> Value:
    for shift in (1, 2, 4, 8):
        values += vector([0] * LANES).shuffled(range(LANES - shift, 2 * LANES - shift), values)
    return values


@lanewise(VECTOR)
def _cast_votes(
    grey: Array,
    flow: Array,
    y: Value,
    block: Value,
    still_px: Value,
    integral: Sequence[Array],
    counted: Value,
) -> Value:
    """Note each pixel's angles and lengths, and add the still ones to those `counted` so far in the row."""
    _, still, _, votes = integral
    x, (up, down) = block * LANES + MARGIN, neighbours(y, grey.shape[0])
    for image, channel in (grey, 0), (flow, 0), (flow, 1):
        image.prefetch(y + 3, channel, x)

    def gradient(image: Array, channel: int) -> tuple[Value, Value]:
        across = image[y, channel, x + 1] - image[y, channel, x - 1]
        return across, image[down, channel, x] - image[up, channel, x]

    fields = gradient(grey, 0), (flow[y, 0, x], flow[y, 1, x]), gradient(flow, 0), gradient(flow, 1)
    angles, lengths = map(list, zip(*(_polar(*field) for field in fields), strict=True))
    is_still = lengths[HOF] <= still_px
    lengths[HOF] = where(is_still, 0, lengths[HOF])
    for part, (hog, hof, mbhx, mbhy) in enumerate((angles, lengths)):
        by_pixel = _interleaved(_interleaved(hog, mbhx), _interleaved(hof, mbhy))
        votes.ending_in(2, KINDS * LANES)[block, part, 0] = by_pixel
    counted += _running_total(where(is_still, 1, 0))
    still[block * LANES + 1] += counted
    return spread(counted.lane(LANES - 1))


@lanewise(VECTOR, VECTOR)
def _add_votes(integral: Sequence[Array], block: Value, running: list[Value]) -> list[Value]:
    """Add each pixel's votes to the `running` sums of its row, and those to the integral."""
    sums, _, _, votes = integral
    votes.ending_in(2, KINDS * LANES)
    directions = vector([lane // KINDS for lane in range(LANES)])
    for pixel in range(LANES):
        angle, length = (
            votes.read((block, part, KINDS * pixel), KINDS).shuffled([0, 1, 2, 3] * 4) for part in (0, 1)
        )
        # Bins from the opposite direction, the short way round: 4 at the direction itself.
        distance = abs(abs(angle - directions) - 4)
        for half, share in enumerate((distance - 3, 1 - distance)):
            running[half] += maximum(share, 0) * length
            sums.ending_in(SUMS)[block * LANES + pixel + 1, half * LANES] += running[half]
    return running


@inlined_kernel
def add_row(grey: Bytes, flow: Floats, y: int, still_px: np.float32, integral: Integral) -> None:
    """Move the integral past row `y`. The images' margins must mirror their borders."""
    counted = zeros()
    for block in range(len(integral.cover)):
        if integral.cover[block]:
            counted = _cast_votes(grey, flow, y, block, still_px, integral, counted)
    running = zeros(), zeros()
    for block in range(len(integral.cover)):
        running = _add_votes(integral, block, running) if integral.cover[block] else (zeros(), zeros())
