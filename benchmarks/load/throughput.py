"""Feeds and editions a second for Globo's readers, beside release 0.1 and an empty gRPC handler.

It needs `wrk` and `nghttpx`. With `--pgvector`, it goes on to single searches through the Python client.
"""

import argparse
import itertools
import json
import random
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import release
from benchmarks.load import sites, wrk
from benchmarks.load.baseline import PATH, baseline
from benchmarks.load.busy import busy
from benchmarks.load.generator import encoded
from broadsheet.client import Client
from broadsheet.wire import METHODS
from harness.running import COMMAND

BATCH, RETURNING, STEADY_CONNECTIONS = 100, 5000, 32
#: A load gets this many readers who are not in memory for each of its seconds, and must not use them up.
NEW_A_SECOND = 12_000
FEED, FEEDS = METHODS["GetFeed"].path, METHODS["BatchGetFeeds"].path
MEMORY, DATABASE = "readers in memory", "readers from the database"
EMPTY, STEADY = ("an empty handler", "gRPC"), (f"feeds, {MEMORY}, at half the rate", "HTTP")


def audiences():
    """The latest readers, who fit in a server's memory, and all the readers in random order, who do not."""
    everybody = list(map(str, dict.fromkeys(sites.globo_clicks()["user_id"].to_pylist()[::-1])))
    return everybody[:RETURNING], random.Random(0).sample(everybody, len(everybody))


def feeds(readers):
    return [encoded("GetFeed", reader=reader) for reader in readers]


def chunks(readers):
    return [readers[at : at + BATCH] for at in range(0, len(readers), BATCH)]


class Turns:
    """One server's loads. `found` has each one's rounds, by its title and transport."""

    def __init__(self, server, bridge, returning, everybody, seconds):
        self.server, self.bridge, self.returning, self.seconds = server, bridge, returning, seconds
        self._everybody = itertools.cycle(everybody)
        self.found, self.lookups = defaultdict(list), defaultdict(Counter)

    def readers(self, kind):
        if kind == DATABASE:
            return list(itertools.islice(self._everybody, NEW_A_SECOND * self.seconds))
        return self.returning

    def warm(self):
        for some in chunks(self.returning):
            assert any(feed.source == "edition" for feed in self.server.news.feeds(some, 1))

    def drive(self, title, transport, requests, each=1, **options):
        server, before = self.server, Counter(self.server.counted("reader_lookups"))
        address = self.bridge if transport.endswith("gRPC") else server.web
        load = wrk.drive(server.process, address, requests, self.seconds, **options)
        assert DATABASE not in title or load.calls < len(requests), "raise NEW_A_SECOND"
        self.lookups[title, transport] += Counter(server.counted("reader_lookups")) - before
        scaled = {name: getattr(load, name) / each for name in ("bytes_each", "cpu_microseconds")}
        self.found[title, transport].append(load._replace(per_second=load.per_second * each, **scaled))
        return load

    def over_grpc(self, kind, transport):
        requests = [wrk.grpc(FEED, self.server.key, request) for request in feeds(self.readers(kind))]
        return self.drive(f"feeds, {kind}", transport, requests)

    def over_http(self, kind, title=None, **options):
        requests = [self._json(FEED, {"reader": reader}) for reader in self.readers(kind)]
        return self.drive(title or f"feeds, {kind}", "HTTP", requests, **options)

    def batches(self, kind):
        asked = ({"requests": [{"reader": reader} for reader in some]} for some in chunks(self.readers(kind)))
        requests = [self._json(FEEDS, each) for each in asked]
        self.drive(f"feeds in batches of {BATCH}, {kind}", "HTTP", requests, BATCH, connections=2)

    def editions(self, transport):
        names = ["front", *(cluster.id for cluster in self.server.news.clusters())]
        paths = [f"/editions/{name}.json?limit=30" for name in names]
        self.drive("editions of 30", transport, [wrk.http(path, self.server.key) for path in paths])

    def _json(self, path, request):
        return wrk.http(path, self.server.key, json.dumps(request).encode())


def released_round(turns):
    """Gives the bytes of a feed."""
    turns.warm()
    with turns.server.clicking():
        size = turns.over_grpc(MEMORY, "0.1, gRPC").bytes_each
        turns.editions("0.1, HTTP")
        turns.over_grpc(DATABASE, "0.1, gRPC")
    return size


def present_round(turns):
    turns.warm()
    with turns.server.clicking():
        turns.over_grpc(MEMORY, "gRPC")
        most = turns.over_http(MEMORY).per_second
        pause = round(1000 * STEADY_CONNECTIONS / (most / 2))
        turns.over_http(MEMORY, STEADY[0], connections=STEADY_CONNECTIONS, pause_ms=pause)
        turns.editions("HTTP")
        turns.batches(MEMORY)
        turns.over_http(DATABASE)
        turns.batches(DATABASE)


def python_client(turns):
    """Feeds a second for one thread, which also decodes them."""
    server, readers, rates = turns.server, itertools.cycle(turns.returning), {}
    turns.warm()
    with server.clicking(), Client(f"http://{server.web}", key=server.key) as over_http:
        for transport, news in (("gRPC", server.news), ("HTTP", over_http)):
            count, began = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - began) < turns.seconds:
                news.feed(next(readers))
                count += 1
            rates[transport] = count / elapsed
    return rates


def report(found, lookups):
    """Prints the tables, and gives which targets were missed."""
    print("| Load | Over | Bytes each | A second | CPU each, µs | From memory |\n|---|---|---|---|---|---|")
    for name, loads in sorted(found.items()):
        _, rate, size, _, _, cpu = map(median, zip(*loads, strict=True))
        share = f"{lookups[name]['memory'] / lookups[name].total():.0%}" if lookups.get(name) else ""
        assert bool(share) == ("feeds" in name[0]), f"{name}: a gRPC call that fails has the status 200"
        print(f"| {' | '.join(name)} | {size:,.0f} | {rate:,.0f} | {cpu:,.0f} | {share} |")
    targets = [
        (f"feeds, {MEMORY}", (f"feeds, {MEMORY}", "0.1, gRPC"), 3),
        (f"feeds, {MEMORY}", EMPTY, 1),
        (f"feeds, {DATABASE}", (f"feeds, {DATABASE}", "0.1, gRPC"), 2.5),
        ("editions of 30", ("editions of 30", "0.1, HTTP"), 6),
    ]
    print("\n| Over HTTP | Against | By rate | By CPU time | Target |\n|---|---|---|---|---|")
    misses = {
        f"{title} over {transport} came from memory": found_in["memory"] < 0.95 * found_in.total()
        for (title, transport), found_in in lookups.items()
        if MEMORY in title
    }
    for title, peer, target in targets:
        pairs = list(zip(found[title, "HTTP"], found[peer], strict=True))
        by_rate = median(ours.per_second / theirs.per_second for ours, theirs in pairs)
        by_cpu = median(theirs.cpu_microseconds / ours.cpu_microseconds for ours, theirs in pairs)
        against = peer[0] if peer == EMPTY else peer[1]
        print(f"| {title} | {against} | {by_rate:.2f} × | {by_cpu:.2f} × | {target} × |")
        misses[f"{title} against {against}"] = by_rate < target
    _, rate, _, usual, slow, _ = map(median, zip(*found[STEADY], strict=True))
    print(
        f"\nAt {rate:,.0f} feeds a second, the median is {usual:.2f} ms and the p99 {slow:.2f} ms:", end=" "
    )
    print(f"{slow / usual:.1f} ×, against a target of at most 3.")
    return misses | {"a feed's p99": slow > 3 * usual}


def measured(site, rounds, seconds):
    returning, everybody = audiences()
    clicks = sites.latest_globo_clicks()
    with ExitStack() as stack:

        def start(command):
            server = stack.enter_context(busy(site, clicks, command))
            return Turns(server, stack.enter_context(wrk.bridge(server.grpc)), returning, everybody, seconds)

        with ThreadPoolExecutor() as pool:
            old, new = pool.map(start, (release.command(), COMMAND))
        for _ in range(rounds):  # in turns, so that noise falls on all alike
            size = released_round(old)
            with baseline(round(size)) as (process, address), wrk.bridge(address) as bridge:
                requests = [wrk.grpc(PATH, "", request) for request in feeds(returning[:1])]
                old.found[EMPTY].append(wrk.drive(process, bridge, requests, seconds))
            present_round(new)
        misses = report(old.found | new.found, old.lookups | new.lookups)
        misses["the learned ranking is on"] = not sites.learned(new.server.db)
        rates = ", ".join(f"{rate:,.0f} over {transport}" for transport, rate in python_client(new).items())
    print(f"Feeds a second for one thread of the Python client, through {RETURNING:,} readers: {rates}.\n")
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--site", type=Path, help="Globo as release 0.1 clustered it; else that is done first"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=2, help="for each load")
    parser.add_argument("--pgvector", type=Path, metavar="BIN", help="the bin folder of a Postgres with it")
    given = parser.parse_args()
    misses = measured(given.site or sites.globo(released=True), given.rounds, given.seconds)
    if given.pgvector:
        from benchmarks.search_service import compare  # it needs the benchmarks' group of packages

        leads = compare(given.pgvector, with_milvus=False)
        misses |= {f"searches with {name} filter": lead < 1.5 for name, lead in leads.items()}
    sites.verdict(misses)


if __name__ == "__main__":
    main()
