"""Feed latency with 1,000,000 readers against 100,000, and the server's peak memory with the million.

The worker is on, and clicks arrive while feeds are timed.
"""

import random
import re
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.load import sites
from benchmarks.load.busy import busy
from benchmarks.load.generator import stub
from benchmarks.load.throughput import feeds
from broadsheet.wire import METHODS

SIZES, ROUNDS, CALLS = (100_000, 1_000_000), 20, 2000
SLOWER, MOST_MEGABYTES = 1.2, 600


def peak_megabytes(process):
    """Its peak resident memory since the last call."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
    return round(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6)


def milliseconds(call, request):
    began = time.perf_counter()
    call(request)
    return (time.perf_counter() - began) * 1000


def main():
    chance, paths = random.Random(0), [sites.generated(size) for size in SIZES]
    with ExitStack() as stack:
        servers = []
        for size, path in zip(SIZES, paths, strict=True):
            clicks = [(f"r{chance.randrange(size)}", f"a{chance.randrange(1000)}") for _ in range(20_000)]
            servers.append(stack.enter_context(busy(path, clicks)))
        calls = [stack.enter_context(stub(each.grpc, METHODS["GetFeed"].path, each.key)) for each in servers]
        times, peaks = [[] for _ in SIZES], [[peak_megabytes(server.process)] for server in servers]
        for _ in range(ROUNDS):  # enough readers to fill the cache twice
            for size, server, call, found in zip(SIZES, servers, calls, times, strict=True):
                readers = [f"r{chance.randrange(size)}" for _ in range(CALLS)]
                with server.clicking():
                    found += [milliseconds(call, request) for request in feeds(readers)]
        for server, peak in zip(servers, peaks, strict=True):
            assert server.news.feed("r0").source == "edition"
            peak.append(peak_megabytes(server.process))
            server.news.audit()  # a server does this every hour
            peak.append(peak_megabytes(server.process))

    print("| Readers | p50, ms | p99, ms | Peak MB: starting | serving | auditing |\n" + "|---" * 6 + "|")
    cuts = [statistics.quantiles(found, n=100) for found in times]
    for size, cut, peak in zip(SIZES, cuts, peaks, strict=True):
        print(f"| {size:,} | {cut[49]:.2f} | {cut[98]:.2f} | {' | '.join(map(str, peak))} |")
    print(f"\nThe median with the million is {(ratio := cuts[1][49] / cuts[0][49]):.2f} times the other.")
    sites.verdict({"latency": ratio > SLOWER, "memory": max(peaks[1][1:]) >= MOST_MEGABYTES})


if __name__ == "__main__":
    main()
