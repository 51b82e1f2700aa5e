"""The annotation tables of EPIC-KITCHENS-55 and EPIC-KITCHENS-100."""

from bench.core.errors import BenchError
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, quoted
from bench.io.tables import Header, Lines, Report

# The frame numbers count pictures that were extracted at 50 or 60 a second, whatever the video's rate.
_MEANINGS = {"recording": "video_id", "start": "start_timestamp", "stop": "stop_timestamp"}
_LABELS = ("verb", "verb_class", "noun", "noun_class", "narration")
_OTHERS = ("uid", "narration_id", "narration_timestamp", "all_nouns", "all_noun_classes")


def header_in(lines: Lines) -> Header | None:
    return lines.find(lambda names: set(_MEANINGS.values()) <= set(names))


def read(header: Header, stated: TableFormat, report: Report) -> Table:
    table = header.table()
    if not stated.columns.label and "label" not in table.columns:
        choices = quoted(name for name in _LABELS if name in table.columns)
        raise BenchError(
            f"{table.path} is laid out like EPIC-KITCHENS, and has no column label. Say which column it is, "
            f'as in columns.label = "verb". The choices are {choices or quoted(table.columns)}.'
        )
    passed_over = (*_LABELS, *_OTHERS, *_MEANINGS.values())
    return Table(table.path, table.columns, list(table.rows(report)), _MEANINGS, passed_over)
