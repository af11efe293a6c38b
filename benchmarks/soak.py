"""Runs `broadsheet serve` and its worker under mixed load, and exits 1 unless their memory levels off."""

import argparse
import signal
import sys
import tempfile
import time
from pathlib import Path

import psutil

from broadsheet.storage import Database
from harness.faults.soaking import MixedLoad, levels_off, thirds
from harness.faults.traffic import Traffic
from harness.running import serve_command

SAMPLE_SECONDS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--pace", type=float, default=1, help="the most turns of the load a second")
    parser.add_argument("--strangers", type=int, default=80, help="readers never seen before, in each turn")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too

    with (
        tempfile.TemporaryDirectory() as folder,
        Database(db := Path(folder, "site.db")) as database,
        serve_command(db) as (server, news),
    ):
        traffic = Traffic(news, seed=0)
        traffic.stock(database)
        load, serving = MixedLoad(traffic, options.strangers), psutil.Process(server.pid)
        working = max(serving.children(), key=lambda child: child.memory_info().rss)
        processes, megabytes = {"server": serving, "worker": working}, {"server": [], "worker": []}
        began, turns = time.monotonic(), 0
        while (elapsed := time.monotonic() - began) < options.minutes * 60:
            load.turn()
            turns += 1
            while len(megabytes["server"]) < elapsed / SAMPLE_SECONDS:
                for name, process in processes.items():
                    megabytes[name].append(process.memory_info().rss / 1e6)
                print(
                    f"{elapsed:.0f} s, {turns} turns", *(m[-1] for m in megabytes.values()), file=sys.stderr
                )
            time.sleep(max(0, began + elapsed + 1 / options.pace - time.monotonic()))
        status = news.status()

    print(f"{turns:,} turns, {turns * options.strangers:,} strangers, {status.run.id} runs")
    print(f"left: {status.articles:,} articles, {status.readers:,} readers, {status.events:,} events")
    for name, samples in megabytes.items():
        medians = ", ".join(f"{third:.1f}" for third in thirds(samples))
        verdict = "levels off" if levels_off(samples) else "STILL GROWS"
        print(f"{name}: {medians} MB in each third, peak {max(samples):.1f}: {verdict}")
    sys.exit(0 if all(map(levels_off, megabytes.values())) else 1)


if __name__ == "__main__":
    main()
