"""A mark by which a text file is known as one that `bench` wrote and that nobody has changed since.

The mark is a last line of spaces and tabs that spells a checksum. SubRip has no comments, and a comment
would survive the corrections that a user makes in ELAN, after which the file is her own work.
In a CSV file such a line would be a row, so there the checksum is the last cell of a column of its own.
"""

import zlib
from pathlib import Path
from typing import Literal

from bench.io.files import reading
from bench.io.limits import MAX_TEXT_BYTES

Content = Literal["predictions", "annotations"]

SEAL_COLUMN = "checksum"
_TABLES = (".csv", "")
_DOCUMENTS = (".json", ".vtt", ".srt", ".eaf")


def sealed(path: Path, text: str, content: Content) -> bytes:
    """The bytes to write to `path` for a text that ends with a line break, or with a blank `SEAL_COLUMN`."""
    body = (text.removesuffix("\r\n") if path.suffix.lower() in _TABLES else text).encode()
    return body + _seal(path, body, content)


def is_sealed(path: Path, content: Content) -> bool:
    """Whether a file is still as `sealed` made it for this content."""
    suffix = path.suffix.lower()
    if not (suffix in _DOCUMENTS or (suffix in _TABLES and written_columns(path))):
        return False
    with reading(path):
        data = path.read_bytes() if path.stat().st_size <= MAX_TEXT_BYTES else b""
    length = len(_seal(path, b"", content))
    return data[-length:] == _seal(path, data[:-length], content)


def written_columns(path: Path) -> list[str]:
    """The columns of a CSV file that begins as ours do."""
    with reading(path), path.open(encoding="utf-8", errors="replace") as file:
        columns = file.readline(1000).rstrip("\n").split(",")
    return columns if columns[:4] == ["recording", "start", "stop", "label"] else []


def is_prediction(path: Path) -> bool:
    """Whether a file is as `predict` wrote it."""
    return is_sealed(path, "predictions")


def _seal(path: Path, body: bytes, content: Content) -> bytes:
    checksum = zlib.crc32(body, zlib.crc32(content.encode()))
    if path.suffix.lower() in _TABLES:
        return f"crc{checksum:08x}\r\n".encode()
    return f"{checksum:032b}\n".replace("0", " ").replace("1", "\t").encode()
