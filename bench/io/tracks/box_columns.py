"""Which columns of a table hold a box, and whether they are two corners or a position and a size."""

import re

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.tables import TableFile
from bench.io.tracks.box_rows import BoxFormat, BoxReading

_SPELLINGS = {
    "{}_min": ("{}_min", "{}min", "min_{}", "{}tl"),
    "{}_max": ("{}_max", "{}max", "max_{}", "{}br"),
    "{}_centre": ("c{}", "{}c", "{}_c", "{}_center", "{}center", "center_{}", "centre_{}"),
}
_NAMES = {
    **{form.format(a): name.format(a) for name, forms in _SPELLINGS.items() for form in forms for a in "xyz"},
    **{"left": "x_min", "top": "y_min", "right": "x_max", "bottom": "y_max"},
    **{name: name for name in ("x", "y", "w", "h", "x0", "y0", "x1", "y1", "x2", "y2")},
}
# A plain `width` and `height` keep their names, since beside `w` and `h` they are the image's.
ALIASES = _NAMES | {
    prefix + alias: name
    for prefix in ("box_", "bbox_")
    for alias, name in (_NAMES | {"width": "w", "height": "h"}).items()
}

_CORNERS = (("0", "1"), ("_min", "_max"), ("1", "2"))
_POSITIONS: dict[str, BoxFormat | None] = {
    "_centre": "centre-size",
    **dict.fromkeys(("_min", "0", "1"), "corner-size"),
    "": None,
}
_FEWEST_CLIPPED = 5
_CHOICES = (
    'Set box_format in dataset.toml: "centre-size" if x and y are the centre, as in YOLO\'s xywh, '
    'or "corner-size" if they are the top left corner, as in COCO and OpenCV.'
)


def box_columns(table: TableFile, stated: BoxFormat | None) -> tuple[list[str], BoxFormat | None]:
    """The 4 or 6 columns, and their format. It is None for a plain `x,y,w,h` of which nothing is stated."""
    present = set(table.columns)
    axes = "xyz" if any(re.fullmatch(r"z(\d|_min|_max)?", name) for name in present) else "xy"
    for ends in _CORNERS:
        if set(columns := [axis + end for end in ends for axis in axes]) <= present:
            return columns, stated or "corners"
    sizes = ["w", "h"] if {"w", "h"} <= present else ["width", "height"]
    for end, named in _POSITIONS.items():
        columns = [f"x{end}", f"y{end}", *sizes]
        if axes == "xy" and "z_centre" not in present and set(columns) <= present:
            if stated == "corners" or (stated and named == "centre-size" != stated):
                raise BenchError(
                    f"{table.path} has the columns {', '.join(columns)}, but box_format is {stated}. "
                    "Correct one of the two."
                )
            return columns, stated or named
    raise BenchError(
        f"{table.path}, line {table.header_line}: a box is two opposite corners, in the columns x0, y0, "
        "x1, y1, with z0 and z1 in 3D. In 2D, it may also be x, y, w, h, or cx, cy, w, h for its centre. "
        f"Its columns are {', '.join(table.columns)[:200]}."
    )


def plain_format(table: TableFile, numbers: NDArray[np.float64], reading: BoxReading) -> BoxFormat:
    """A plain x and y are the top left corner, unless the (rows, 4) numbers look like YOLO's centres."""
    if np.nanmax(numbers) < 2:
        raise BenchError(f"{table.path} holds shares of the image, which have no usual order. {_CHOICES}")
    position, size = np.hsplit(numbers, 2)
    if "w" not in table.columns and (size == size[0]).all() and (position <= size).all():
        raise BenchError(
            f"{table.path}: width and height never change, and hold every x and y, as if they were the "
            "image's. If they are the box's, rename them to w and h."
        )
    if _fit_as_centres(position, size, reading.image_size):
        raise BenchError(
            f"{table.path}: the boxes fit the edges of the image as if x and y were centres. {_CHOICES}"
        )
    return "corner-size"


def _fit_as_centres(
    position: NDArray[np.float64], size: NDArray[np.float64], image_size: tuple[int, int] | None
) -> bool:
    """Detectors clip boxes to the image. So boxes of several sizes end at its edge, and none crosses it."""
    low, high = position - size / 2, position + size / 2
    far = np.array(image_size or high.max(axis=0))
    if (low < -1).any() or (high > far + 1).any():
        return False
    if image_size and (position + 0.75 * size > far + 1).any():
        return True
    at_edge = (np.abs(low) <= 0.5) | (np.abs(high - far) <= 0.5)
    return any(len(np.unique(size[at_edge[:, axis], axis].round())) >= _FEWEST_CLIPPED for axis in (0, 1))
