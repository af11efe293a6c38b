"""Which reader a file needs. Each is imported when called for, as their libraries are slow to load."""

from contextlib import suppress
from itertools import islice
from pathlib import PurePath

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import delimited, objects, values
from broadsheet.server.importing.columns import Matcher
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.source import BYTE_ORDER_MARK, MB, Source
from broadsheet.server.importing.table import Table
from broadsheet.server.newsroom import checks

FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx", "feed")


def read(source: Source, matcher: Matcher, options: Options) -> Table:
    format, fit = options.format or _recognised(source), matcher.fit
    checks.choice("--format", format, FORMATS)
    if options.records and format != "json":
        raise source.error(f"is {format}, and --records is only for a JSON document")
    match format:
        case "parquet":
            from broadsheet.server.importing import parquet

            return parquet.read(source)
        case "xlsx":
            from broadsheet.server.importing import workbooks

            return workbooks.read(source, fit, options.sheet)
        case "feed":
            from broadsheet.server.importing import feeds

            return feeds.read(source, options)
        case "json":
            return objects.read_document(source, matcher, options)
        case "jsonl":
            return objects.read_lines(source)
    return delimited.read(source, fit, quotes=options.quotes)


def _recognised(source: Source) -> str:
    """By content where that is certain, then by name, then by how the text begins."""
    magic = source.head(4)
    if magic == b"PAR1":
        return "parquet"
    if magic == b"PK\x03\x04":
        return "xlsx"
    if magic == b"\xd0\xcf\x11\xe0":
        raise source.error("is an old or a locked Excel workbook; save it as xlsx or CSV")
    suffix = PurePath(source.name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv"):
        return "csv"
    with source.text("replace") as file:
        opening = file.read(MB).removeprefix(BYTE_ORDER_MARK).lstrip()
    if suffix in (".jsonl", ".ndjson") and not opening.startswith("["):
        return "jsonl"
    if opening.startswith("<"):
        return "feed"
    if not opening or (suffix != ".json" and not opening.startswith(("{", "["))):
        return "csv"
    first, *more = islice(filter(str.strip, opening.split("\n")), 2)
    with suppress(InvalidArgument):
        if more and isinstance(values.loads(first), dict):
            return "jsonl"
    return "json"
