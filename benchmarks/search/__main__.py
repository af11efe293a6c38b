"""Print the table of search targets. Exits 1 if a target is missed."""

import argparse
import sys
from pathlib import Path

import faiss
import numba
from llvmlite import binding
from threadpoolctl import threadpool_limits

from benchmarks.search import contenders, plot, targets, workloads
from broadsheet.server.index import warm

REAL = ("mind", "vnexpress", "sift")
PARTS = ("kdtree", *REAL, "million")


def machine():
    """The processor that the kernels are compiled for, and its widest vector instructions."""
    name = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES
    features = binding.get_host_cpu_features().flatten() if features is None else features
    found = [
        label for flag, label in (("+avx512f", "AVX-512"), ("+avx2", "AVX2")) if flag in features.split(",")
    ]
    return ", ".join([name, *found[:1]])


def rows(options):
    if "kdtree" in options.only:
        yield from targets.kdtree(3)
        yield from targets.kdtree(8)
    curves = {}
    for name in filter(options.only.__contains__, REAL):
        workload = getattr(workloads, name)()
        peers = [*contenders.hnsw(workload, options.reuse), *contenders.ivf(workload, options.reuse)]
        measured = targets.at_target(workload, peers)
        yield from targets.real(workload, measured)
        if name == "mind":
            yield from targets.rare_filter(workload)
            yield from targets.dot(workload)
        if options.plot:
            title = "{}, {:,} × {}".format(workload.name, *workload.vectors.shape)
            curves[title] = targets.curves(workload, peers, measured)
    if curves:
        plot.draw(curves, machine(), options.plot)
    if "million" in options.only:
        yield from targets.million(options.reuse)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--reuse", action="store_true", help="search FAISS's last builds again, and compare no build times"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw recall against speed there")
    options = parser.parse_args()
    threadpool_limits(1)
    faiss.omp_set_num_threads(1)
    warm("cosine")
    print(f"One thread, k = {workloads.K}, {machine()}, FAISS {faiss.__version__}\n")
    print("| Work | Ours | Peer | Ratio | Target |\n|---|---|---|---|---|")
    met = True
    for row in rows(options):
        target = "" if row.target is None else f"{'≤' if row.at_most else '≥'} {row.target:g}"
        ratio = f"{row.ratio:.2f}" if row.ratio < 10 else f"{row.ratio:.0f}"
        print(
            f"| {row.work} | {row.ours} | {row.peer} | {ratio} | {target}{'' if row.met else ', missed'} |",
            flush=True,
        )
        met &= row.met
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
