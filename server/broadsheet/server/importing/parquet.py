"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.source import MB, Source
from broadsheet.server.importing.table import MOST_COLUMNS, Row, Table

_ROWS_AT_A_TIME, _BYTES_AT_A_TIME = 1000, 16 * MB
#: The least that a value in a list takes in memory.
_ITEM_BYTES = 8


def read(source: Source) -> Table:
    with _opened(source) as file:
        header, metadata = file.schema_arrow.names, file.metadata
    if len(header) > MOST_COLUMNS:
        raise source.error(f"has more columns than the limit of {MOST_COLUMNS:,}")
    at_a_time = _measured(source, metadata)

    def rows() -> Iterator[Row]:
        number = 0
        with _opened(source) as file:
            for batch in file.iter_batches(at_a_time, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    if any(cell is not None and cell != "" for cell in cells):
                        yield f"row {number}", cells

    return Table("parquet", ["" if name.startswith("__index_level") else name for name in header], rows())


def _measured(source: Source, metadata: Any) -> int:
    """Refuses a file that unpacks past the limit, without unpacking it. Gives the rows to read at a time.

    Repeated values take no room in the file, even uncompressed.
    """
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    size, texts = 0, []
    for at, column in enumerate(map(metadata.schema.column, range(metadata.num_columns))):
        chunks = [group.column(at) for group in groups]
        each = max(column.length, _ITEM_BYTES if column.max_repetition_level else 1)
        size += sum(max(chunk.total_uncompressed_size, chunk.num_values * each) for chunk in chunks)
        if column.physical_type == "BYTE_ARRAY":
            texts.append((column.path, chunks))
    source.check_unpacked(size)
    widest = size // max(1, metadata.num_rows)
    for path, chunks in texts:
        # A dictionary can be read as it is. Values that share a prefix cannot, so those come a few at a time.
        prefixed = any("DELTA" in encoding for chunk in chunks for encoding in chunk.encodings)
        longest = max((chunk.total_uncompressed_size for chunk in chunks), default=1)
        step = (
            max(16, min(_ROWS_AT_A_TIME, _BYTES_AT_A_TIME // max(1, longest)))
            if prefixed
            else _ROWS_AT_A_TIME
        )
        size -= sum(chunk.total_uncompressed_size for chunk in chunks)
        with _opened(source, read_dictionary=None if prefixed else [path]) as file:
            for batch in file.iter_batches(step, columns=[path], use_threads=False):
                length = sum(map(_text_bytes, batch.columns))
                size, widest = size + length, max(widest, length // max(1, batch.num_rows))
                source.check_unpacked(size)
    return max(1, min(_ROWS_AT_A_TIME, _BYTES_AT_A_TIME // max(1, widest)))


def _text_bytes(array: Any) -> int:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(kind):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(kind) else int(array.nbytes)


@contextmanager
def _opened(source: Source, **options: Any) -> Iterator[Any]:
    try:
        # Spark's INT96 times, in nanoseconds, would wrap round after the year 2262.
        options |= {"buffer_size": MB, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
        with pq.ParquetFile(source.path, **options) as file:
            yield file
    except InvalidArgument:
        raise
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        raise source.error(f"cannot be read as Parquet: {error}") from None


def _values(column: Any) -> list[Any]:
    if (wanted := _in_microseconds(column.type)) != column.type:
        column = column.cast(wanted, safe=False)
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return values


def _in_microseconds(kind: Any) -> Any:
    """The type with no nanoseconds anywhere in it, since Python's times stop at microseconds."""

    def within(field: Any) -> Any:
        return field.with_type(_in_microseconds(field.type))

    if getattr(kind, "unit", None) == "ns":
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", kind.tz)
        return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")
    if pa.types.is_struct(kind):
        return pa.struct(map(within, kind))
    if pa.types.is_map(kind):
        return pa.map_(within(kind.key_field), within(kind.item_field))
    if pa.types.is_nested(kind) and (item := within(kind.value_field)) != kind.value_field:
        return pa.large_list(item)
    return kind
