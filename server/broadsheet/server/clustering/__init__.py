"""Groups readers into clusters: an ensemble of clusterings, their consensus, lasting ids and outliers.

Arrays go in and arrays come out. A server needs only `Clusters`, so the names that fit things are loaded when
they are first asked for. Only `ConsensusClustering` loads scikit-learn, which takes as long as a small run.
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
