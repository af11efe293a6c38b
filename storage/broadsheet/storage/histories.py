"""All that a feed needs of its readers, in one statement."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.storage.columns import Floats
from broadsheet.storage.database import Database

_STATEMENT = """
    SELECT reader, article, kind, counted, NULL FROM events WHERE reader {0}
    UNION ALL
    SELECT id, CAST(interests AS TEXT), NULL, NULL, vector FROM readers WHERE id {0}
        AND (interests IS NOT NULL OR vector IS NOT NULL)
"""
_SQLITE = _STATEMENT.format("IN (SELECT value FROM json_each(:ids))")
_POSTGRES = _STATEMENT.format("= ANY(%(ids)s)")


class Declared(NamedTuple):
    """What a caller has said of a reader."""

    interests: Sequence[str] = ()
    vector: Floats | None = None


#: An article, a kind, and microseconds since 1970, never later than receipt; None where that is unknown.
Happening = tuple[str, str, int | None]


def of(database: Database, ids: Sequence[str]) -> tuple[dict[str, list[Happening]], dict[str, Declared]]:
    """By reader: their events in no set order, if they have any, and what is declared, if they were put."""
    if database.is_sqlite:
        rows = database.glance(_SQLITE, {"ids": json.dumps(ids)})
    else:
        rows = database.glance(_POSTGRES, {"ids": list(ids)})
    events, declared = defaultdict(list), {}
    for reader, text, kind, time, vector in rows:
        if kind:
            events[reader].append((text, kind, time))
        else:
            declared[reader] = Declared(
                json.loads(text or "[]") or (), vector and np.frombuffer(vector, "<f4")
            )
    return events, declared
