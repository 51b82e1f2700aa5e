"""What a method shows of one decision. It gives data, and the page lays it out for any screen or paper."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError


@dataclass(frozen=True)
class Grid:
    """A small table of text, such as an event chain.

    Parameters
    ----------
    cells : The rows.
    row_names, column_names : One for each row or column, or none.
    colours : The background of the cells that hold a certain text, as `#rrggbb`.
    """

    caption: str
    cells: Sequence[Sequence[str]]
    row_names: Sequence[str] = ()
    column_names: Sequence[str] = ()
    colours: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Picture:
    """An RGB `image` of shape (height, width, 3), with values from 0 to 255."""

    caption: str
    image: NDArray[np.uint8]


@dataclass(frozen=True)
class Exhibit:
    """Grids and pictures that stand side by side under a `title`, with a `note` on how to read them.

    Examples
    --------
    >>> Exhibit("The nearest example", [Grid("Distance", [["0.4"]], row_names=["cut"])]).title
    'The nearest example'
    """

    title: str
    items: Sequence[Grid | Picture] = ()
    note: str = ""


def checked_exhibits(given: Iterable[Iterable[Exhibit]], n_questions: int) -> list[list[Exhibit]]:
    """What `explain_spans` gave, with text in every cell and arrays for pictures."""
    answers = [list(exhibits) for exhibits in given]
    if len(answers) != n_questions or not all(isinstance(e, Exhibit) for own in answers for e in own):
        raise BenchError("give one list of bench.Exhibit for each question.")
    return [
        [Exhibit(str(each.title), list(map(_checked_item, each.items)), str(each.note)) for each in exhibits]
        for exhibits in answers
    ]


def _checked_item(item: object) -> Grid | Picture:
    if isinstance(item, Picture):
        image = np.array(item.image)
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise BenchError(f"a picture is {image.dtype} {image.shape}. Give uint8 (height, width, 3).")
        return Picture(str(item.caption), image)
    if not isinstance(item, Grid):
        raise BenchError(f"an exhibit holds {type(item).__name__}. Give bench.Grid or bench.Picture.")
    cells = [[str(cell) for cell in row] for row in item.cells]
    rows, columns = ([str(name) for name in names] for names in (item.row_names, item.column_names))
    if len({len(row) for row in (*cells, columns) if row}) > 1 or len(rows) not in (0, len(cells)):
        raise BenchError(f"the grid {item.caption!r} needs rows of one length, and a name for all or none.")
    if not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in item.colours.values()):
        raise BenchError(f"the grid {item.caption!r} has a colour that is not written as #rrggbb.")
    return Grid(str(item.caption), cells, rows, columns, item.colours)
