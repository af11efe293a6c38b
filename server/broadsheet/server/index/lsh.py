"""LSH's interface. It answers by flat search until its kernels land."""

from typing import Any

import numpy as np

from .flat import Index


def check_options(*options: Any) -> None:
    pass


class LSH(Index):
    kind = "lsh"
    tables = 0
    tuned_on = np.empty(0, np.int64)

    def __init__(self, vectors: Any, metric: str = "cosine", *, weights: Any = None, **options: Any) -> None:
        super().__init__(vectors, metric, weights=weights)
