"""How well the service finds an article's subject, its headline and the rare names in it.

Articles go through `broadsheet import`, without their category, and questions through the client. The scored
articles are the first 1,000 of a fixed shuffle, and took no part in choosing any setting.
"""

import argparse
import csv
import tempfile
from collections import Counter
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from time import process_time
from timeit import repeat

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from broadsheet.server.text import Document, fit
from broadsheet.server.text.terms import BODY_TOKENS
from broadsheet.server.text.tokens import folded, tokens
from harness.corpora import labelled, mind_rows
from harness.running import ids, run, serve_command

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
        self.vectors = self.pipeline.fit_transform([f"{d.title}\n{d.body}" for d in documents])

    def similar(self, row):
        return [other for other in self._nearest(self.vectors[row], K + 1) if other != row][:K]

    def search(self, texts):
        return [self._nearest(query, K) for query in self.pipeline.transform(texts)]

    def _nearest(self, query, k):
        return np.argsort(-(self.vectors @ query))[:k].tolist()


class Service:
    """The same two questions, put to a server whose articles have their rows as ids."""

    def __init__(self, client):
        self.client = client

    def similar(self, row):
        return list(map(int, ids(self.client.similar(str(row), k=K))))

    def search(self, texts):
        return [list(map(int, ids(self.client.search(text=text, k=K)))) for text in texts]


def imported(documents, db):
    """Makes a site of the documents, with their rows as ids, and gives `db`."""
    with tempfile.TemporaryDirectory() as folder:
        with (table := Path(folder, "articles.csv")).open("w", encoding="utf-8", newline="") as file:
            rows = ((row, document.title, document.body) for row, document in enumerate(documents))
            csv.writer(file).writerows([("id", "title", "body"), *rows])
        run("import", "articles", table, "--db", db)
    return db


@contextmanager
def engine(kind, documents, chinese, model):
    """The peer, or a server that has imported the documents."""
    if kind == "lsa":
        yield PlainLSA(documents, chinese)
        return
    with tempfile.TemporaryDirectory() as folder:
        db = imported(documents, Path(folder, "news.db"))
        if kind != "tfidf":
            run("reindex", "--vectors", kind, *(["--model", model] if model else []), "--db", db)
        with serve_command(db, "--no-worker") as (_, client):
            yield Service(client)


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
        for before, token in pairwise(text)
        if before and token.istitle() and len(token) > 3 and articles_with[token.lower()] == 1
    }


def share_found(finder, queries, k):
    """The share of {row: query} whose row is among the first `k` answers, as text."""
    if len(queries) < 50:
        return "too few"
    answers = finder.search(list(queries.values()))
    return f"{np.mean([row in found[:k] for row, found in zip(queries, answers, strict=True)]):.1%}"


def measure(name, kinds, limit, model):
    """Print one row for each kind of vector, and return {kind: share of the same category}."""
    documents, categories = shuffled(name, limit)
    headlines = {row: document.title for row, document in enumerate(documents[:SCORED])}
    unmarked = {row: folded(title) for row, title in headlines.items()}
    searches = (headlines, 1), (unmarked, 1), (rare_names(documents), K)
    shares = {}
    for kind in kinds:
        with engine(kind, documents, name == "thucnews", model if kind == "encoder" else None) as finder:
            alike = sum((categories[finder.similar(row)] == categories[row]).sum() for row in range(SCORED))
            found = " | ".join(share_found(finder, queries, k) for queries, k in searches)
        shares[kind] = alike / (SCORED * K)
        print(f"| {name} | {len(documents):,} | {kind} | {shares[kind]:.1%} | {found} |", flush=True)
    return shares


def measure_mind():
    """Print TF-IDF's costs, and its content-only AUC on MIND's first 4,000 impressions by time."""
    news = mind_rows("news")
    row_of = {row[0]: number for number, row in enumerate(news)}
    log = sorted(mind_rows("behaviors"), key=lambda row: datetime.strptime(row[2], "%m/%d/%Y %I:%M:%S %p"))
    with_sections = [Document(row[3], section=row[1]) for row in news]
    start = process_time()
    vectoriser = fit("tfidf", with_sections[:50_000])
    print(f"MIND fit: {process_time() - start:.1f} CPU s, {len(vectoriser.to_bytes()) / 1e6:.0f} MB stored")
    for label, call in (
        ("a headline", lambda: vectoriser.transform(with_sections[:1])),
        ("a query", lambda: vectoriser.queries(["royal wedding"])),
    ):
        print(f"MIND, {label}: {min(repeat(call, timer=process_time, number=100)) * 10:.2f} CPU ms")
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
    print("| Data | Articles | Vectors | Same category | Headline | Without marks | Rare name |")
    print("|---" * 7 + "|")
    for name in options.data:
        if name == "mind":
            measure_mind()
            continue
        shares = measure(name, options.vectors, options.articles, options.model)
        if name == "vnexpress" and not options.articles and shares.get("tfidf", 1) < FLOOR:
            raise SystemExit(f"VnExpress is below the floor of {FLOOR:.0%}")


if __name__ == "__main__":
    main()
