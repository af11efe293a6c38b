"""Real repeats of a story: those that the desk finds, and those that whole texts show."""

import csv
import gzip
import json
from itertools import combinations

import feedparser
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from broadsheet.model import Article
from broadsheet.server.desk import Stories
from broadsheet.server.newsroom.state.summaries import summary_of
from broadsheet.server.text.tokens import plain
from harness import DATA
from harness.corpora import mind_rows


def load(name):
    """(headline, text) for each article."""
    if name == "feeds":
        return [
            (title, plain(text).strip())
            for path in sorted((DATA / name).iterdir())
            for title, text in _entries(path)
        ]
    if name == "mind":
        return [(row[3], "") for row in mind_rows("news")]
    with gzip.open(DATA / name / "articles.csv.gz", "rt") as file:
        return [(row["title"], row.get("text") or row.get("description", "")) for row in csv.DictReader(file)]


def _entries(path):
    if path.suffix == ".json":
        items = json.loads(path.read_bytes())["items"]
        return [(item.get("title", ""), item.get("content_html", "")) for item in items]
    entries = feedparser.parse(path.read_bytes()).entries
    return [(entry.get("title", ""), entry.get("summary", "")) for entry in entries]


def stories_of(articles):
    summaries = [summary_of(Article(str(at), *article)) for at, article in enumerate(articles)]
    stories = Stories(summaries.__getitem__)
    for start in range(0, len(summaries), 2000):
        stories.put(range(start, min(start + 2000, len(summaries))), summaries[start : start + 2000])
    return stories.settle(len(summaries))


def pairs_of(keys):
    groups = {}
    for at, key in enumerate(keys):
        groups.setdefault(key, []).append(at)
    return {pair for group in groups.values() for pair in combinations(group, 2)}


def jaccards(texts, run, least):
    """{pair: similarity} of the texts' sets of runs of words, where that is at least `least`."""
    sets = CountVectorizer(
        ngram_range=(run, run),
        token_pattern=r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+",
        binary=True,
        dtype=np.float32,
    )
    sets = sets.fit_transform(texts).tocsr()
    sizes, columns, found = np.diff(sets.indptr), sets.T.tocsr(), {}
    for start in range(0, len(texts), 500):
        shared = (sets[start : start + 500] @ columns).tocoo()
        rows = shared.row + start
        alike = shared.data / (sizes[rows] + sizes[shared.col] - shared.data)
        kept = (alike >= least) & (rows < shared.col)
        found |= dict(
            zip(zip(rows[kept].tolist(), shared.col[kept].tolist(), strict=True), alike[kept], strict=True)
        )
    return found
