"""How well text vectors find an article's subject, its headline and the rare names in it.

Categories are used only for scoring. The scored articles are the first 1,000 of a fixed shuffle, and took no part
in choosing any setting.
"""

import argparse
import time
from collections import Counter
from datetime import datetime

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from benchmarks.vectors import labelled, mind_rows
from broadsheet.server.text import Document, fit
from broadsheet.server.text.terms import BODY_TOKENS
from broadsheet.server.text.tokens import folded, tokens

SCORED = 1000
K = 10
FLOOR = 0.7  # for TF-IDF on all of VnExpress


class PlainLSA:
    """The peer: scikit-learn's usual recipe at the same dimension, told which language is Chinese."""

    def __init__(self, documents, chinese):
        terms = TfidfVectorizer(
            analyzer="char" if chinese else "word",
            ngram_range=(1, 2),
            min_df=2,
            sublinear_tf=True,
            dtype=np.float32,
        )
        self.pipeline = make_pipeline(terms, TruncatedSVD(320, random_state=0), Normalizer())
        self.pipeline.fit([f"{d.title}\n{d.body}" for d in documents])

    def transform(self, documents):
        return self.queries([f"{d.title}\n{d.body}" for d in documents])

    def queries(self, texts):
        return self.pipeline.transform(texts)


def shuffled(name, limit):
    """The distinct documents of a data set and their categories."""
    pairs = list(labelled(name).items())
    order = np.random.default_rng(0).permutation(len(pairs))[:limit]
    return [pairs[row][0] for row in order], np.array([pairs[row][1] for row in order])


def rare_names(documents):
    """{row: name} for the scored articles with a word, capitalised in mid-sentence, that no other has."""
    texts = [tokens(f"{d.title}\n{d.body}", BODY_TOKENS) for d in documents]
    articles_with = Counter(token for text in texts for token in {token.lower() for token in text})
    return {
        row: token
        for row, text in enumerate(texts[:SCORED])
        for before, token in zip(text, text[1:], strict=False)
        if before and token.istitle() and len(token) > 3 and articles_with[token.lower()] == 1
    }


def nearest(queries, vectors, k):
    """(len(queries), k): rows of `vectors`, nearest first."""
    return np.array([np.argsort(-scores, kind="stable")[:k] for scores in queries @ vectors.T])


def similar_rows(vectors):
    """(SCORED, K): each scored article's most similar, without itself."""
    found = nearest(vectors[:SCORED], vectors, K + 1)
    return np.array([rows[rows != row][:K] for row, rows in enumerate(found)])


def share_found(vectoriser, vectors, queries, k):
    """The share of {row: query} whose row is among the `k` nearest."""
    if not queries:
        return float("nan")
    found = nearest(vectoriser.queries(list(queries.values())), vectors, k)
    return (found == np.array(list(queries))[:, None]).any(axis=1).mean()


def measure(name, kinds, limit, model):
    """Print one row for each kind of vector, and return {kind: share of the same category}."""
    documents, categories = shuffled(name, limit)
    headlines = {row: document.title for row, document in enumerate(documents[:SCORED])}
    unmarked = {row: folded(title) for row, title in headlines.items()}
    names = rare_names(documents)
    shares = {}
    for kind in kinds:
        start = time.process_time()
        if kind == "lsa":
            vectoriser = PlainLSA(documents, chinese=name == "thucnews")
        else:
            vectoriser = fit(kind, documents, model=model if kind == "encoder" else None)
        vectors = vectoriser.transform(documents)
        seconds = time.process_time() - start
        shares[kind] = (categories[similar_rows(vectors)] == categories[:SCORED, None]).mean()
        found = [
            share_found(vectoriser, vectors, queries, k)
            for queries, k in ((headlines, 1), (unmarked, 1), (names if len(names) >= 50 else {}, K))
        ]
        figures = " | ".join(f"{share:.1%}" for share in (shares[kind], *found)).replace("nan%", "too few")
        print(f"| {name} | {len(documents):,} | {kind} | {figures} | {seconds:.0f} |", flush=True)
    return shares


def mind_auc():
    """Print the content-only AUC on MIND's first 4,000 impressions by time, with and without sections."""
    news = mind_rows("news")
    row_of = {row[0]: number for number, row in enumerate(news)}
    log = sorted(mind_rows("behaviors"), key=lambda row: datetime.strptime(row[2], "%m/%d/%Y %I:%M:%S %p"))
    with_sections = [Document(row[3], section=row[1]) for row in news]
    vectoriser = fit("tfidf", with_sections[:50_000])
    for label, documents in (
        ("titles", [Document(row[3]) for row in news]),
        ("with sections", with_sections),
    ):
        vectors = vectoriser.transform(documents)
        areas = []
        for *_, history, impressions in log[:4000]:
            if history:
                reader = vectors[[row_of[article] for article in history.split()]].sum(axis=0)
                shown, clicked = zip(*(item.split("-") for item in impressions.split()), strict=True)
                scores = vectors[[row_of[article] for article in shown]] @ reader
                areas.append(roc_auc_score(np.array(clicked) == "1", scores))
        print(f"MIND AUC, {label}: {np.mean(areas):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["vnexpress", "bbc", "thucnews"], help="or agnews, mind")
    parser.add_argument("--vectors", nargs="+", default=["tfidf", "bow", "lsa"], help="or encoder")
    parser.add_argument("--articles", type=int, help="use only this many of each set, at least 1,000")
    parser.add_argument("--model", help="the encoder's model")
    options = parser.parse_args()
    print("| Data | Articles | Vectors | Same category | Headline | Without marks | Rare name | CPU s |")
    print("|---" * 8 + "|")
    for name in options.data:
        if name == "mind":
            mind_auc()
            continue
        shares = measure(name, options.vectors, options.articles, options.model)
        if name == "vnexpress" and not options.articles and shares.get("tfidf", 1) < FLOOR:
            raise SystemExit(f"VnExpress is below the floor of {FLOOR:.0%}")


if __name__ == "__main__":
    main()
