"""How well a list foretold a click, and how sure that is."""

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, Mask, totals

CUT = 10
RESAMPLES = 400


def places(lists: Ints, clicked: Ints) -> Floats:
    """Where each clicked row stands in its row of `lists`, from 1; inf if it is absent."""
    hits = lists == clicked[:, None]
    return np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.inf)


def auc(scores: Floats, clicked: Mask) -> float:
    """The chance that a clicked article outscores a skipped one. A tie counts half."""
    chosen, skipped = scores[clicked][:, None], scores[~clicked]
    return float(((chosen > skipped) + (chosen == skipped) / 2).mean())


def resampled_means(values: Floats, readers: Ints, seed: int = 0) -> Floats:
    """The means (RESAMPLES, columns) of `values` (cases, columns) as readers are drawn with replacement.

    One reader's cases are alike, so resampling cases would make intervals too narrow. Every column sees the
    same draws, so ratios and differences between columns are paired.
    """
    names, owner = np.unique(readers, return_inverse=True)
    sums = np.stack([totals(owner, column, len(names)) for column in (*values.T, None)], axis=1)
    generator = np.random.default_rng(seed)
    draws = np.stack(
        [
            totals(generator.integers(len(names), size=len(names)), None, len(names)) @ sums
            for _ in range(RESAMPLES)
        ]
    )
    return draws[:, :-1] / draws[:, -1:]
