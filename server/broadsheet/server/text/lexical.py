"""Bag of words and TF-IDF, reduced to dense vectors.

A vector has two blocks. The *topics* are learned, and bring together articles on one subject that share few
words. The *sketch* is a random projection of the terms themselves: it needs no fitting, so it holds the rare
and the new names that topics lose, and is what a typed query mostly matches.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import vstack

from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats, signs, unit
from broadsheet.server.text.labels import Labels, commonest_sections, section_key
from broadsheet.server.text.terms import BODY_TOKENS, Terms, chunks, count_terms
from broadsheet.server.text.topics import learn_topics
from broadsheet.server.text.vectoriser import Arrays, Vectoriser
from broadsheet.server.text.vocabulary import Rows, Vocabulary

TOPICS = 64
SKETCH = 256

_FUNCTION_WEIGHT = 0.2
_TOPIC_SHARE = 0.7
_QUERY_TOPIC_SHARE = 0.1
_SECTION_WEIGHT = 0.7
_FIT_TOKENS = 3_000_000
_LEAD_TOKENS = 60
_MOST_TOPIC_TERMS = 150_000
_DOCUMENTS_A_TOPIC = 10


def _weights(kind: str, terms: Terms, rarity: Floats) -> Floats:
    """Each entry's weight: its damped count, times its rarity for TF-IDF."""
    weights: Floats = (1 + np.log(terms.count)) * np.where(terms.function, np.float32(_FUNCTION_WEIGHT), 1)
    return weights * rarity if kind == "tfidf" else weights


class Lexical(Vectoriser):
    """The "tfidf" and "bow" vectorisers, which differ only in discounting common terms."""

    dimension = TOPICS + SKETCH

    def __init__(self, kind: str, state: Arrays) -> None:
        self.kind = kind
        self._arrays = state
        self._vocabulary = Vocabulary(int(state["size"]), state["key"], state["bare"], state["frequency"])
        self._topics = state["topics"]
        self._topic_row = np.full(len(state["key"]) + 1, -1)
        self._topic_row[state["topic_terms"]] = np.arange(len(self._topics))
        self._narrow_labels = Labels(state["sections"], TOPICS)
        self._wide_labels = Labels(state["sections"], self.dimension)

    @classmethod
    def fit(cls, kind: str, documents: Sequence[Document], seed: int) -> "Lexical":
        """Count the documents' terms and learn topics from them."""
        body_tokens = min(max(_FIT_TOKENS // max(len(documents), 1), _LEAD_TOKENS), BODY_TOKENS)
        counted = [count_terms(chunk, body_tokens) for chunk in chunks(documents)]
        vocabulary = Vocabulary.of(counted)
        commonest = np.argsort(-vocabulary.frequency, kind="stable")[:_MOST_TOPIC_TERMS]
        shared = commonest[vocabulary.frequency[commonest] > 1]
        tables = []
        while counted:
            terms = counted.pop()
            rows = vocabulary.rows(terms.key)
            weights = _weights(kind, terms, vocabulary.rarity[rows])
            weights /= np.sqrt(terms.totals(weights**2))[terms.row]
            width = len(vocabulary.key) + 1
            tables.append(terms.matrix(weights, rows % width, width)[:, shared])
        table = vstack(tables, format="csr")
        width = min(TOPICS, min(table.shape) // _DOCUMENTS_A_TOPIC)
        topics = np.zeros((len(shared), TOPICS), np.float32)
        if width > 1:
            topics[:, :width] = learn_topics(table, width, seed)
        state = {
            "size": np.array(vocabulary.size),
            "key": vocabulary.key,
            "bare": vocabulary.bare,
            "frequency": vocabulary.frequency,
            "topic_terms": shared.astype(np.int32),
            "topics": topics.astype(np.float16),
            "sections": commonest_sections(documents),
        }
        return cls(kind, state)

    def transform(self, documents: Sequence[Document]) -> Floats:
        vectors = np.empty((len(documents), self.dimension), np.float32)
        done = 0
        for chunk in chunks(documents):
            terms = count_terms(chunk)
            text = self._text(terms, self._vocabulary.rows(terms.key), _TOPIC_SHARE)
            wordless = np.flatnonzero(~text.any(axis=1))
            # Labels keep out of the sketch, where they would drown a query, unless there is no text to find.
            text[:, :TOPICS] += _SECTION_WEIGHT * self._narrow_labels.vectors(chunk)
            text[wordless] = self._wide_labels.vectors([chunk[row] for row in wordless])
            vectors[done : done + len(chunk)] = unit(text)
            done += len(chunk)
        return vectors

    def queries(self, texts: Sequence[str]) -> Floats:
        vectors = []
        for chunk in chunks([Document(body=text) for text in texts]):
            terms = count_terms(chunk)
            marked = terms.totals((terms.key != terms.bare).astype(np.float32))[terms.row] > 0
            rows = np.where(marked, self._vocabulary.rows(terms.key), self._vocabulary.usual_rows(terms.bare))
            vectors.append(self._text(terms, rows, _QUERY_TOPIC_SHARE))
        return np.concatenate(vectors)

    def novelty(self, documents: Sequence[Document]) -> float:
        unknown = total = 0.0
        for chunk in chunks(documents):
            terms = count_terms(chunk, _LEAD_TOKENS)
            rows = self._vocabulary.rows(terms.key)
            weights = _weights(self.kind, terms, self._vocabulary.rarity[rows]) * ~terms.pair
            sections = [key for key in map(section_key, chunk) if key is not None]
            unknown += float(weights[rows < 0].sum()) + sum(not self._wide_labels.knows(s) for s in sections)
            total += float(weights.sum()) + len(sections)
        return unknown / total if total else 0.0

    def _state(self) -> Mapping[str, ArrayLike]:
        return self._arrays

    def _text(self, terms: Terms, rows: Rows, topic_share: float) -> Floats:
        weights = _weights(self.kind, terms, self._vocabulary.rarity[rows])
        topic_rows = self._topic_row[rows]
        known = topic_rows >= 0
        table = np.zeros((len(rows), TOPICS), np.float32)
        table[known] = self._topics[topic_rows[known]]
        each = np.arange(len(rows))
        topics = terms.matrix(weights, each, len(rows)) @ table
        codes = signs(terms.bare, SKETCH)
        marked = np.flatnonzero((terms.key != terms.bare) & ~terms.pair)
        codes[marked] = (codes[marked] + signs(terms.key[marked], SKETCH)) * 0.5**0.5
        sketch = terms.matrix(weights, each, len(rows)) @ codes
        return unit(np.hstack([topic_share**0.5 * unit(topics), (1 - topic_share) ** 0.5 * unit(sketch)]))
