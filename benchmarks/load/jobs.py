"""Feed latency on Globo while a run and a reindex go on, against the same load on an idle server."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.load import sites
from benchmarks.load.generator import latencies, stub
from benchmarks.load.throughput import audiences, feeds
from broadsheet.client import Client
from broadsheet.wire import METHODS

PER_SECOND, IDLE_SECONDS, LONGEST, TARGET = 300, 30, 3600, 3


def main():
    requests = feeds(audiences()[0])
    with (
        sites.served(sites.globo(), "--no-worker") as (_, address, key),
        stub(address, METHODS["GetFeed"].path, key) as call,
        Client(address, key=key) as news,
        ThreadPoolExecutor(1) as operator,
    ):

        def during(job):
            """Until three seconds after it, so that the server's own move to its result counts."""
            done = operator.submit(lambda: (job(), time.sleep(3)))
            found = latencies(
                call, itertools.cycle(requests), PER_SECOND, lambda s: done.done() or s > LONGEST
            )
            done.result()
            return found

        for request in requests:
            call(request)
        phases = {
            "idle": during(lambda: time.sleep(IDLE_SECONDS)),
            "a reindex": during(lambda: news.reindex(index="lsh")),
            "a run": during(news.run_worker),
            "idle again": during(lambda: time.sleep(IDLE_SECONDS)),
        }
    idle = min(np.percentile(phases[name], 99) for name in ("idle", "idle again"))  # the harder to match
    print("| During | Calls | p50, ms | p99, ms | Longest, ms | p99 ÷ idle |\n|---|---|---|---|---|---|")
    for name, found in phases.items():
        usual, slow = np.percentile(found, [50, 99])
        print(
            f"| {name} | {len(found):,} | {usual:.2f} | {slow:.2f} | {found.max():.0f} | {slow / idle:.2f} |"
        )
    print("\nNo call failed.")  # one that did would have raised
    busy = ("a reindex", "a run")
    sites.verdict({f"p99 during {name}": np.percentile(phases[name], 99) > TARGET * idle for name in busy})


if __name__ == "__main__":
    main()
