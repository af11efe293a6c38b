"""A path, standard input or a URL, as plain bytes on disk that can be read more than once."""

import codecs
import gzip
import http.client
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from broadsheet.model.errors import InvalidArgument

MB = 1 << 20
#: A packed file may unpack to this many times its size, or to `ALWAYS_UNPACKED` bytes if that is more.
UNPACK_RATIO, ALWAYS_UNPACKED = 200, 128 * MB
#: In characters: a line, a cell, or a record of a JSON file.
LONGEST_ROW = 16 * MB
LARGEST_DOWNLOAD, DOWNLOAD_WAIT_SECONDS = 256 * MB, 30


@dataclass(frozen=True)
class Source:
    """`name` is what messages call it. `encoding` is the operator's word, if they gave one."""

    name: str
    path: Path
    encoding: str | None = None

    def error(self, message: str, place: int | str | None = None, column: str = "") -> InvalidArgument:
        """`place` is a line's number, or words such as "row 3"."""
        parts = (
            self.name,
            f"line {place}" if isinstance(place, int) else place,
            column and f"column {column}",
        )
        return InvalidArgument(f"{', '.join(filter(None, parts))}: {message}")

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    def text(self, errors: str = "strict") -> IO[str]:
        """Without any byte-order mark, and with line ends as they are."""
        mark = self.head(3)
        if mark == codecs.BOM_UTF8:
            encoding = "utf-8-sig"
        elif mark.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = self.encoding or "utf-16"
        else:
            encoding = self.encoding or "utf-8"
        try:
            return self.path.open(encoding=encoding, errors=errors, newline="")
        except LookupError:
            raise InvalidArgument(f"--encoding: {encoding!r} is unknown; try cp1252 or utf-16") from None

    def pieces(self, longest: int) -> Iterator[str]:
        """The lines, cut where they are longer than `longest`."""
        with self.text() as file:
            try:
                yield from iter(partial(file.readline, longest), "")
            except UnicodeError:
                raise self._undecodable() from None

    def lines(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(LONGEST_ROW), 1):
            if len(line) == LONGEST_ROW:
                raise self.error(f"is longer than the limit of {LONGEST_ROW:,} characters", number)
            yield line

    def _undecodable(self) -> InvalidArgument:
        # Text is decoded a block ahead of the line being read, so the line has to be looked for.
        with self.text("replace") as file:
            try:
                line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), None)
            except UnicodeError:
                line = None
        advice = "name its encoding with --encoding, such as cp1252, cp1258 or gb18030"
        return self.error(f"is not {self.encoding or 'UTF-8'} text; {advice}", line)

    def check_unpacked(self, size: int) -> None:
        """Refuses a packed file whose contents come to `size` bytes, if that is past the limit."""
        if size > max(ALWAYS_UNPACKED, UNPACK_RATIO * self.path.stat().st_size):
            raise self.error(
                f"unpacks past the limit of {UNPACK_RATIO} times its size and {ALWAYS_UNPACKED // MB} MB"
            )


@contextmanager
def opened(location: str, encoding: str | None = None) -> Iterator[Source]:
    """`location` is a path, "-" for standard input, or an http(s) URL. Gzip is known by its content."""
    with TemporaryDirectory(prefix="broadsheet-") as folder:
        copy, unpacked = Path(folder, "copy"), Path(folder, "unpacked")
        name = "standard input" if location == "-" else location
        try:
            if location == "-":
                _copy(sys.stdin.buffer, copy)
            elif location.lower().startswith(("http://", "https://")):
                parts = urlsplit(location)  # a password or a key in the query stays out of messages
                name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
                _download(location, Source(name, copy))
            elif Path(location).is_file():
                copy = Path(location)
            else:  # a pipe can be read only once; anything else fails here with its cause
                with open(location, "rb") as pipe:
                    _copy(pipe, copy)
            source = Source(name, copy, encoding)
            if source.head(2) == b"\x1f\x8b":
                with gzip.open(copy) as packed:
                    for size in _copying(packed, unpacked):
                        source.check_unpacked(size)
                source = Source(name, unpacked, encoding)
        except InvalidArgument:
            raise
        except (OSError, EOFError, ValueError, zlib.error, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or error
            raise InvalidArgument(f"{name}: cannot be read: {cause}") from None
        yield source


def _copying(stream: IO[bytes] | BufferedIOBase, path: Path) -> Iterator[int]:
    """Copies a stream, yielding the bytes copied so far."""
    with path.open("wb") as file:
        while block := stream.read(MB):
            file.write(block)
            yield file.tell()


def _copy(stream: IO[bytes], path: Path) -> None:
    for _ in _copying(stream, path):
        pass


def _download(url: str, into: Source) -> None:
    with urlopen(Request(url, headers={"User-Agent": "broadsheet"}), timeout=DOWNLOAD_WAIT_SECONDS) as reply:
        for size in _copying(reply, into.path):
            if size > LARGEST_DOWNLOAD:
                raise into.error(f"is larger than the limit of {LARGEST_DOWNLOAD // MB} MB for a URL")
        if getattr(reply, "length", None):
            raise into.error("the connection closed before the end")
