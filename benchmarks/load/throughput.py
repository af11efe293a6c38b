"""Editions and feeds a second for Globo's readers, against an empty handler with a reply of the same size."""

import argparse
import itertools
import random
import statistics

from benchmarks.load import sites
from benchmarks.load.baseline import PATH, baseline
from benchmarks.load.generator import encoded, rate, stub
from broadsheet.client import Client
from broadsheet.wire import METHODS

ROUNDS, BATCH, RETURNING = 11, 100, 10_000


def audiences():
    """The latest readers, who fit in a server's memory, and all the readers in random order, who do not."""
    everybody = list(map(str, dict.fromkeys(sites.globo_clicks()["user_id"].to_pylist()[::-1])))
    return everybody[:RETURNING], random.Random(0).sample(everybody, len(everybody))


def feeds(readers):
    return [encoded("GetFeed", reader=reader) for reader in readers]


def batches(readers):
    asked = [{"reader": reader} for reader in readers]
    return [encoded("BatchGetFeeds", requests=asked[at : at + BATCH]) for at in range(0, len(asked), BATCH)]


def compare(address, key, name, requests, each, seconds):
    """Answers a second, the baseline's calls a second, and an answer's bytes. They take turns."""
    with stub(address, METHODS[name].path, key) as ours:
        size = round(statistics.mean(len(ours(request)) for request in requests[-20:]) / each)
        with baseline(size) as other, stub(other, PATH) as empty:
            turns = [
                (ours, itertools.cycle(requests)),
                (empty, itertools.repeat(encoded("GetFeed", reader="1"))),
            ]
            rounds = [[rate(*turn, seconds) for turn in turns] for _ in range(ROUNDS)]
    measured, most = map(statistics.median, zip(*rounds, strict=True))
    return measured * each, most, size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each round")
    seconds, site, (returning, everybody) = parser.parse_args().seconds, sites.globo(), audiences()
    misses = {"the learned ranking is on": not sites.learned(site)}
    with sites.served(site, "--no-worker") as (_, address, key), Client(address, key=key) as news:
        for at in range(0, RETURNING, BATCH):
            assert any(feed.source == "edition" for feed in news.feeds(returning[at : at + BATCH]))
        clusters = [cluster.id for cluster in news.clusters()]
        half = len(everybody) // 2
        rows = [
            ("Editions, whole", "GetEdition", [encoded("GetEdition", cluster=c) for c in clusters], 1, 0.8),
            ("Feeds, readers in memory", "GetFeed", feeds(returning), 1, 0.4),
            ("Feeds in batches, readers in memory", "BatchGetFeeds", batches(returning), BATCH, 1.5),
            ("Feeds, readers from the database", "GetFeed", feeds(everybody[:half]), 1, 0.4),
            (
                "Feeds in batches, readers from the database",
                "BatchGetFeeds",
                batches(everybody[half:]),
                BATCH,
                1.5,
            ),
        ]
        print("| Load | Bytes each | A second | Baseline | Ratio | Target |\n|---|---|---|---|---|---|")
        for title, name, requests, each, target in rows:
            ours, most, size = compare(address, key, name, requests, each, seconds)
            print(
                f"| {title} | {size:,} | {ours:,.0f} | {most:,.0f} | {ours / most:.2f} | {target} |",
                flush=True,
            )
            misses[title.lower()] = ours < target * most
        news.feeds(returning[:BATCH])
        through = rate(news.feed, itertools.cycle(returning[:BATCH]), seconds)
        print(
            f"\nOne Python client, which also decodes them, gets {through:,.0f} feeds a second from memory."
        )
    sites.verdict(misses)


if __name__ == "__main__":
    main()
