"""Real text vectors for the search benchmarks, computed once and cached."""

import numpy as np

from benchmarks import CACHE
from broadsheet.server.text import fit
from harness.corpora import labelled, mind_rows


def mind_titles():
    """The distinct MIND titles, in the order of the rows of `mind_minilm`."""
    return list(dict.fromkeys(row[3] for row in mind_rows("news")))


def mind_minilm():
    """float32 (50,434, 384): all-MiniLM-L6-v2 unit vectors of the MIND titles."""
    return _cached(
        "mind-minilm", lambda: fit("encoder", [], model="Xenova/all-MiniLM-L6-v2").queries(mind_titles())
    )


def vnexpress_tfidf():
    """float32 (n, 320): TF-IDF unit vectors of the distinct VnExpress articles, without their category."""

    def compute():
        documents = list(labelled("vnexpress"))
        return fit("tfidf", documents).transform(documents)

    return _cached("vnexpress-tfidf", compute)


def _cached(name, compute):
    path = CACHE / f"{name}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.npy")
        np.save(partial, compute())
        partial.rename(path)
    return np.load(path)
