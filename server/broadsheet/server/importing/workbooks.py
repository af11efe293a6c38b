"""Excel workbooks (xlsx)."""

import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import Workbook, load_workbook

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import values
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.table import HEADER_ROWS, Fit, Row, Table, best_header
from broadsheet.server.newsroom.checks import quoted

_PADDED = re.compile("00+")
_ESCAPED_RETURN = "_x000D_"


def read(source: Source, fit: Fit, sheet: str | None) -> Table:
    """The table is on the named sheet, or else on the first whose header fits best."""
    with _opened(source) as book:
        titles = [each.title for each in book.worksheets]
        if sheet is not None and sheet not in titles:
            raise source.error(f"has no sheet {quoted(sheet)}; it has {', '.join(map(quoted, titles))}")
        candidates = [
            ([str(cell).strip() for cell in cells], (title, number))
            for title in (titles if sheet is None else [sheet])
            for number, cells in islice(_rows(source, book, title), HEADER_ROWS)
        ]
    if (found := best_header(candidates, fit)) is None:
        raise source.error("is empty")
    header, (title, start) = found

    def rows() -> Iterator[Row]:
        with _opened(source) as book:
            for number, cells in _rows(source, book, title):
                if number > start and cells != header:
                    yield f"sheet {quoted(title)}, row {number}", [*cells, *[""] * len(header)][: len(header)]

    return Table("xlsx", header, rows())


@contextmanager
def _opened(source: Source) -> Iterator[Workbook]:
    try:
        with source.path.open("rb") as file:
            archive = ZipFile(file)
            source.check_unpacked(sum(part.file_size for part in archive.infolist()))
            if "[Content_Types].xml" not in archive.namelist():
                raise source.error(
                    "is a zip archive, and cannot be read as an xlsx workbook; unpack it first"
                )
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter here
                book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                yield book
    except InvalidArgument:
        raise
    except (
        BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        SyntaxError,
    ) as error:
        raise source.error(f"cannot be read as an xlsx workbook: {error}") from None


def _rows(source: Source, book: Workbook, title: str) -> Iterator[tuple[int, Sequence[Any]]]:
    sheet: Any = book[title]
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    size, most = 0, source.most_unpacked
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = ["" if cell.value is None else _value(cell) for cell in row]
        # Cells that share one text, or are empty, take no room in the file.
        if (size := size + sum(len(cell) + 8 for cell in cells if isinstance(cell, str)) + 8) > most:
            source.check_unpacked(size)
        if any(str(cell).strip() for cell in cells):
            yield number, cells


def _value(cell: Any) -> Any:
    """Text, as the same sheet saved as CSV would hold; but times and overlong numbers keep their type."""
    value = cell.value
    if isinstance(value, datetime):
        return (
            value
            if "h" in cell.number_format.lower() or value.time() != datetime.min.time()
            else value.date()
        )
    if isinstance(value, int | float) and abs(value) >= 1e15:  # a sheet keeps 15 digits
        return float(value)
    if isinstance(value, int) and _PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return values.text("", value).replace(_ESCAPED_RETURN, "\r")
