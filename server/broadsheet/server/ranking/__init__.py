"""Reader vectors, editions and feeds. Arrays in, arrays out, with the clock passed in."""

from broadsheet.server.ranking.inputs import KINDS, Log, Shelf
from broadsheet.server.ranking.taste import Tastes, tastes

__all__ = ["KINDS", "Log", "Shelf", "Tastes", "tastes"]
