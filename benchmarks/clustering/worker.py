"""A worker's run, with a look at what its members said."""

from unittest.mock import patch

import numpy as np

from broadsheet.server.clustering import run as running
from harness.planted import run


def run_with_members(readers, **options):
    """The outcome, the rows of `readers` that the members labelled, and their labels (members, rows)."""
    with patch.object(running, "merge", wraps=running.merge) as merge:
        outcome = run(readers, **options)
    marks = readers.marks()
    order = np.argsort(marks)
    rows = order[np.searchsorted(marks, outcome.clusters.marks, sorter=order)]
    votes = merge.call_args.args[0] if merge.called else []
    return outcome, rows, np.array([vote.labels for vote in votes if not vote.error])
