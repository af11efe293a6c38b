"""The time from a click to the edition that shows it, on Globo, with the worker on, under load.

A probe is a burst of clicks on an article that nobody has read, which is enough to put it on the front page.
Its time runs from the acknowledgement to the first reply that has the article.
"""

import argparse
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np

from benchmarks import release
from benchmarks.folding.sites import copy_of, latest_clicks
from broadsheet.client import Article, Event
from harness.running import COMMAND, ids, serve_command

BURST, GIVE_UP = 8, 30
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def paced(stopping, rate, step):
    """Gives the rate that it reached."""
    began, done = time.monotonic(), 0
    while not stopping.wait(max(began + done / rate - time.monotonic(), 0)):
        step()
        done += 1
    return done / (time.monotonic() - began)


def measure(command, options):
    with copy_of("clustered") as db:
        clicks, stopping, sent, delays = latest_clicks(db, 20_000), threading.Event(), {}, {}
        with (
            serve_command(db, "--log-level", "error", command=command) as (_, news),
            ThreadPoolExecutor() as pool,
        ):
            probes = [f"probe-{n}" for n in range(options.probes + 1)]
            # Old, or being new would put them on the page.
            news.put_articles([Article(id, section="probes", published=LONG_AGO) for id in probes])

            def traffic():
                news.record([Event(random.choice(clicks)[0], random.choice(clicks)[1]) for _ in range(10)])

            def look():
                listed, now = set(ids(news.edition(limit=300))), time.monotonic()
                for id in (listed & sent.keys()) - delays.keys():
                    delays[id] = now - sent[id]

            def probe(id):
                assert id not in ids(news.edition(limit=300)), "it showed before it was clicked"
                news.record([Event(f"{id}-{n}", id) for n in range(BURST)])
                sent[id] = time.monotonic()

            def wait_for(id, patience):
                while id not in delays and time.monotonic() < sent[id] + patience:
                    time.sleep(0.05)

            loads = [
                pool.submit(paced, stopping, options.clicks / 10, traffic),
                pool.submit(paced, stopping, options.feeds, lambda: news.feed(random.choice(clicks)[0])),
                pool.submit(paced, stopping, 20, look),
            ]
            try:
                probe(probes[0])  # the worker has to start
                wait_for(probes[0], 10 * GIVE_UP)
                for id in probes[1:]:
                    time.sleep(random.uniform(0.1, 0.5))
                    probe(id)
                wait_for(probes[-1], GIVE_UP)
            finally:
                stopping.set()
            rates = [load.result() for load in loads]
    return [delays.get(id, GIVE_UP) for id in probes[1:]], 10 * rates[0], rates[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probes", type=int, default=200)
    parser.add_argument("--clicks", type=float, default=200, help="a second")
    parser.add_argument("--feeds", type=float, default=200, help="a second")
    options = parser.parse_args()
    print("| | Median s | 99th percentile | Clicks/s | Feeds/s |\n|---|---|---|---|---|")
    for name, command in (("now", COMMAND), ("release", release.command())):
        delays, clicks, feeds = measure(command, options)
        median, worst = np.quantile(delays, [0.5, 0.99])
        print(f"| {name} | {median:.2f} | {worst:.2f} | {clicks:.0f} | {feeds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
