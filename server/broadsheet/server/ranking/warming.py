"""Compiling the kernels before the first request needs them."""

import numpy as np

from broadsheet.server.ranking.editions import print_editions
from broadsheet.server.ranking.feed import make_feed
from broadsheet.server.ranking.inputs import CLICK, Log, Shelf
from broadsheet.server.ranking.model import Model
from broadsheet.server.ranking.profiles import profile


def warm() -> None:
    """Serve one tiny feed. A few seconds the first time on a machine; then numba's cache makes it quick."""
    ids, every = ["a", "b", "c"], np.ones(3, bool)
    slots = {name: slot for slot, name in enumerate(ids)}
    shelf = Shelf(ids, slots, np.eye(3, dtype=np.float32), np.zeros(3, np.int32), ["news"], np.zeros(3), True)
    log = Log(np.zeros(2, np.int32), np.arange(2), np.full(2, CLICK), np.arange(2.0), np.full(2, -1))
    press = print_editions(shelf, every, log, np.array([-1]), None, Model(), 2.0)
    make_feed(profile(log, shelf, None), shelf, press, every, [], 3, 2.0, lambda _, k: np.arange(3)[:k])
