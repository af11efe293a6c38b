"""Trying new articles: a bandit for each cluster, by upper confidence bounds on the click rate."""

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints

TRIALS = 5
"""The most articles that one edition tries at a time."""
NEW_FOR = 86400.0
"""Active seconds for which an article may be tried."""
# A trial ends once an average article would have had this many clicks. A good one is trending by then.
BUDGET = 10.0
# What other clusters make of an article counts for this much of a cluster's own evidence.
HEARSAY = 0.25


def trial_bounds(shown: Floats, hits: Floats, rate: float, nearness: Floats) -> Floats:
    """For each cluster and entry, the best that the article's click rate may plausibly be.

    In units of the site's click `rate`, so a trial is worth going on with above 1; 0 once it has had its
    budget. The last cluster is the front page, whose evidence is everybody's. It changes `hits`.
    """
    expected = shown * rate
    for table in (hits, expected):
        everybody = table.sum(axis=0)
        table += HEARSAY * (everybody - table)
        table[-1] = everybody
    # The posterior is a gamma distribution, whose prior is worth one click and favours what is near.
    shape, scale = hits + 1, 1 / (expected + np.exp(-nearness / 2))
    return np.where(expected < BUDGET, (shape + 2 * np.sqrt(shape)) * scale, 0.0)


def weave(order: Ints, trials: Ints, share: float) -> Ints:
    """`order` with its `trials` moved up, where need be, to the last place in each 1 / `share`."""
    woven: list[int] = order.tolist()
    every = int(np.ceil(1 / share))
    for turn, trial in enumerate(trials.tolist(), 1):
        if trial in woven[: turn * every]:
            continue
        if trial in woven:
            woven.remove(trial)
        woven.insert(turn * every - 1, trial)
    return np.array(woven[: len(order)], order.dtype)


def never_rising(scores: Floats) -> Floats:
    """The scores of a woven list, in which a trial takes that of the article after it."""
    return np.maximum.accumulate(scores[::-1])[::-1]
