"""From a table's cells `start` and `stop` to numbers in a known unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.core.errors import BenchError
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table
from bench.io.annotations.timecodes import Timecode, TimecodeSpan, clock_seconds
from bench.io.annotations.timing import units_per_second
from bench.io.tables import Row, has_decimal_comma

_OTHER_UNIT = ' For times, set time_unit = "seconds" or "milliseconds".'
_LATEST_TIME = 1e12
_ENDS = ("start", "stop")


@dataclass(frozen=True)
class TimeReader:
    """Reads the times of one table.

    Parameters
    ----------
    stated : The user's settings, with the `time_unit` of the times that `read` gives.
    unit : That unit, if it is the file that gives it.
    plain_unit : The unit of numbers that stand beside times with colons, or the rate of SMPTE timecodes.
    """

    stated: TableFormat
    unit: str | None
    plain_unit: str | None
    decimal_comma: bool
    has_colons: bool

    @classmethod
    def of(cls, table: Table, stated: TableFormat) -> "TimeReader":
        cells = [row.text(column) for row in table.rows for column in _ENDS]
        has_colons = any(":" in cell or ";" in cell for cell in cells)
        if has_colons and not (table.time_unit or stated.time_unit):
            _refuse_whole_minutes(table, cells)
        unit = "seconds" if has_colons else table.time_unit
        counted = replace(stated, time_unit=unit or stated.time_unit)
        if table.time_unit in ("seconds", "milliseconds"):  # A moment has no last frame to include.
            counted = replace(counted, stop_inclusive=False)
        # A tool that writes its own unit has decimals, and never a separator for thousands.
        comma = has_decimal_comma(cells) or (table.may_be_blank and not any("." in cell for cell in cells))
        return cls(counted, unit, table.time_unit or stated.time_unit, comma, has_colons)

    def read(self, row: Row) -> tuple[tuple[float, float], TimecodeSpan | None]:
        """The start, and the moment or frame after the end. With timecodes, these only give the order."""
        inclusive = bool(self.stated.stop_inclusive)
        if units_per_second(self.stated.time_unit) is None:
            return (row.frame("start", _OTHER_UNIT), row.frame("stop", _OTHER_UNIT) + inclusive), None
        first, last = (Timecode.parse(row.text(column)) for column in _ENDS)
        if first and last:
            fps = units_per_second(self.plain_unit) if str(self.plain_unit).endswith("fps") else None
            order = first.seconds + first.frames / 1000, last.seconds + (last.frames + inclusive) / 1000
            return order, TimecodeSpan(first, last, fps, inclusive)
        start, stop = (self._time(row, column) for column in _ENDS)
        if not (0 <= start < _LATEST_TIME and 0 <= stop < _LATEST_TIME):
            raise BenchError(f"{row.where}: give start and stop as times since the recording began.")
        if inclusive and (self.has_colons or not stop.is_integer()):
            raise BenchError(
                f"{row.where}: stop is not whole, so stop_inclusive cannot add 1 to it. Unset it."
            )
        return (start, stop + inclusive), None

    def _time(self, row: Row, column: str) -> float:
        cell = row.text(column)
        if (seconds := clock_seconds(cell)) is not None:
            return seconds
        if self.has_colons and cell != "0" and (self.plain_unit != "seconds" or ":" in cell):
            raise BenchError(
                f"{row.where}: {column} is {cell!r}. Write all times since the recording began in one way: "
                'hh:mm:ss.fff, mm:ss or hh:mm:ss:ff. For numbers beside them, set time_unit = "seconds".'
            )
        return row.number(column, self.decimal_comma)


def _refuse_whole_minutes(table: Table, cells: Sequence[str]) -> None:
    """A spreadsheet takes a typed `1:30` for an hour and a half, and keeps it as `01:30:00`."""
    times = {cell for cell in cells if clock_seconds(cell)}
    if len(times) >= 3 and all(re.fullmatch(r"\d+:\d+:00([.,]0+)?", time) for time in times):
        raise BenchError(
            f"{table.path}: all times are whole minutes, such as {max(times)}, as if a spreadsheet had taken "
            'mm:ss for hours and minutes. Type 0:mm:ss, or set time_unit = "seconds" if they are right.'
        )
