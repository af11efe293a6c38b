"""Feed latency on Globo while a run and a reindex go on, against the same load with no job.

The worker is on and clicks arrive throughout.
"""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.load import sites
from benchmarks.load.busy import busy
from benchmarks.load.generator import latencies, stub
from benchmarks.load.throughput import audiences, feeds
from broadsheet.wire import METHODS

PER_SECOND, IDLE_SECONDS, LONGEST, TARGET = 300, 30, 3600, 3


def main():
    requests = feeds(audiences()[0])
    with (
        busy(sites.globo(), sites.latest_globo_clicks()) as server,
        stub(server.grpc, METHODS["GetFeed"].path, server.key) as call,
        server.clicking(),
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
            "a reindex": during(lambda: server.news.reindex(index="lsh")),
            "a run": during(server.news.run_worker),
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
    jobs = ("a reindex", "a run")
    sites.verdict({f"p99 during {name}": np.percentile(phases[name], 99) > TARGET * idle for name in jobs})


if __name__ == "__main__":
    main()
