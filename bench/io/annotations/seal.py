"""A mark by which a text file is known as one that `bench` wrote and that nobody has changed since.

The mark is a last line of spaces and tabs that spells a checksum. SubRip has no comments, and a comment
would survive the corrections that a user makes in ELAN, after which the file is her own work.
"""

import zlib
from pathlib import Path
from typing import Literal

from bench.io.files import reading
from bench.io.limits import MAX_TEXT_BYTES

Content = Literal["predictions", "annotations"]

_LINE_BYTES = 33
_SEALED = (".json", ".vtt", ".srt", ".eaf")


def sealed(text: str, content: Content) -> bytes:
    """The bytes to write for a text that ends with a line break."""
    body = text.encode()
    return body + _seal(body, content)


def is_sealed(path: Path, content: Content) -> bool:
    """Whether a file is still as `sealed` made it for this content."""
    with reading(path):
        data = path.read_bytes() if path.stat().st_size <= MAX_TEXT_BYTES else b""
    return data[-_LINE_BYTES:] == _seal(data[:-_LINE_BYTES], content)


def written_columns(path: Path) -> list[str]:
    """The columns of a CSV file that begins as ours do. A seal would be a row, so the header must tell."""
    with reading(path), path.open(encoding="utf-8", errors="replace") as file:
        columns = file.readline(1000).rstrip("\n").split(",")
    return columns if columns[:4] == ["recording", "start", "stop", "label"] else []


def is_prediction(path: Path) -> bool:
    """Whether `predict` wrote a file."""
    if path.suffix.lower() not in (".csv", ""):
        return path.suffix.lower() in _SEALED and is_sealed(path, "predictions")
    columns = written_columns(path)
    return columns[4:5] == ["score"] and columns[-2:] == ["start_s", "stop_s"] and "subject" not in columns


def _seal(body: bytes, content: Content) -> bytes:
    bits = f"{zlib.crc32(body, zlib.crc32(content.encode())):032b}"
    return bits.replace("0", " ").replace("1", "\t").encode() + b"\n"
