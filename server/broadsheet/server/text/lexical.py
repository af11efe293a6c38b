"""Bag of words and TF-IDF, reduced to dense vectors.

A vector has two blocks. The *topics* are learned, and bring together articles on one subject that share few
words. The *sketch* is a random projection of the terms themselves: it needs no fitting, so it holds the rare
and the new names that topics lose, and is what a typed query mostly matches.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, vstack

from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats, signs, unit
from broadsheet.server.text.labels import Labels, commonest_sections, section_key
from broadsheet.server.text.terms import BODY_TOKENS, Terms, chunks, count_terms
from broadsheet.server.text.topics import learn_topics
from broadsheet.server.text.vectoriser import Arrays, Vectoriser
from broadsheet.server.text.vocabulary import Rows, Vocabulary

TOPICS = 64
SKETCH = 256

_TOPIC_SHARE = 0.7  # of a document's squared length, once there are many documents to learn from
_QUERY_TOPIC_SHARE = 0.04  # enough to lift an article on the subject above chance matches in the sketch
_HALF_TRUST = 100  # with this many documents, topics have half their full share
_SECTION_WEIGHT = 0.5  # beside the text's 1

_FUNCTION_WEIGHT = 0.2
_LOOSE_PAIR_WEIGHT = 0.4  # most pairs of spaced words are rare by chance, not as names are
_HEADLINE_FLOOR = 0.2  # the least squared weight of a headline, beside a long body's 1
_NAME_BOOST = 1.5
_SPELLING_SHARE = 0.4  # of a marked token's squared weight; the rest goes to the token without marks

_FIT_TOKENS = 3_000_000  # bounds a fit's memory: the more documents, the less is read of each
_LEAD_TOKENS = 60  # but never less than this
_MOST_TOPIC_TERMS = 120_000
_DOCUMENTS_A_TOPIC = 5


def _counts(terms: Terms) -> Floats:
    """Each entry's count, damped because a term that comes once tends to come again."""
    return np.sqrt(terms.count) * np.where(terms.function, np.float32(_FUNCTION_WEIGHT), np.float32(1))


def _topic_weights(kind: str, terms: Terms, rarity: Floats) -> Floats:
    # Training sets the length of each term's vector, so the discount for common terms can be mild.
    return _counts(terms) * np.sqrt(rarity) if kind == "tfidf" else _counts(terms)


def _sketch_weights(kind: str, terms: Terms, rarity: Floats, names: NDArray[np.bool_]) -> Floats:
    """A sketch has room for a few dozen terms, so it favours those that people search by."""
    weights = _counts(terms)
    weights[terms.pair & ~terms.unspaced & ~names] *= _LOOSE_PAIR_WEIGHT
    weights[names] *= 1 + _NAME_BOOST * (rarity[names] ** 2 if kind == "tfidf" else 0.5)
    if kind == "tfidf":
        weights *= rarity
    headline, body = terms.totals(weights**2 * terms.headline), terms.totals(weights**2 * ~terms.headline)
    lift = np.sqrt(np.maximum(_HEADLINE_FLOOR * body / np.maximum(headline, 1e-9), 1))
    weights[terms.headline] *= lift[terms.row[terms.headline]]
    return weights


def _sketch(terms: Terms, weights: Floats) -> Floats:
    """Unit rows. A marked token matches its unmarked form, but less well than itself.

    A pair is taken without marks, as its two tokens seldom leave them in doubt.
    """
    marked = (terms.key != terms.bare) & ~terms.pair
    keys, columns = np.unique(
        np.concatenate([terms.bare, np.where(marked, terms.key, terms.bare)]), return_inverse=True
    )
    share = marked * np.float32(_SPELLING_SHARE)
    bare, spelt = np.split(columns, 2)
    table = terms.matrix(
        np.column_stack([weights * np.sqrt(1 - share), weights * np.sqrt(share)]),
        np.column_stack([bare, spelt]),
        len(keys),
    )
    return unit(table @ signs(keys, SKETCH))


def _shared_terms(kind: str, documents: Sequence[Document]) -> tuple[Vocabulary, Rows, csr_array]:
    """The vocabulary, its rows that documents share, and their weights in the documents that have any."""
    body_tokens = min(max(_FIT_TOKENS // max(len(documents), 1), _LEAD_TOKENS), BODY_TOKENS)
    counted = [count_terms(chunk, body_tokens) for chunk in chunks(documents)]
    vocabulary = Vocabulary.of(counted)
    commonest = np.argsort(-vocabulary.frequency, kind="stable")[:_MOST_TOPIC_TERMS]
    shared = commonest[vocabulary.frequency[commonest] > 1]
    columns = len(vocabulary.key) + 1
    tables = []
    for terms in counted:
        rows = vocabulary.rows(terms.key)
        weights = _topic_weights(kind, terms, vocabulary.rarity[rows])
        tables.append(terms.matrix(weights, rows % columns, columns)[:, shared])
    table = vstack(tables, format="csr")
    return vocabulary, shared, table[np.diff(table.indptr) > 0]


class Lexical(Vectoriser):
    """The "tfidf" and "bow" vectorisers, which differ only in discounting common terms."""

    dimension = TOPICS + SKETCH

    def __init__(self, kind: str, state: Arrays) -> None:
        self.kind = kind
        self._arrays = state
        self._vocabulary = Vocabulary(int(state["size"]), state["key"], state["bare"], state["frequency"])
        self._topics = np.pad(state["topics"], [(0, 1), (0, 0)])  # row -1, for terms that have none
        self._trust = float(state["trust"])
        self._topic_row = np.full(len(state["key"]) + 1, -1)
        self._topic_row[state["topic_terms"]] = np.arange(len(state["topics"]))
        self._narrow_labels = Labels(state["sections"], TOPICS)
        self._wide_labels = Labels(state["sections"], self.dimension)

    @classmethod
    def fit(cls, kind: str, documents: Sequence[Document], seed: int) -> "Lexical":
        """Count the documents' terms and learn topics from them."""
        vocabulary, shared, table = _shared_terms(kind, documents)
        width = min(TOPICS, table.shape[0] // _DOCUMENTS_A_TOPIC, len(shared) // 2)
        topics = np.zeros((len(shared), TOPICS), np.float16)
        evidence = table.shape[0] if width > 1 else 0
        if evidence:
            topics[:, :width] = learn_topics(table, width, seed)
        state = {
            "size": np.array(vocabulary.size),
            "key": vocabulary.key,
            "bare": vocabulary.bare,
            "frequency": vocabulary.frequency,
            "topic_terms": shared.astype(np.int32),
            "topics": topics,
            "trust": np.array(evidence / (evidence + _HALF_TRUST)),
            "sections": commonest_sections(documents),
        }
        return cls(kind, state)

    def transform(self, documents: Sequence[Document]) -> Floats:
        vectors = np.empty((len(documents), self.dimension), np.float32)
        done = 0
        for chunk in chunks(documents):
            terms = count_terms(chunk)
            text = self._text(terms, self._vocabulary.rows(terms.key), terms.capital, _TOPIC_SHARE)
            wordless = np.flatnonzero(~text.any(axis=1)).tolist()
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
            # People type names with or without capitals, and expect one answer.
            vectors.append(self._text(terms, rows, np.zeros_like(terms.capital), _QUERY_TOPIC_SHARE))
        return np.concatenate(vectors)

    def novelty(self, documents: Sequence[Document]) -> float:
        unknown = total = 0.0
        for chunk in chunks(documents):
            terms = count_terms(chunk, _LEAD_TOKENS)
            rows = self._vocabulary.rows(terms.key)
            weights = _topic_weights(self.kind, terms, self._vocabulary.rarity[rows]) * ~terms.pair
            sections = [key for key in map(section_key, chunk) if key is not None]
            unknown += float(weights[rows < 0].sum()) + sum(not self._wide_labels.knows(s) for s in sections)
            total += float(weights.sum()) + len(sections)
        return unknown / total if total else 0.0

    def _state(self) -> Mapping[str, ArrayLike]:
        return self._arrays

    def _text(self, terms: Terms, rows: Rows, names: NDArray[np.bool_], topic_share: float) -> Floats:
        """Unit rows of topics and sketch, given each entry's row in the vocabulary."""
        rarity = self._vocabulary.rarity[rows]
        weights = _topic_weights(self.kind, terms, rarity)
        known = self._topic_row[rows] >= 0
        used, columns = np.unique(self._topic_row[rows], return_inverse=True)
        topics = terms.matrix(weights, columns, len(used)) @ self._topics[used].astype(np.float32)
        # Topics are a guess when they rest on few of the tokens, so they give way to the sketch.
        tokens = weights * ~terms.pair
        covered = terms.totals(tokens * known) / np.maximum(terms.totals(tokens), 1e-9)
        share = (topic_share * self._trust * covered)[:, None]
        sketch = _sketch(terms, _sketch_weights(self.kind, terms, rarity, names))
        return unit(np.hstack([np.sqrt(share) * unit(topics), np.sqrt(1 - share) * sketch]))
