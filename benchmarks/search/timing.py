"""Timing by the processor time of the one thread that does the work."""

import time
from dataclasses import dataclass

import numpy as np


def timed(function, *arguments, **options):
    """The result, and the seconds it took."""
    start = time.thread_time()
    result = function(*arguments, **options)
    return result, time.thread_time() - start


def race(*functions, rounds=5):
    """Each function's best time. They take turns, so that a slow spell of the machine hits them all."""
    return np.min([[timed(function)[1] for function in functions] for _ in range(rounds)], axis=0).tolist()


@dataclass
class Contender:
    """One index at one setting. `search` maps queries to rows."""

    family: str
    setting: str
    build_seconds: float | None  # None unless it was built in this run
    search: object
    memory: float = 0.0  # as a multiple of the vectors', where it is known
    recall: float = 0.0
    batched: float = 0.0  # queries a second, all in one call
    single: float = 0.0  # and one a call


def measure(workload, contenders, rounds=3):
    """Fill in the recall and speeds of `contenders`. Slow ones answer fewer single queries."""
    queries, runs, counts = workload.queries, [], []
    for contender in contenders:
        rows, seconds = timed(contender.search, queries)
        contender.recall = workload.recall(rows)
        _, one = timed(contender.search, queries[:1])
        few = queries[: int(np.clip(0.3 / max(one, seconds / len(queries)), 20, len(queries)))]
        runs.append(lambda search=contender.search: search(queries))
        runs.append(lambda search=contender.search, few=few: [search(query) for query in few[:, None]])
        counts += [len(queries), len(few)]
    speeds = np.divide(counts, race(*runs, rounds=rounds)).reshape(-1, 2).tolist()
    for contender, (batched, single) in zip(contenders, speeds, strict=True):
        contender.batched, contender.single = batched, single
    return contenders
