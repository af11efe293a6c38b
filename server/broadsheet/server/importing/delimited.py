"""CSV and TSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.source import LONGEST_ROW, Source
from broadsheet.server.importing.table import HEADER_ROWS, MOST_COLUMNS, Fit, Row, Table, best_header

DELIMITERS = ",\t;|"

csv.field_size_limit(LONGEST_ROW)


def read(source: Source, fit: Fit, *, quotes: bool) -> Table:
    """The header is the line, and the delimiter the character, that give the most known names."""
    found = best_header(_candidates(source, quotes), fit)
    if found is None:
        raise source.error("is empty")
    header, (start, delimiter) = found
    return Table(
        "tsv" if delimiter == "\t" else "csv",
        header,
        rows(source, header, delimiter, quotes=quotes, start=start),
    )


def _reader(lines: Iterable[str], delimiter: str, quotes: bool, *, strict: bool) -> Any:
    mark = '"' if quotes else None
    return csv.reader(lines, delimiter=delimiter, quotechar=mark, skipinitialspace=True, strict=strict)


def _candidates(source: Source, quotes: bool) -> Iterator[tuple[Sequence[str], tuple[int, str]]]:
    # Each line is read alone, so that a stray quotation mark in a title cannot swallow the header.
    for number, line in enumerate(islice(source.lines(), HEADER_ROWS), 1):
        if "\0" in line and number == 1:
            raise source.error("is not text; if it is UTF-16, say so with --encoding utf-16-le")
        for delimiter in DELIMITERS if line.strip() else ():
            with suppress(csv.Error):
                cells = next(_reader([line], delimiter, quotes, strict=False))
                yield [cell.strip() for cell in cells[: MOST_COLUMNS + 1]], (number, delimiter)


def rows(
    source: Source, header: Sequence[str], delimiter: str, *, quotes: bool, start: int = 0
) -> Iterator[Row]:
    """The rows after line `start`, each with the line on which it begins."""
    reader = _reader(islice(source.lines(), start, None), delimiter, quotes, strict=True)
    names, width = list(header), len(header)
    needed = max((at + 1 for at, name in enumerate(header) if name), default=0)
    line = start + 1
    while True:
        try:
            for cells in reader:
                # Joined files repeat their header.
                if cells and (cells[0].strip() or "".join(cells).strip()) and cells != names:
                    yield line, cells if len(cells) == width else _fitted(cells, width, needed)
                line = start + reader.line_num + 1
            return
        except csv.Error as error:
            problem = f"has broken quoting ({error}); if quotation marks are plain text here, use --no-quotes"
            if start + reader.line_num > line:  # where the next row begins is anybody's guess
                raise source.error(problem, line) from None
            yield line, InvalidArgument(problem)
            line = start + reader.line_num + 1


def _fitted(cells: list[str], width: int, needed: int) -> list[str] | InvalidArgument:
    if len(cells) < needed or "".join(cells[width:]).strip():
        return InvalidArgument(f"has {len(cells)} cells where {needed} are expected")
    return (cells + [""] * width)[:width]
