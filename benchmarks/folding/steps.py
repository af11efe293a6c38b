"""The CPU time of a refresh after 100 new events, and of a click and a feed by readers of two sizes.

Each side runs this module in a process of its own, on its own copy of Globo.
"""

import json
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks import release
from benchmarks.folding.sites import copy_of, latest_clicks
from broadsheet.model import Event
from broadsheet.server import worker
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.storage import Database

SIZES = 100, 100_000


def at(microseconds):
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)


def cpu_seconds(step):
    began = time.process_time()
    step()
    return time.process_time() - began


def refreshing(room, side):
    if side == "release":
        import broadsheet.server.worker.editions  # noqa: F401

        return partial(worker.editions.refresh, room.mirror)
    import broadsheet.server.worker.refreshing  # noqa: F401

    return partial(worker.refreshing.Refresher(room.database).refresh, room.mirror)


def refresh(room, side, clicks):
    """Recent readers click what was lately clicked, ten a second."""
    step, seconds, last = refreshing(room, side), [], clicks[-1][2]
    step()
    for turn in range(5 if side == "release" else 40):
        new = range(100 * turn, 100 * turn + 100)
        room.record(
            [Event(clicks[-1 - n][0], clicks[-2000 - n][1], time=at(last + 100_000 * (n + 1))) for n in new]
        )
        seconds.append(cpu_seconds(step))
    return statistics.mean(seconds)


def click_and_feed(room, clicks, size):
    """One id has made the site's latest `size` clicks, as when a page sends "undefined"."""
    reader = f"undefined-{size}"
    room.record([Event(reader, article, time=at(when)) for _, article, when in clicks[-size:]])
    room.mirror.catch_up()
    feeds = [room.feeds.feed(reader)]

    def step():
        room.record([Event(reader, feeds[-1].items[0].article.id)])
        feeds.append(room.feeds.feed(reader))

    return statistics.median([cpu_seconds(step) for _ in range(25)][5:])


def measure(side, db):
    clicks = latest_clicks(db, max(SIZES))
    with Database(db) as database, Newsroom(database) as room, threadpool_limits(1):
        figures = {"refresh": refresh(room, side, clicks)}
        return figures | {str(size): click_and_feed(room, clicks, size) for size in SIZES}


def main():
    figures = {}
    for side, site in (("ours", "clustered"), ("ours", "tenth"), ("release", "clustered")):
        with copy_of(site) as db:
            python = release.python() if side == "release" else sys.executable
            figures[side, site] = json.loads(subprocess.check_output([python, "-m", __spec__.name, side, db]))
    ours, tenth, theirs = figures.values()
    print("| CPU ms | Now | Release |\n|---|---|---|")
    for name, label in (
        ("refresh", "a refresh"),
        *((str(n), f"a click and a feed, {n:,} events") for n in SIZES),
    ):
        print(f"| {label} | {1000 * ours[name]:.2f} | {1000 * theirs[name]:.2f} |")
    print(f"a refresh over the release's: {ours['refresh'] / theirs['refresh']:.3f} (at most 0.1)")
    print(f"over that with a tenth of the events: {ours['refresh'] / tenth['refresh']:.2f} (at most 1.2)")
    print(f"the larger reader over the smaller: {ours['100000'] / ours['100']:.2f} (at most 2)")


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]))) if len(sys.argv) > 1 else main()
