"""Removes what is no longer needed, a little at a time, so that live writes never wait long."""

from datetime import datetime, timedelta

from broadsheet.server.newsroom.settings import settings_of
from broadsheet.server.worker.lease import Lease
from broadsheet.storage import articles, deletions, site, spaces

#: A process that has not followed the database for this long loads everything afresh.
DELETIONS_KEPT = timedelta(hours=1)
_ROWS_IN_A_WRITE = 5000


def tidy(lease: Lease, now: datetime) -> None:
    """Deletes old spaces, the log of old deletions, and articles past the operator's `keep_expired_hours`."""
    with lease.database.read() as transaction:
        hours, unused = settings_of(site.get(transaction)).keep_expired_hours, spaces.unused(transaction)
    for space in unused:
        more = True
        while more:
            with lease.write() as write:
                more = spaces.shrink(write, space, _ROWS_IN_A_WRITE)
    while hours:
        with lease.write() as write:
            ids = articles.expired(write, now - timedelta(hours=hours), _ROWS_IN_A_WRITE)
            if not articles.remove(write, ids, now):
                break
            site.change(write, content_version=write.version)
    with lease.write() as write:
        deletions.forget(write, now - DELETIONS_KEPT)
