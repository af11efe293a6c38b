"""The CPU time of `broadsheet cluster` and `broadsheet evaluate`. The aim is a quarter of 0.1's."""

import argparse
import os

from benchmarks import release
from benchmarks.commands import measure
from benchmarks.folding.sites import copy_of

JOBS = ("cluster:small", "cluster:globo", "evaluate:mind", "evaluate:globo")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--one-thread", action="store_true", help="keep the release's BLAS from spinning")
    options = parser.parse_args()
    if options.one_thread:
        os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    print(
        "| Command | Site | CPU s | Release's | Ratio | Peak MB | Release's |\n|---|---|---|---|---|---|---|"
    )
    for command, site in (job.split(":") for job in options.only):
        with copy_of(site) as one, copy_of(site) as other:
            measure("status", "--db", one)  # migrates it
            ours = measure(command, "--db", one)
            theirs = measure(command, "--db", other, command=release.command())
        seconds = (
            f"{ours.cpu_seconds:.0f} | {theirs.cpu_seconds:.0f} | {ours.cpu_seconds / theirs.cpu_seconds:.2f}"
        )
        peaks = f"{ours.peak_megabytes:,.0f} | {theirs.peak_megabytes:,.0f}"
        print(f"| {command} | {site} | {seconds} | {peaks} |", flush=True)


if __name__ == "__main__":
    main()
