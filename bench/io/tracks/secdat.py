"""`SEC.dat`: an event chain as a table. A row is two object ids, then their relation at each key frame.

ManiAc's tables hold no frame numbers. A first row of `frame` and one number per key frame may give them.
"""

import re
from itertools import pairwise
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.scene import Pair, SceneGraph
from bench.io.files import read_text
from bench.io.limits import MAX_FRAME, MAX_NODES
from bench.io.tracks.graphml import GraphFile

_APART, _TOUCHING, _ABSENT = "0", "1", "9"
_CODES = {"0": _APART, "N": _APART, "1": _TOUCHING, "T": _TOUCHING, "9": _ABSENT, "A": _ABSENT}
_MAX_BYTES = 2**27


def read_file(path: Path) -> GraphFile:
    """A graph for each column. An object is present at a key frame if any of its rows is not absent there."""
    frames: list[int] | None = None
    rows: dict[Pair, str] = {}
    width = 0
    for number, line in enumerate(read_text(path, _MAX_BYTES).split("\n"), 1):
        cells, where = re.findall(r"[^\s,;]+", line), f"{path}, line {number}"
        if not cells or cells[0].startswith("#"):
            continue
        if not width and cells[0].lower() in ("frame", "frames"):
            frames = _frames(cells[1:], where)
            width = len(frames)
            continue
        pair, relations = _row(cells, where)
        width = width or len(relations)
        if len(relations) != width:
            raise BenchError(
                f"{where}: {len(relations)} key frames, but {width} above. Fill in every column."
            )
        if rows.setdefault(pair, relations) != relations:
            raise BenchError(f"{where}: objects {pair[0]} and {pair[1]} have another row. Keep one.")
    if not rows:
        raise BenchError(f"{path} holds no rows. Each is two object ids, then 0, 1 or 9 per key frame.")
    graphs: list[SceneGraph] = []
    previous = None
    columns = zip(*rows.values(), strict=True)
    for frame, column in zip(frames or range(width), columns, strict=True):
        if column != previous:  # Equal neighbours share their sets, as most of a per-frame table does.
            present = [(pair, code) for pair, code in zip(rows, column, strict=True) if code != _ABSENT]
            nodes = frozenset(node for pair, _ in present for node in pair)
            edges = frozenset(pair for pair, code in present if code == _TOUCHING)
            previous = column
        if len(nodes) > MAX_NODES:
            raise BenchError(f"{path}: key frame {frame} is past the limit of {MAX_NODES:,} nodes.")
        graphs.append(SceneGraph(frame, nodes, edges))
    return GraphFile(graphs, names={}, timed=frames is not None)


def has_frames(path: Path) -> bool:
    """Whether the table has a row of frame numbers."""
    return re.search(r"(?im)^[ \t]*frames?\b", read_text(path, _MAX_BYTES)) is not None


def _whole(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 19


def _frames(cells: list[str], where: str) -> list[int]:
    frames = [int(cell) for cell in cells if _whole(cell)]
    if not frames or len(frames) < len(cells) or any(a >= b for a, b in pairwise([*frames, MAX_FRAME + 1])):
        raise BenchError(
            f"{where}: give a rising frame number per key frame, up to the limit of {MAX_FRAME:,}."
        )
    return frames


def _row(cells: list[str], where: str) -> tuple[Pair, str]:
    if len(cells) < 3 or not (_whole(cells[0]) and _whole(cells[1])) or int(cells[0]) == int(cells[1]):
        raise BenchError(f"{where}: a row is two different object ids, then 0, 1 or 9 per key frame.")
    if len(cells) - 2 > MAX_FRAME:
        raise BenchError(f"{where}: the row is past the limit of {MAX_FRAME:,} frames.")
    try:
        relations = "".join([_CODES[cell.upper()] for cell in cells[2:]])
    except KeyError as error:
        raise BenchError(
            f"{where}: {error} is no relation. Use 0 or N (not touching), 1 or T (touching), 9 or A (absent)."
        ) from None
    first, second = sorted(map(int, cells[:2]))
    return (first, second), relations
