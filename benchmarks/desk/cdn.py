"""Editions a second, through an nginx cache. Needs `nginx` and `wrk`.

Everything runs on loopback and shares the machine's cores. Requests go to all editions in turn.
"""

import shutil
import sys
import tempfile
import time
from collections import Counter

import psutil

from benchmarks.load import wrk
from benchmarks.load.sites import generated
from broadsheet.client import Client, Rule
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.service import serving
from broadsheet.server.web import WebOptions
from broadsheet.storage import Database
from harness.nginx import cache_before


def load(address, names, seconds):
    """Requests a second."""
    requests = [wrk.http(f"/editions/{name}.json?limit=30") for name in names]
    return wrk.drive(psutil.Process(), address, requests, seconds).per_second


def retraction_seconds(elsewhere, news):
    """From another newsroom's write until the server stops giving the article."""
    article = news.edition(limit=1).items[0].article.id
    started = time.perf_counter()
    elsewhere.rules.put(Rule("block", article=article))
    while news.edition(limit=1).items[0].article.id == article:
        time.sleep(0.005)
    return time.perf_counter() - started


def main():
    sys.stdout.reconfigure(line_buffering=True)
    options = WebOptions(public=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        Database(shutil.copy(generated(100_000), folder)) as database,
        serving(database, worker=False, dedicated=True, web_port=0, web=options) as address,
        Client(address) as news,
    ):
        with Newsroom(database) as elsewhere:
            slowest = max(retraction_seconds(elsewhere, news) for _ in range(10))
        print(f"the slowest of 10 retractions reached the server in {slowest:.2f} s")
        names = ["front", *(cluster.id for cluster in news.clusters())]
        with cache_before(address.web) as (cache, log):
            seconds = 2 * options.max_age  # whole lifetimes, so that the share is that of a long run
            print(f"{len(names)} editions of 30 articles through nginx, for {seconds} s:")
            rate = load(cache, names, seconds)
            time.sleep(0.3)  # for nginx to flush its log
            outcomes = Counter(log.read_text().split())
    passed = outcomes.total() - outcomes["HIT"] - outcomes["-"]
    print(f"  {rate:,.0f} a second; {dict(outcomes)}")
    print(
        f"  {passed:,} of {outcomes.total():,} requests reached broadsheet: {passed / outcomes.total():.4%}"
    )


if __name__ == "__main__":
    main()
