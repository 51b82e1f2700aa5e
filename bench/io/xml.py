"""Reading XML within the limits on its size, depth, tags and declarations.

Our own readers derive from `XmlReader`. A workbook, which a library will parse, goes through
`check_xml_members` first.
"""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, NoReturn
from xml.parsers import expat

from bench.core.errors import BenchError
from bench.io import limits
from bench.io.files import reading


class XmlReader:
    """Calls `start` and `end` as the tags go by, so that no document tree is ever held.

    `source` names the document in messages, and `open_tags` lists the tags around the present one.
    """

    def __init__(self, source: Path | str) -> None:
        self.source = source
        self.open_tags: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._enter
        self.parser.EndElementHandler = self._leave
        self.parser.EntityDeclHandler = self.parser.AttlistDeclHandler = self._refuse_declaration

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Called for each opening tag."""

    def end(self, tag: str) -> None:
        """Called for each closing tag."""

    def refuse(self, reason: str) -> NoReturn:
        """Stop reading, with a message that names the document and the present line."""
        raise BenchError(f"{self.source}, line {self.parser.CurrentLineNumber}: {reason}")

    def read(self, path: Path) -> None:
        """Go through a whole file."""
        with reading(path), path.open("rb") as file:
            limits.check_file_size(path, limits.MAX_XML_BYTES)
            self.feed(file)

    def feed(self, file: IO[bytes]) -> None:
        """Go through an open file, whose size the caller has checked."""
        try:
            while chunk := file.read(limits.MAX_XML_TAG_BYTES):
                self.parser.Parse(chunk)
                if file.tell() - self.parser.CurrentByteIndex > 2 * limits.MAX_XML_TAG_BYTES:
                    self.refuse(f"a tag is past the limit of {limits.MAX_XML_TAG_BYTES:,} bytes.")
            self.parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:
            fault = f"is cut short or is not XML ({error})" if file.tell() else "is empty"
            raise BenchError(f"{self.source} {fault}. Copy or fetch it again.") from error

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open_tags) >= limits.MAX_XML_DEPTH:
            self.refuse(f"tags are nested past the limit of {limits.MAX_XML_DEPTH} levels.")
        self.start(tag, attributes)
        self.open_tags.append(tag)

    def _leave(self, tag: str) -> None:
        self.open_tags.pop()
        self.end(tag)

    def _refuse_declaration(self, *_: object) -> NoReturn:
        self.refuse("entity and attribute declarations can expand without bound. Remove the DOCTYPE.")


def check_xml_members(path: Path, reader: Callable[[str], XmlReader] = XmlReader) -> None:
    """Refuse a zip file, such as an `.xlsx`, whose XML members are damaged or past one of the limits.

    The limit on size holds for all members together, once unpacked. `reader` may check more.
    """
    try:
        with reading(path), zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > limits.MAX_ARCHIVE_MEMBERS:
                raise BenchError(
                    f"{path} has {len(members):,} members, past the limit of {limits.MAX_ARCHIVE_MEMBERS:,}. "
                    "Check that it is the file you mean."
                )
            if (size := sum(member.file_size for member in members)) > limits.MAX_XML_BYTES:
                raise BenchError(
                    f"{path} unpacks to {size / 2**20:,.0f} MiB, past the limit of "
                    f"{limits.MAX_XML_BYTES // 2**20:,} MiB. Split it, or save the table as CSV."
                )
            for member in members:
                if member.filename.lower().endswith((".xml", ".rels")):
                    with archive.open(member) as file:
                        reader(f"{path} ({member.filename})").feed(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise BenchError(
            f"{path} is damaged, locked by a password, or not what its suffix says ({error}). Save it again."
        ) from error
