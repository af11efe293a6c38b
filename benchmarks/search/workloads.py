"""The vectors that are searched, each with held-out queries and their true neighbours."""

from dataclasses import dataclass
from functools import cached_property

import faiss
import numpy as np

from benchmarks import DATA
from benchmarks.vectors import mind_minilm, vnexpress_tfidf

K = 10
QUERIES = 1000


@dataclass
class Workload:
    """Cosine vectors are of unit length, so that every peer can search them by Euclidean distance."""

    name: str
    metric: str
    vectors: np.ndarray
    queries: np.ndarray

    @cached_property
    def flat(self):
        index = (faiss.IndexFlatIP if self.metric == "dot" else faiss.IndexFlatL2)(self.vectors.shape[1])
        index.add(self.vectors)
        return index

    @cached_property
    def kth_distances(self):
        return np.sort(self.distances(self.flat.search(self.queries, 2 * K)[1]))[:, K - 1 : K]

    def distances(self, rows):
        found, queries = self.vectors[rows].astype(np.float64), self.queries[:, None]
        apart = (
            -np.sum(found * queries, axis=2)
            if self.metric == "dot"
            else np.linalg.norm(found - queries, axis=2)
        )
        return np.where(rows < 0, np.inf, apart)

    def recall(self, rows):
        """The share of answers that are as near as the true k-th."""
        return float(np.mean(self.distances(rows) <= self.kth_distances + 1e-6 * np.abs(self.kth_distances)))


def held_out(name, metric, vectors, queries=QUERIES):
    vectors = np.random.default_rng(7).permutation(vectors).astype(np.float32)
    return Workload(name, metric, vectors[queries:], vectors[:queries])


def mind():
    return held_out("MIND", "cosine", mind_minilm())


def vnexpress():
    return held_out("VnExpress", "cosine", vnexpress_tfidf())


def sift():
    return held_out("SIFT", "euclidean", np.load(DATA / "sift" / "base.npy"), queries=500)


def clustered(size, clusters=1000, noise=0.3):
    """Gaussian clusters in 128 dimensions. Their number is fixed, so ten times the vectors is ten times as
    many in the query's own cluster, all about equally far from it."""
    random = np.random.default_rng(7)
    centres = random.standard_normal((clusters, 128), np.float32)
    vectors = random.standard_normal((size + QUERIES, 128), np.float32)
    vectors *= noise
    vectors += centres[random.integers(clusters, size=len(vectors))]
    return Workload(f"clustered-{size}", "euclidean", vectors[QUERIES:], vectors[:QUERIES])


def gaussian(dimension, size=500_000, queries=10_000):
    vectors = np.random.default_rng(7).standard_normal((size + queries, dimension), np.float32)
    return Workload(f"Gaussian-{dimension}", "euclidean", vectors[queries:], vectors[:queries])
