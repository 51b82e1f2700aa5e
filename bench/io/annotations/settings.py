"""What a user can state of her annotation files."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from bench.core.settings import NonNegativeInt
from bench.io.annotations.timing import TimeUnit


def _listed(given: object) -> object:
    is_one = isinstance(given, int) or (isinstance(given, str) and not given.startswith("["))
    return [given] if is_one else given


Names = Annotated[tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...], BeforeValidator(_listed)]
"""A setting that takes one name or a list of them."""


@dataclass(frozen=True)
class Columns:
    """The setting `columns`: the table's own header for each column, and the headers to `ignore`."""

    recording: str = ""
    start: str = ""
    stop: str = ""
    label: str = ""
    subject: str = ""
    fold: str = ""
    split: str = ""
    hand: str = ""
    primary: str = ""
    secondary: str = ""
    score: str = ""
    ignore: Names = ()


@dataclass(frozen=True)
class TableFormat:
    """docs/own-data.md and docs/annotation-tools.md explain each. None is not stated."""

    columns: Columns = field(default_factory=Columns)
    time_unit: TimeUnit | None = None
    first_frame: NonNegativeInt = 0
    stop_inclusive: bool | None = None
    tier: Names = ()
    sheet: Names = ()
    points: Literal["skip", "frame"] | None = None

    @property
    def first_number(self) -> int:
        """What the table calls the start of a recording. Only a count of frames can begin above 0."""
        return 0 if self.time_unit in ("seconds", "milliseconds") else self.first_frame
