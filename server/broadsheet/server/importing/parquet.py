"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from broadsheet.server.importing.source import MB, Source
from broadsheet.server.importing.table import Row, Table

_ROWS_AT_A_TIME = 1000


def read(source: Source) -> Table:
    with _opened(source) as file:
        header, metadata = file.schema_arrow.names, file.metadata
    # Runs of one value take no room even uncompressed, so each cell counts for a byte at least.
    unpacked = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    source.check_unpacked(max(unpacked, metadata.num_rows * metadata.num_columns))

    def rows() -> Iterator[Row]:
        number = 0
        with _opened(source) as file:
            for batch in file.iter_batches(_ROWS_AT_A_TIME, use_threads=False):
                for cells in zip(*map(_values, batch.columns), strict=True):
                    number += 1
                    if any(cell is not None and cell != "" for cell in cells):
                        yield f"row {number}", cells

    return Table("parquet", ["" if name.startswith("__index_level") else name for name in header], rows())


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        with pq.ParquetFile(source.path, buffer_size=MB, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, OverflowError, UnicodeError) as error:
        raise source.error(f"cannot be read as Parquet: {error}") from None


def _values(column: Any) -> list[Any]:
    if pa.types.is_timestamp(column.type):  # Python's times stop at microseconds
        column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    return values
