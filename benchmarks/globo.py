"""Imports all of Globo's log and clusters all its readers, giving each stage's time and memory."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import DATA
from benchmarks.commands import measure

MOST_MEGABYTES = 3000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="an empty database to fill and keep; else a temporary SQLite file")
    with tempfile.TemporaryDirectory() as folder:
        db = ["--db", parser.parse_args().db or Path(folder) / "globo.db"]
        stages = {
            "import articles": ["import", "articles", DATA / "globo" / "articles.csv.gz"],
            "import events": ["import", "events", DATA / "globo" / "clicks.csv.gz"],
            "cluster": ["cluster"],
        }
        print("| Stage | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
        peak = 0
        for name, arguments in stages.items():
            done = measure(*arguments, *db)
            peak = max(peak, done.peak_megabytes)
            print(
                f"| {name} | {done.seconds:.0f} | {done.cpu_seconds:.0f} | {done.peak_megabytes:,.0f} |",
                flush=True,
            )
        run, status = done.output, measure("status", *db).output
    for name, seconds in run["report"]["seconds"].items():
        print(f"| … {name} | {seconds:.1f} | | |")
    print(f"\n{status['articles']:,} articles and {status['events']:,} clicks stored.")
    print(f"{run['readers']:,} of {status['readers']:,} readers in {run['clusters']} clusters.")
    if run["readers"] != status["readers"] or peak > MOST_MEGABYTES:
        raise SystemExit(f"missed: every reader clustered in under {MOST_MEGABYTES:,} MB")


if __name__ == "__main__":
    main()
