"""Nearest-neighbour search on arrays: three indexes, a live index over them, and its audit by FAISS."""

from .auditing import AuditResult, audit
from .flat import Flat, Work
from .kdtree import KDTree
from .live import Description, LiveIndex
from .lsh import LSH
from .metrics import METRICS
from .segments import Selection
from .settings import KINDS, IndexSettings
from .warming import warm

__all__ = [
    "KINDS",
    "LSH",
    "METRICS",
    "AuditResult",
    "Description",
    "Flat",
    "IndexSettings",
    "KDTree",
    "LiveIndex",
    "Selection",
    "Work",
    "audit",
    "warm",
]
