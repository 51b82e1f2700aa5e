"""The pictures and tables that a run's folder keeps, as the report shows them."""

import logging
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import BenchError
from bench.io.files import reading
from bench.io.tables import read_table
from bench.records.run import Run
from bench.reporting.figures.saving import usual_figures
from bench.reporting.formats.tables import Table

_log = logging.getLogger(__name__)
_MOST_ROWS = 40
_MOST_BYTES = 8_000_000
_CAPTIONS = {
    "models": "The learned model chains",
    "chain": "A test recording's event chain",
    "relations": "The relations that decided",
    "layers": "The weights of the second layer",
    "mined-groups": "Mined superpixel groups",
    "decisions": "The groups behind some decisions",
    "roles": "Objects by role",
}


class StoredPicture(NamedTuple):
    """`png` is None if the page has no room for it."""

    caption: str
    path: Path
    png: bytes | None


def stored_pictures(runs: Iterable[Run]) -> dict[str, list[StoredPicture]]:
    """The methods' own pictures by run id. They are read, in the order of `runs`, until the page is full."""
    pictures: dict[str, list[StoredPicture]] = {}
    room = _MOST_BYTES
    for run in runs:
        pictures[run.id] = []
        for path in run.figures():
            if path.suffix == ".png" and path.stem not in usual_figures(run):
                with reading(path):
                    png = path.read_bytes() if path.stat().st_size <= room else None
                room -= len(png or b"")
                pictures[run.id].append(StoredPicture(_CAPTIONS.get(path.stem, path.stem), path, png))
    return pictures


def stored_tables(run: Run) -> Iterator[Table]:
    """The first rows of each CSV file among the run's figures."""
    for path in run.figures():
        if path.suffix == ".csv":
            try:
                table = read_table(path, ())
                rows = [[row.text(name) for name in table.columns] for row in islice(table, _MOST_ROWS + 1)]
            except BenchError as error:  # A method's own table is not worth the page.
                _log.warning("%s", error)
                continue
            notes = (
                [f"The first {_MOST_ROWS} rows of the run's {path.name}."] if len(rows) > _MOST_ROWS else []
            )
            title = _CAPTIONS.get(path.stem, path.stem)
            yield Table(title, table.columns, rows[:_MOST_ROWS], len(table.columns), notes=notes)
