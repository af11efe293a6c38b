"""Kills broadsheet's processes and restarts Postgres at random moments, and checks that nothing is lost.

It exits with an error at the first broken promise, and then leaves the site's folder and log behind.
"""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from harness.faults.campaign import Campaign
from harness.postgres import Postgres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", nargs="+", choices=["postgres", "sqlite"], default=["postgres", "sqlite"])
    parser.add_argument("--kills", type=int, default=200, help="on each database")
    parser.add_argument("--restarts", type=int, default=20, help="of Postgres")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the processes are stopped too

    def progress(counts):
        print(dict(counts), file=sys.stderr, flush=True)

    for kind in options.on:
        folder, began = Path(tempfile.mkdtemp(prefix="broadsheet-faults-")), time.monotonic()
        print(f"{kind}, in {folder}", flush=True)
        with Postgres(durable=True) if kind == "postgres" else nullcontext() as postgres:
            db = postgres.new_database() if postgres else folder / "site.db"
            with Campaign(db, folder, options.seed, postgres) as campaign:
                counts = campaign.run(options.kills, options.restarts if postgres else 0, progress)
        for name, count in sorted(counts.items()):
            print(f"  {name:26}{count:8,}")
        minutes = (time.monotonic() - began) / 60
        print(
            f"  Nothing lost, nothing counted twice, no half edition, in {minutes:.0f} minutes.", flush=True
        )
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
