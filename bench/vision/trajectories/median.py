"""A 5x5 median by merging networks, which neighbouring rows share."""

from collections.abc import Sequence
from functools import reduce

from bench.vision.trajectories.lanes import REGISTER, Array, Value, lanewise, maximum, minimum
from bench.vision.trajectories.planes import MARGIN, Floats, clamped, pixel_kernel, ring_row
from bench.vision.trajectories.tiles import BAND, look_right


def _merged(first: Sequence[Value], second: Sequence[Value]) -> list[Value]:
    """Batcher's odd-even merge of two sorted lists. The compiler drops the ranks that nobody reads."""
    if not first or not second:
        return [*first, *second]
    if len(first) == len(second) == 1:
        return [minimum(first[0], second[0]), maximum(first[0], second[0])]
    evens, odds = _merged(first[::2], second[::2]), _merged(first[1::2], second[1::2])
    result = evens[:1]
    for rank in range(max(len(evens) - 1, len(odds))):
        result += _merged(odds[rank : rank + 1], evens[rank + 1 : rank + 2])
    return result


def _sorted(values: Sequence[Value]) -> list[Value]:
    half = len(values) // 2
    return _merged(_sorted(values[:half]), _sorted(values[half:])) if half else list(values)


@lanewise(lanes=REGISTER)
def _filter_band(image: Array, top: Value, height: Value, channel: Value, x: Value, filtered: Array) -> None:
    def sorted_row(offset: int) -> list[Value]:
        row = ring_row(image, clamped(top + offset, height))
        return _sorted([image[row, channel, x + k] for k in range(-2, 3)])

    rows = {offset: sorted_row(offset) for offset in range(-2, 2)}
    upper = _merged(rows[-1], rows[0])
    for y in range(0, BAND, 2):
        rows[y + 2] = sorted_row(y + 2)
        lower = _merged(rows[y + 1], rows[y + 2])
        # Of the 20 values that rows y and y + 1 share, only the middle six can be a median of 25.
        middle, upper = _merged(upper, lower)[7:13], lower
        rows[y + 3] = sorted_row(y + 3)
        for row, own in (y, rows[y - 2]), (y + 1, rows[y + 3]):
            larger = map(maximum, middle, reversed(own))
            filtered[top + row, channel, x] = reduce(minimum, larger, middle[5])
            look_right(filtered, top + row, x, [channel])


@pixel_kernel
def median_band(image: Floats, top: int, height: int, width: int, filtered: Floats) -> None:
    """Filter `BAND` rows from `top`, of each channel. `image` is a ring whose margins repeat its border."""
    for channel in range(image.shape[1]):
        for x in range(MARGIN, MARGIN + width, REGISTER):
            _filter_band(image, top, height, channel, x, filtered)
