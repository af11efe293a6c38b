"""Real text vectors for the search benchmarks, computed once and cached."""

import csv
import gzip

import numpy as np

from benchmarks import CACHE, DATA
from broadsheet.server.text import Document, fit


def labelled(name):
    """{document: category} for the distinct articles of vnexpress, bbc, agnews or thucnews, in file order."""
    with gzip.open(DATA / name / "articles.csv.gz", "rt", encoding="utf-8", newline="") as file:
        return {
            Document(row["title"], row.get("description") or row.get("text") or ""): row["category"]
            for row in csv.DictReader(file)
        }


def mind_rows(name):
    """The rows of MIND's "news" or "behaviors" file."""
    with gzip.open(DATA / "mind" / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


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
