"""Learning, from which terms go together, a short vector of subjects for each term."""

import numpy as np
from scipy.sparse import csr_array

from broadsheet.server.text.hashing import Floats


def learn_topics(weights: csr_array, width: int, seed: int) -> Floats:
    """(terms, width), from a (documents, terms) table of weights with unit rows."""
    from sklearn.utils.extmath import randomized_svd

    by_term = (weights.sum(axis=0) + 1e-9) ** -0.5
    by_document = (weights.sum(axis=1) + 1e-9) ** -0.5
    scaled = (weights * by_term * by_document[:, None]).tocsr()
    _, _, axes = randomized_svd(scaled, width + 1, n_iter=4, random_state=seed)
    return np.ascontiguousarray(axes[1:].T * by_term[:, None], np.float32)
