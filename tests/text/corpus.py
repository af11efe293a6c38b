"""Generated articles with planted subjects."""

import numpy as np

from broadsheet.server.text import Document


def planted(size, subjects=6, seed=0):
    """Documents and their subjects. Each draws six words from its subject's 150 and six from a shared 300."""
    random = np.random.default_rng(seed)
    labels = np.arange(size) % subjects
    documents = []
    for subject in labels:
        words = [f"s{subject}w{n}" for n in random.integers(150, size=6)]
        words += [f"common{n}" for n in random.integers(300, size=6)]
        random.shuffle(words)
        documents.append(Document(" ".join(words[:5]), " ".join(words[5:])))
    return documents, labels


def purity(vectors, labels, k=10):
    """The mean share of each row's `k` nearest others that have its label."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    return (labels[np.argpartition(-similarity, k, axis=1)[:, :k]] == labels[:, None]).mean()


def best(vectoriser, documents, query):
    """The row of the document that `query` finds first."""
    return int(np.argmax(vectoriser.transform(documents) @ vectoriser.queries([query])[0]))
