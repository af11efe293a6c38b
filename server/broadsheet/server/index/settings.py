"""What an operator can choose about an index."""

from dataclasses import dataclass

from broadsheet.model.errors import InvalidArgument

from .checks import check_alpha
from .kdtree import check_metric
from .lsh import check_options
from .metrics import Metric

KINDS = ("auto", "flat", "kdtree", "lsh")


@dataclass(frozen=True)
class IndexSettings:
    """Every field survives a trip through JSON. Wrong values raise `InvalidArgument`."""

    kind: str = "auto"
    metric: str = "cosine"
    weights: tuple[float, ...] | None = None  # for scaled_euclidean, one a feature
    recall: float = 0.95  # what LSH tunes itself to
    alpha: float = 1.0  # the KD-tree's, for searches that give none
    tables: int | None = None  # these three overrule LSH's tuning; 0 tables scans all codes
    bits: int | None = None
    probes: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InvalidArgument(f"index: unknown index {self.kind!r}; choose from {', '.join(KINDS)}")
        weights = Metric(self.metric, self.weights).weights
        if weights is not None:
            object.__setattr__(self, "weights", tuple(weights.tolist()))
        if self.kind == "kdtree":
            check_metric(self.metric)
        check_alpha(self.alpha)
        check_options(self.recall, self.tables, self.bits, self.probes, self.seed)
