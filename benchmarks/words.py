"""How well and how fast search by words finds articles, beside search by meaning and SQLite's FTS5.

The articles and the scored queries are those of `benchmarks.text`: the first 1,000 of its shuffle, which took
no part in choosing any weight. `--tuning` asks about the next 1,000 instead.
"""

import argparse
import random
import sqlite3
from collections import Counter
from time import process_time

import numpy as np

from benchmarks import CACHE
from benchmarks.text import SCORED, K, imported, shuffled
from broadsheet.model import Query
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.serving.word_search import WordSearch
from broadsheet.server.text.tokens import folded, is_unspaced, plain, spelling, split
from broadsheet.storage import Database

MATCHES = ("words", "meaning", "both")
FOUND, SLACK, SPEED = 0.99, 0.01, 2
TIMED = 200  # queries of each kind


def tokens(text):
    return [token for token in split(plain(text)) if token]


def words_of(document):
    """Its distinct words. In a script without spaces, two characters side by side stand for one."""
    found = set()
    for text in (document.title, document.body):
        stream = [spelling(token) for token in split(plain(text))]
        for token, following in zip(stream, [*stream[1:], ""], strict=False):
            if token and not is_unspaced(token):
                found.add(token)
            elif token and is_unspaced(following):
                found.add(token + following)
    return found


def questions(documents, rows):
    """{kind: {row: query}}."""
    words = list(map(words_of, documents))
    articles_with = Counter(word for own in words for word in own)
    alone = {row: sorted(word for word in words[row] if articles_with[word] == 1) for row in rows}
    keys = [tuple(map(folded, tokens(document.title))) for document in documents]
    sharing, chance = Counter(keys), random.Random(0)
    headlines = {row: documents[row].title for row in rows if sharing[keys[row]] == 1}
    return {
        "unique word": {row: chance.choice(own) for row, own in alone.items() if own},
        "headline": headlines,
        "without marks": {row: folded(title) for row, title in headlines.items()},
        "less a word": {row: _shortened(title) for row, title in headlines.items()},
    }


def _shortened(title):
    """Without its first token, so that the term for a whole headline cannot help."""
    return plain(title).partition(tokens(title)[0])[2].strip() or title


def quality(room, asked, categories):
    """{match: {measure: share}}."""
    shares = {}
    for match in MATCHES:
        answers = {
            kind: {
                row: [int(hit.article.id) for hit in hits]
                for row, text in queries.items()
                for hits in room.search.articles(
                    [Query(text=text)], K + 1 if kind == "headline" else 1, match=match
                )
            }
            for kind, queries in asked.items()
        }
        shares[match] = {
            kind: np.mean([found[:1] == [row] for row, found in each.items()])
            for kind, each in answers.items()
        }
        alike = [
            sum(
                categories[other] == categories[row]
                for other in [other for other in found if other != row][:K]
            )
            for row, found in answers["headline"].items()
        ]
        shares[match]["same category"] = np.mean(alike) / K
    return shares


class FTS5:
    """The peer, in memory and given the same tokens: any of the words, by BM25, the title counting thrice."""

    def __init__(self, documents):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE VIRTUAL TABLE t USING fts5(title, body, tokenize='porter unicode61')")
        rows = ((row, self._spaced(d.title), self._spaced(d.body)) for row, d in enumerate(documents))
        self.database.executemany("INSERT INTO t (rowid, title, body) VALUES (?, ?, ?)", rows)
        self.database.execute("INSERT INTO t (t) VALUES ('optimize')")

    @staticmethod
    def _spaced(text):
        return " ".join(map(folded, tokens(text)))

    def expression(self, text):
        words = self._spaced(text).split()
        if len(words) == 2 and all(map(is_unspaced, words)):
            return f'"{" ".join(words)}"'
        return " OR ".join(f'"{word}"' for word in words)

    def rank(self, expression):
        order = "ORDER BY bm25(t, 3, 1) LIMIT ?"
        return self.database.execute(
            f"SELECT rowid FROM t WHERE t MATCH ? {order}", (expression, K)
        ).fetchall()

    def hits(self, expression):
        columns = "rowid, title, snippet(t, -1, '[', ']', '…', 32)"
        order = "AND rank MATCH 'bm25(3, 1)' ORDER BY rank LIMIT ?"
        return self.database.execute(
            f"SELECT {columns} FROM t WHERE t MATCH ? {order}", (expression, K)
        ).fetchall()


def seconds(call, texts):
    began = process_time()
    for text in texts:
        call(text)
    return process_time() - began


def speed(room, documents, asked):
    """{(work, kind): (our queries a CPU second, the peer's)}. The peer's queries are parsed beforehand."""
    peer, (view, searcher) = FTS5(documents), room.search.words.current()
    search = WordSearch(view, searcher, view.eligibility.allowed(room.mirror.clock().timestamp()).mask)
    works = {
        "ranking": (lambda text: search.rank(text, K), peer.rank),
        "with passages": (lambda text: room.search.articles([Query(text=text)], K, match="words"), peer.hits),
    }
    rates = {}
    for work, (ours, theirs) in works.items():
        spent = {}
        for kind in ("unique word", "headline", "without marks"):
            texts = list(asked[kind].values())[:TIMED]
            spent[kind] = len(texts), seconds(ours, texts), seconds(theirs, list(map(peer.expression, texts)))
        spent["all"] = np.sum(list(spent.values()), axis=0)
        rates |= {(work, kind): (count / own, count / other) for kind, (count, own, other) in spent.items()}
    return rates


def measure(name, rows, parts):
    """Prints the tables' rows, and yields the targets missed."""
    documents, categories = shuffled(name, None)
    asked, db = questions(documents, rows), CACHE / "words" / f"{name}.db"
    if not db.exists():
        db.parent.mkdir(parents=True, exist_ok=True)
        imported(documents, db.with_suffix(".partial")).rename(db)
    print(f"\n{name}: " + ", ".join(f"{len(queries)} × {kind}" for kind, queries in asked.items()))
    with Database(db) as database, Newsroom(database) as room:
        if "quality" in parts:
            shares = quality(room, asked, categories)
            for match, own in shares.items():
                print(
                    f"| {match} | " + " | ".join(f"{kind} {share:.1%}" for kind, share in own.items()) + " |"
                )
            for kind, share in shares["both"].items():
                if kind in ("unique word", "headline", "without marks") and shares["words"][kind] < FOUND:
                    yield f"{name}, {kind}"
                if share < max(shares["words"][kind], shares["meaning"][kind]) - SLACK:
                    yield f"{name}, both, {kind}"
        if "speed" in parts:
            for (work, kind), (ours, theirs) in speed(room, documents, asked).items():
                print(f"| {work} | {kind} | {ours:,.0f}/s | FTS5 {theirs:,.0f}/s | {ours / theirs:.2f} |")
                if kind == "all" and ours < SPEED * theirs:
                    yield f"{name}, speed, {work}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["vnexpress", "bbc", "thucnews"])
    parser.add_argument("--only", nargs="+", choices=["quality", "speed"], default=["quality", "speed"])
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    rows = range(SCORED, 2 * SCORED) if options.tuning else range(SCORED)
    if missed := [miss for name in options.data for miss in measure(name, rows, options.only)]:
        raise SystemExit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
