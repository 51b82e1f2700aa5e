"""Segments as JSON: objects with the columns of our table, in a list or grouped by recording."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.io.annotations.formats.written import WrittenRecording
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table
from bench.io.files import read_text, reading
from bench.io.tables import Row, guarded, header_name

_HEAD_CHARACTERS = 10_000
_NOTHING_HAPPENS = {"start": 0, "stop": 0, "start_s": 0, "stop_s": 0, "label": None}
_NOT_SPACE = re.compile(r"\S")


def recognises(path: Path) -> bool:
    with reading(path), path.open(encoding="utf-8-sig") as file:
        keys = set(re.findall(r'"(\w+)"\s*:', file.read(_HEAD_CHARACTERS)))
    return {"recording", "segments"} <= keys or ("label" in keys and bool(keys & {"start", "start_s"}))


def read(path: Path, stated: TableFormat) -> Table:
    """What `text` writes, what `predict --json` prints, or a plain list of segments."""
    try:
        found = list(_segments(path, list(_documents(read_text(path))), {}))
    except (ValueError, RecursionError) as error:
        raise BenchError(f"{path} is not valid JSON: {error}.") from error
    rows = [
        Row(path, number, {header_name(key): _cell(value) for key, value in values.items()}, "segment")
        for number, values in enumerate(found, 1)
    ]
    columns = list(dict.fromkeys(column for row in rows for column in row.cells)) or [
        "start",
        "stop",
        "label",
    ]
    return Table(path, columns, rows)


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    if not text.strip():
        raise ValueError("it is empty")
    while following := _NOT_SPACE.search(text, position):
        document, position = decoder.raw_decode(text, following.start())
        yield document


def _segments(path: Path, value: Any, shared: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from _segments(path, item, shared)
    elif not isinstance(value, dict):
        raise BenchError(
            f"{path} holds {str(value)[:40]!r} in place of a segment with start, stop and label."
        )
    elif "recordings" in value:
        yield from _segments(path, value["recordings"], shared)
    elif "segments" in value:
        own = {key: item for key, item in value.items() if not isinstance(item, list | dict)}
        yield from _segments(path, value["segments"] or _NOTHING_HAPPENS, own)
    else:
        yield {**shared, **value}


def _cell(value: Any) -> str:
    if value in (None, "", [], {}):
        return ""
    return guarded(value) if isinstance(value, str) else json.dumps(value)


def text(recordings: Sequence[WrittenRecording]) -> str:
    listed = [
        {
            "recording": recording.name,
            "fps": recording.fps,
            **({} if recording.rows else recording.others),
            "segments": [{k: v for k, v in row.cells.items() if v is not None} for row in recording.rows],
        }
        for recording in recordings
    ]
    return json.dumps({"recordings": listed}, ensure_ascii=False, indent=1) + "\n"
