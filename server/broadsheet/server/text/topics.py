"""Learning, from which terms go together, a short vector of subjects for each term.

A document's topics are the weighted sum of its terms' vectors, as in latent semantic analysis, which gives
the start. That alone spends its dimensions on reproducing words; the later steps spend them on telling
subjects apart. Nothing here sees a section or any other label.
"""

import numpy as np
from scipy.sparse import csr_array

from broadsheet.server.text.hashing import Floats, unit

_BATCH = 512
_TEMPERATURE = 0.3  # higher merges subjects, lower separates single stories
_SAMPLE_TERMS = 25  # whole halves of a long article are too easily matched to teach anything
_NEIGHBOURS = 50
_DOCUMENTS_A_NEIGHBOUR = 25
_NEIGHBOUR_POOL = 10_000
_CAUTION = 4000  # with this many documents, steps are half their full size


def learn_topics(weights: csr_array, width: int, seed: int) -> Floats:
    """(terms, width), from a (documents, terms) table in which no row or column is empty."""
    random = np.random.default_rng(seed)
    weights = (weights * weights.power(2).sum(axis=1)[:, None] ** -0.5).tocsr()
    topics = _spectral(weights, width, random)
    topics = _contrasted(weights, topics, random, passes=6, rate=0.5)
    topics = _smoothed(weights, topics, random)
    return _contrasted(weights, topics, random, passes=3, rate=0.15)


def _spectral(weights: csr_array, width: int, random: np.random.Generator) -> Floats:
    """A truncated SVD, with rows and columns scaled so that the commonest terms do not take every axis."""
    from sklearn.utils.extmath import randomized_svd  # slow to import, and a server never fits

    by_term, by_document = weights.sum(axis=0) ** -0.5, weights.sum(axis=1) ** -0.5
    scaled = (weights * by_term * by_document[:, None]).tocsr()
    _, strengths, axes = randomized_svd(scaled, width + 1, n_iter=4, random_state=random.integers(2**32))
    # The first axis is the same for every document.
    return np.ascontiguousarray(axes[1:].T * strengths[1:] ** 2 * by_term[:, None], np.float32)


def _contrasted(
    weights: csr_array, topics: Floats, random: np.random.Generator, *, passes: int, rate: float
) -> Floats:
    """Train two samples of one document's terms to pick each other out of a batch (InfoNCE, by AdaGrad)."""
    size = weights.shape[0]
    rate *= size / (size + _CAUTION)
    topics = topics / np.float32(np.linalg.norm(topics) / len(topics) ** 0.5 + 1e-20)
    travelled = np.full(len(topics), 1e-12, np.float32)
    for _ in range(passes):
        for rows in np.array_split(random.permutation(size), -(-size // _BATCH)):
            samples, terms = _two_samples(weights[rows], random)
            gradient = samples.T @ _matching_gradient(samples @ topics[terms])
            travelled[terms] += np.einsum("ij,ij->i", gradient, gradient)
            topics[terms] -= gradient * (rate / np.sqrt(travelled[terms]))[:, None]
    return topics


def _two_samples(batch: csr_array, random: np.random.Generator) -> tuple[csr_array, np.ndarray]:
    """Disjoint samples of each row, as rows i and n + i of a table over only the terms returned beside it."""
    size = batch.shape[0]
    lengths = np.diff(batch.indptr)
    rows = np.repeat(np.arange(size), lengths)
    sample = (random.random(len(rows)) * np.maximum(2, lengths / _SAMPLE_TERMS)[rows]).astype(np.intp)
    kept = sample < 2
    terms, columns = np.unique(batch.indices[kept], return_inverse=True)
    places = (rows + sample * size)[kept], columns
    return csr_array((batch.data[kept], places), (2 * size, len(terms))), terms


def _matching_gradient(sums: Floats) -> Floats:
    """The gradient, up to scale, of the cross-entropy of matching row i with row n + i by cosine."""
    directions = unit(sums)
    first, second = np.split(directions, 2)
    odds = np.exp(first @ second.T / _TEMPERATURE)
    error = odds / odds.sum(axis=0) + odds / odds.sum(axis=1, keepdims=True)
    error[np.diag_indices(len(error))] -= 2
    gradient: Floats = np.vstack([error @ second, error.T @ first])
    gradient -= directions * (gradient * directions).sum(axis=1, keepdims=True)
    gradient /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    return gradient


def _smoothed(weights: csr_array, topics: Floats, random: np.random.Generator) -> Floats:
    """Give each term the mean of its documents' neighbourhoods, so a rare term learns from many documents."""
    documents = unit(weights @ topics)
    pool = documents[random.permutation(len(documents))[:_NEIGHBOUR_POOL]]
    count = min(max(len(pool) // _DOCUMENTS_A_NEIGHBOUR, 2), _NEIGHBOURS)
    blocks = np.array_split(documents, -(-len(documents) // _BATCH))
    means = np.concatenate([_mean_of_nearest(block, pool, count) for block in blocks])
    # The constant shrinks the vector of a term with little evidence.
    smooth: Floats = weights.T @ unit(means - means.mean(axis=0)) / (weights.sum(axis=0)[:, None] + 0.3)
    return smooth


def _mean_of_nearest(documents: Floats, pool: Floats, count: int) -> Floats:
    """For each document, the mean of its `count` nearest in the pool, and of any that are just as near."""
    likeness = documents @ pool.T
    near = (likeness >= np.partition(likeness, -count, axis=1)[:, [-count]]).astype(np.float32)
    return np.asarray(near @ pool / near.sum(axis=1, keepdims=True))
