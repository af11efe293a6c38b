"""How much more than the whole site each cluster wants each article."""

import numpy as np

from broadsheet.server.jit import kernel_without_gil
from broadsheet.server.ranking.arrays import Floats, Ints, totals
from broadsheet.server.ranking.counts.activity import NO_CLUSTER, Clicks, decayed
from broadsheet.server.ranking.counts.read_next import Periods

# An article's lift is shrunk to its section's as if this many clicks had been expected, and that to 1.
ARTICLE_PRIOR, SECTION_PRIOR = 6.0, 6.0


def cluster_lifts(
    clicks: Clicks, entries: Ints, members: Ints, sections: Ints, past: Periods, clusters: int
) -> tuple[Floats, Floats]:
    """Log lifts (clusters, entries), and beside them the share of each that is still a guess, from 1 to 0.

    `entries` and `members` are each click's table entry and cluster, negative for none.
    """
    size, count = past.shares.shape
    counted = (entries >= 0) & (members >= 0)
    weights = decayed(clicks.ages[counted], 32)
    members = members[counted].astype(np.int64)
    seen = totals(members * size + entries[counted], weights, clusters * size).reshape(clusters, size)
    by_period = totals(members * count + past.of_clicks[counted], weights, clusters * count)
    expected = by_period.reshape(clusters, count).astype(np.float32) @ past.shares.T

    names, section = np.unique(sections, return_inverse=True)
    cells = (np.arange(clusters)[:, None] * len(names) + section).ravel()
    seen_there, expected_there = (
        totals(cells, table.ravel(), clusters * len(names)) + SECTION_PRIOR for table in (seen, expected)
    )
    prior = (seen_there / expected_there)[cells].reshape(clusters, size)
    evidence = expected + ARTICLE_PRIOR
    return np.log((seen + ARTICLE_PRIOR * prior) / evidence, dtype=np.float32), ARTICLE_PRIOR / evidence


def clusters_before(
    clicks: Clicks, entries: Ints, present: Ints, older: Ints, squares: Floats, between: Floats
) -> Ints:
    """The cluster that each click's reader was in just before making it.

    A click pulls its reader into the cluster nearest the article. Credited there, it would only show that
    clusters like what they are made of, and not what their readers want next.

    `present` is each reader's cluster now, and `older` their number of clicks before these, for which the
    present centroid stands in. `squares` (entries, K) and `between` (K, K) are squared distances to them.
    """
    members = np.empty(len(clicks), np.int32)
    sums = np.zeros(len(between), np.float32)
    _follow(clicks.readers, clicks.places, entries, present, older, squares, between, sums, members)
    return members


@kernel_without_gil
def _follow(
    readers: Ints,
    places: Ints,
    entries: Ints,
    present: Ints,
    older: Ints,
    squares: Floats,
    between: Floats,
    sums: Floats,
    members: Ints,
) -> None:
    nearest = NO_CLUSTER
    for i in range(len(readers)):
        if places[i] == 0:
            home, before = present[readers[i]], older[readers[i]]
            nearest = home if before > 0 else NO_CLUSTER
            for k in range(len(sums)):
                sums[k] = before * between[home, k] / 2 if nearest >= 0 else 0.0
        members[i] = nearest
        if entries[i] >= 0:
            nearest = 0
            for k in range(len(sums)):
                sums[k] += squares[entries[i], k]
                if sums[k] < sums[nearest]:
                    nearest = k
