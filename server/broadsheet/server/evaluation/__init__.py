"""Replays a log through the ranking that serves, beside plain baselines."""

from broadsheet.server.evaluation.catalogue import Catalogue
from broadsheet.server.evaluation.plotting import NAMES, plot
from broadsheet.server.evaluation.replaying import replay

__all__ = ["NAMES", "Catalogue", "plot", "replay"]
