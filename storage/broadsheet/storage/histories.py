"""All that a feed needs of its readers, in one statement."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.storage.columns import Floats
from broadsheet.storage.database import Database

# The events come as one JSON value, since the driver would give up the GIL for each row.
_STATEMENT = """
    SELECT NULL, CAST({events} AS TEXT), NULL FROM (
        SELECT reader, article, kind, counted FROM events WHERE reader {among}
        ORDER BY reader, counted, article
    ) AS theirs
    UNION ALL
    SELECT id, CAST(interests AS TEXT), vector FROM readers WHERE id {among}
        AND (interests IS NOT NULL OR vector IS NOT NULL)
"""
_SQLITE = _STATEMENT.format(
    events="json_group_array(json_array(reader, article, kind, counted))",
    among="IN (SELECT value FROM json_each(:ids))",
)
_POSTGRES = _STATEMENT.format(
    events="json_agg(json_build_array(reader, article, kind, counted))", among="= ANY(%(ids)s)"
)


class Declared(NamedTuple):
    """What a caller has said of a reader."""

    interests: Sequence[str] = ()
    vector: Floats | None = None


#: An article, a kind, and microseconds since 1970, never later than receipt; None where that is unknown.
EventRow = tuple[str, str, int | None]


def of(database: Database, ids: Sequence[str]) -> tuple[dict[str, list[EventRow]], dict[str, Declared]]:
    """By reader: their events, if they have any, and their interests and vector, if they have either.

    Events with the same time, or with none, are by article, so that no feed depends on how they were stored.
    """
    if database.is_sqlite:
        rows = database.raw_select(_SQLITE, {"ids": json.dumps(ids)})
    else:
        rows = database.raw_select(_POSTGRES, {"ids": list(ids)})
    events, declared = defaultdict(list), {}
    for id, text, vector in rows:
        values = json.loads(text or "[]") or ()
        if id is not None:
            declared[id] = Declared(values, vector and np.frombuffer(vector, "<f4"))
            continue
        for reader, article, kind, time in values:
            events[reader].append((article, kind, time))
    return events, declared
