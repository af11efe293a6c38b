"""Column types that behave alike on SQLite and Postgres."""

from datetime import UTC, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, ColumnElement, Dialect, LargeBinary, Text, TypeDecorator, type_coerce

Floats: TypeAlias = NDArray[np.float32]

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)

#: Ids sort by their bytes, whatever the database's locale.
Id = Text().with_variant(Text(collation="C"), "postgresql")


class Instant(TypeDecorator[datetime]):
    """A time, kept as microseconds since 1970 in UTC: SQLite's own type would drop the offset."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else (value - EPOCH) // MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * MICROSECOND


def microseconds(column: ColumnElement[Any]) -> ColumnElement[int]:
    """An `Instant` as its stored integer, for reading many without making a datetime of each."""
    return type_coerce(column, BigInteger)


class Array(TypeDecorator[NDArray[Any]]):
    """A one-dimensional array, kept as its bytes in the given little-endian dtype."""

    impl = LargeBinary
    cache_ok = True

    def __init__(self, dtype: str) -> None:
        super().__init__()
        self.dtype = dtype

    def process_bind_param(self, value: NDArray[Any] | None, dialect: Dialect) -> bytes | None:
        return None if value is None else np.asarray(value, self.dtype).tobytes()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> NDArray[Any] | None:
        return None if value is None else np.frombuffer(value, self.dtype)
