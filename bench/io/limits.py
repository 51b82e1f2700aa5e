"""The largest inputs that the readers accept. docs/limits.md gives the reason for each."""

from pathlib import Path

from bench.core.errors import BenchError

MAX_FRAME = 10_000_000
MAX_FRAME_PIXELS = 8192 * 4320
MAX_NODES = 1_000
MAX_BOXES = 10_000_000
MAX_XML_BYTES = 2**30
MAX_XML_TAG_BYTES = 2**20
MAX_XML_DEPTH = 32
MAX_TEXT_BYTES = 2**30
MAX_LINE_CHARACTERS = 2**20
MAX_SHEET_CELLS = 10_000_000
MAX_FRAME_FILE_BYTES = 2**28
MAX_ARCHIVE_MEMBERS = 500_000
MAX_MEMBER_BYTES = 2**26


def check_file_size(path: Path, limit_bytes: int) -> None:
    """Refuse a file that is larger than its limit, before any of it is read."""
    if (size := path.stat().st_size) > limit_bytes:
        raise BenchError(
            f"{path} holds {size / 2**20:,.0f} MiB, past the limit of {limit_bytes // 2**20:,} MiB "
            "for such a file. Split it, or check that it is the file you mean."
        )


def check_frame_size(source: Path | str, width: int, height: int) -> None:
    """Refuse a picture that is larger than 8K video, before it is decoded."""
    if width * height > MAX_FRAME_PIXELS:
        raise BenchError(
            f"{source} has frames of {width} x {height} pixels, past the limit of {MAX_FRAME_PIXELS:,} "
            "pixels (8192 x 4320). Scale it down."
        )
