"""Reads one commit of the index, and gives its articles as the rows of a catalogue."""

import math

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Query

from broadsheet.server.words.languages import STEMMERS
from broadsheet.server.words.store import DIGEST, Digests, any_of
from broadsheet.server.words.terms import LANGUAGE, WORDS

Rows = NDArray[np.int64]
Scores = NDArray[np.float64]


class Searcher:
    """Safe to share among threads. An indexed article whose digest is in no row is never given."""

    def __init__(self, snapshot: tantivy.Searcher, digests: Digests) -> None:
        """`digests` has one for each row, and 0 where there is no article."""
        self.snapshot, self.digests = snapshot, digests
        self._rows = np.argsort(digests)
        self._sorted = digests[self._rows]
        languages = snapshot.terms_with_prefix(LANGUAGE, "")
        #: The language of most articles, and those of any that have stems.
        self.language = languages[0][0] if languages else ""
        self.stemmed = [language for language, _ in languages if language in STEMMERS]
        # Like every count of tantivy's, it includes deleted articles until their segment is merged.
        self._size = sum(articles for _, articles in languages)

    def count(self, term: str) -> int:
        """How many articles have the term."""
        return self.snapshot.doc_freq(WORDS, term)

    def idf(self, articles: int) -> float:
        """BM25's weight for a term that so many articles have."""
        return math.log((self._size + 1) / (articles + 0.5))

    def starting(self, prefix: str, limit: int | None) -> list[tuple[str, int]]:
        """The terms with a prefix and their counts, commonest first."""
        return self.snapshot.terms_with_prefix(WORDS, prefix, limit=limit)

    def best(self, query: Query, depth: int, among: Rows | None = None) -> tuple[Rows, Scores, bool]:
        """Up to `depth` matches, best first, and whether there may be more."""
        if among is not None:
            query = query.and_must_match(any_of(self.digests[among[among < len(self.digests)]]))
        hits = self.snapshot.search(query, depth, count=False).hits
        if not hits or not len(self._sorted):
            return np.empty(0, np.int64), np.empty(0), False
        scores, addresses = zip(*hits, strict=True)
        digests = np.array(self.snapshot.fast_field_values(DIGEST, list(addresses)))
        places = self._sorted[:-1].searchsorted(digests)
        known = self._sorted[places] == digests
        return self._rows[places[known]], np.array(scores)[known], len(hits) == depth
