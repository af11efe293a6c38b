"""Groups readers into clusters: an ensemble of clusterings, their consensus, lasting ids and outliers.

Arrays go in and arrays come out. What a server needs to answer a request (`Clusters`) rests on NumPy
alone; the names that fit things load SciPy and scikit-learn when they are first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .clusters import Clusters
from .report import Change, MemberReport, Outcome, Report
from .shards import Shard, ShardLoader

if TYPE_CHECKING:
    from .estimator import ConsensusClustering
    from .hellinger import Consensus, consensus
    from .run import cluster_readers

__all__ = [
    "Change",
    "Clusters",
    "Consensus",
    "ConsensusClustering",
    "MemberReport",
    "Outcome",
    "Report",
    "Shard",
    "ShardLoader",
    "cluster_readers",
    "consensus",
]

_LAZY = {
    "Consensus": "hellinger",
    "ConsensusClustering": "estimator",
    "cluster_readers": "run",
    "consensus": "hellinger",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_LAZY[name]}", __name__), name)
