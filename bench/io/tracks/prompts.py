"""`prompts.csv`: where a user says that objects are in a video, by boxes and points (docs/prompts.md)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.scene import Prompt
from bench.io.annotations.checks import check_distinct
from bench.io.tables import Row, TableFile, has_decimal_comma, read_table
from bench.io.tracks.box_columns import box_columns
from bench.io.tracks.box_rows import BoxFormat
from bench.io.tracks.boxes import ABSENT, COLUMN_ALIASES, NAME_COLUMNS

PROMPTS = "prompts.csv"
_POINT = ("x", "y")
_COLUMNS = " Give the columns frame and name, with x0, y0, x1, y1 for boxes and x, y for points."
_OF_BOXES = frozenset(("x0", "x1", "x_min", "x_centre", "w", "width"))


def is_prompts(path: Path) -> bool:
    """Whether a file is called `prompts.csv` or `NAME.prompts.csv`."""
    return f".{path.name.lower()}".endswith(f".{PROMPTS}")


def read_prompts(
    path: Path,
    n_frames: int,
    size: tuple[int, int],
    first_frame: int = 0,
    box_format: BoxFormat | None = None,
) -> tuple[Prompt, ...]:
    """Read and check a recording's prompts. They are sorted by frame and name.

    Parameters
    ----------
    n_frames, size : The recording's length, and the width and height of its pictures.
    first_frame : The number that the file gives to the recording's first frame.
    box_format : What the columns x, y, w, h mean. All other columns say that themselves.
    """
    table = read_table(path, ("frame",), COLUMN_ALIASES, _COLUMNS)
    rows = list(table)
    columns = _Columns.of(table, rows, box_format)
    prompts: dict[tuple[int, str], Prompt] = {}
    for row in rows:
        prompt = columns.prompt(row, _frame(row, n_frames, first_frame))
        _check_place(row, prompt, size)
        if prompts.setdefault((prompt.frame, prompt.name), prompt) is not prompt:
            raise BenchError(
                f"{row.where}: {prompt.name!r} already has a prompt in this frame. "
                "Keep one row, or give each object a name of its own."
            )
    check_distinct([name for _, name in prompts], "names", path)
    return tuple(prompts[key] for key in sorted(prompts))


@dataclass(frozen=True)
class _Columns:
    """Where a table has its names and boxes, and how it writes numbers."""

    name: str
    box: Sequence[str]
    box_format: BoxFormat | None
    decimal_comma: bool

    @classmethod
    def of(cls, table: TableFile, rows: Sequence[Row], stated: BoxFormat | None) -> "_Columns":
        present = set(table.columns)
        name = next((column for column in NAME_COLUMNS if column in present), None)
        box, box_format = box_columns(table, None) if present & _OF_BOXES else ([], None)
        if not name or len(box) > 4 or not (box or present.issuperset(_POINT)):
            raise BenchError(
                f"{table.path} has the columns {', '.join(table.columns)[:200]}.{_COLUMNS} "
                "They are pixels of the colour picture."
            )
        cells = [row.text(column) for row in rows for column in (*box, *_POINT)]
        plain: BoxFormat = "centre-size" if stated == "centre-size" else "corner-size"
        return cls(name, box, box_format or plain, has_decimal_comma(cells))

    def prompt(self, row: Row, frame: int) -> Prompt:
        if not (name := row.text(self.name)):
            raise BenchError(f"{row.where}: the name is blank. Name the object in every row.")
        given = {column for column in (*self.box, *_POINT) if row.text(column).lower() not in ABSENT}
        if given == set(_POINT):
            x, y = (row.number(column, self.decimal_comma) for column in _POINT)
            return Prompt(frame, name, point=(x, y))
        if given and given == set(self.box):
            return Prompt(frame, name, box=self._corners(row))
        if not given:
            fault = "there is neither a box nor a point"
        elif self.box and given >= {*self.box, *_POINT}:
            fault = "there is both a box and a point"
        else:
            fault = f"{', '.join(sorted(given))} make neither one box nor one point"
        choice = f"either {', '.join(self.box)} or " if self.box else ""
        raise BenchError(f"{row.where}: {fault}. Fill {choice}x, y.")

    def _corners(self, row: Row) -> tuple[float, float, float, float]:
        x, y, across, down = (row.number(column, self.decimal_comma) for column in self.box)
        if self.box_format == "corners":
            return x, y, across, down
        if self.box_format == "centre-size":
            x, y = x - across / 2, y - down / 2
        return x, y, x + across, y + down


def _frame(row: Row, n_frames: int, first_frame: int) -> int:
    frame = row.frame("frame")
    if not first_frame <= frame < first_frame + n_frames:
        raise BenchError(
            f"{row.where}: there is no frame {frame}. The recording's frames are "
            f"{first_frame} to {first_frame + n_frames - 1}."
        )
    return frame - first_frame


def _check_place(row: Row, prompt: Prompt, size: tuple[int, int]) -> None:
    width, height = size
    if prompt.box:
        x0, y0, x1, y1 = prompt.box
        if x1 <= x0 or y1 <= y0:
            raise BenchError(
                f"{row.where}: the box from ({x0:g}, {y0:g}) to ({x1:g}, {y1:g}) is empty. Give its top left "
                "corner and then its bottom right one. For a corner and a size, call the columns x, y, w, h."
            )
        is_inside = x0 >= 0 and y0 >= 0 and x1 <= width and y1 <= height
        largest = max(x1, y1)
    else:
        assert prompt.point
        x, y = prompt.point
        is_inside, largest = 0 <= x < width and 0 <= y < height, max(x, y)
    if not is_inside:
        raise BenchError(
            f"{row.where}: the {'box reaches' if prompt.box else 'point lies'} outside the picture, which is "
            f"{width} wide and {height} high. Give pixels from its top left corner, at its full size."
        )
    if 0 < largest <= 1:
        raise BenchError(
            f"{row.where}: the numbers look like shares of the picture. "
            f"Give pixels: multiply x by {width} and y by {height}."
        )
