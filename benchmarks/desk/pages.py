"""Each dashboard page's time with 1,000,000 readers, against its time with 100,000.

Each is a median. Every request meets a new application, so none gains from an earlier one's survey.
"""

import statistics
import sys
import time
from contextlib import ExitStack

from benchmarks.load.sites import generated
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.web import WebOptions
from broadsheet.server.web.app import make_app
from broadsheet.storage import Database

SIZES, ROUNDS, TARGET = (100_000, 1_000_000), 15, 2
PAGES = (
    "/",
    "/clusters/{cluster}",
    "/readers",
    "/reader?id=r{round}",
    "/articles",
    "/articles?q=absent",
    "/article?id=a{round}",
    "/rules",
    "/rule?action=cap&kind=section&name=section+1&share=10",
    "/health",
)


def main():
    with ExitStack() as stack:
        rooms = [
            stack.enter_context(Newsroom(stack.enter_context(Database(generated(size))))) for size in SIZES
        ]
        ratios = []
        for path in PAGES:
            times = [[] for _ in rooms]
            for round in range(ROUNDS):
                for room, taken in zip(rooms, times, strict=True):
                    app = make_app(room, Keyring(room.database), WebOptions())
                    for name in app.jinja_env.list_templates():
                        app.jinja_env.get_template(name)
                    url = path.format(cluster=room.mirror.view.clusters.ids[0], round=round)
                    started = time.perf_counter()
                    assert app.test_client().get(url).status_code == 200, url
                    taken.append(1000 * (time.perf_counter() - started))
            small, large = map(statistics.median, times)
            ratios.append(large / small)
            print(f"{path[:22]:24}{small:7.1f} ms {large:7.1f} ms {large / small:6.2f} times")
    return max(ratios) > TARGET


if __name__ == "__main__":
    sys.exit(main())
