"""Feed latency with 1,000,000 readers against 100,000, and the server's peak memory with the million."""

import random
import re
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.load import sites
from benchmarks.load.generator import stub
from benchmarks.load.throughput import feeds
from broadsheet.client import Client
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
        servers = [stack.enter_context(sites.served(path, "--no-worker")) for path in paths]
        calls = [stack.enter_context(stub(at, METHODS["GetFeed"].path, key)) for _, at, key in servers]
        clients = [stack.enter_context(Client(at, key=key)) for _, at, key in servers]
        times, peaks = [[] for _ in SIZES], [[peak_megabytes(process)] for process, *_ in servers]
        for _ in range(ROUNDS):  # enough readers to fill the cache twice
            for size, call, found in zip(SIZES, calls, times, strict=True):
                readers = [f"r{chance.randrange(size)}" for _ in range(CALLS)]
                found += [milliseconds(call, request) for request in feeds(readers)]
        for news, (process, *_), peak in zip(clients, servers, peaks, strict=True):
            assert news.feed("r0").source == "edition"
            peak.append(peak_megabytes(process))
            news.audit()  # a server does this every hour
            peak.append(peak_megabytes(process))

    print("| Readers | p50, ms | p99, ms | Peak MB: starting | serving | auditing |\n" + "|---" * 6 + "|")
    cuts = [statistics.quantiles(found, n=100) for found in times]
    for size, cut, peak in zip(SIZES, cuts, peaks, strict=True):
        print(f"| {size:,} | {cut[49]:.2f} | {cut[98]:.2f} | {' | '.join(map(str, peak))} |")
    print(f"\nThe median with the million is {(ratio := cuts[1][49] / cuts[0][49]):.2f} times the other.")
    sites.verdict({"latency": ratio > SLOWER, "memory": max(peaks[1][1:]) >= MOST_MEGABYTES})


if __name__ == "__main__":
    main()
