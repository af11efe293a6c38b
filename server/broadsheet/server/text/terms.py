"""Counting terms: tokens, and pairs of neighbouring tokens, each known by a 64-bit key."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from struct import Struct

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from broadsheet.server.text.document import Document
from broadsheet.server.text.function_words import elected, listing
from broadsheet.server.text.hashing import Floats, Keys, key_of, paired
from broadsheet.server.text.tokens import BREAK, folded, is_unspaced, spelling, tokens

BODY_TOKENS = 400
"""How far a body is read. News puts its subject first."""
TERM_SET_WIDTH = 1 << 20

_TITLE_TOKENS = 100
_TITLE_COUNT = 2.0  # a token in the title or a tag counts as this many in the body
_CHUNK = 256

# One record a token. Packed records are joined and read by NumPy with no Python loop over their fields.
_PACK = Struct("<QQBB??").pack
_RECORD = np.dtype(
    [("key", "<u8"), ("bare", "<u8"), ("lists", "u1"), ("votes", "u1"), ("capital", "?"), ("unspaced", "?")]
)


@dataclass(frozen=True)
class Terms:
    """The distinct terms of `size` documents: one entry a term and document, by document and then by key."""

    size: int
    row: NDArray[np.int32]  # the entry's document
    key: Keys
    bare: Keys  # the key of the same term written without marks
    count: Floats
    headline: NDArray[np.bool_]  # in the title or a tag
    pair: NDArray[np.bool_]
    function: NDArray[np.bool_]  # a function word, or a pair that holds one
    capital: NDArray[np.bool_]  # capitalised wherever the document has it, as names are
    unspaced: NDArray[np.bool_]

    def matrix(self, values: Floats, columns: NDArray[np.integer], width: int) -> csr_array:
        """(size, width), with each entry's value in its column. 2-D arguments give an entry several."""
        starts = np.searchsorted(self.row, np.arange(self.size + 1)) * math.prod(values.shape[1:])
        parts = values.ravel(), columns.ravel().astype(np.int32), starts.astype(np.int32)
        return csr_array(parts, (self.size, width))

    def totals(self, values: NDArray[np.floating]) -> Floats:
        """(size,): the sum of each document's values."""
        return np.bincount(self.row, values, self.size).astype(np.float32)


@lru_cache(maxsize=1 << 17)
def _record(token: str) -> bytes:
    if token == BREAK:
        return bytes(_RECORD.itemsize)
    form = spelling(token)
    return _PACK(
        key_of(form), key_of(folded(form)), *listing(token), token != token.lower(), is_unspaced(token)
    )


def count_terms(documents: Sequence[Document], body_tokens: int = BODY_TOKENS) -> Terms:
    """The terms of the documents' titles, tags and bodies."""
    stream: list[str] = []
    lengths = []
    for document in documents:
        head = tokens("\n".join((document.title, *sorted(set(document.tags)))), _TITLE_TOKENS)
        body = tokens(document.body, body_tokens) if document.body else []
        stream += (*head, BREAK, *body, BREAK)
        lengths += [len(head) + 1, len(body) + 1]
    records = np.frombuffer(b"".join(map(_record, stream)), _RECORD)
    part = np.repeat(np.arange(len(lengths)), lengths)
    function = records["lists"] & elected(records["votes"], np.bincount(part // 2)) > 0

    # A single token is treated as the span from itself to itself, so that one set of arrays holds both kinds.
    present = records["key"] != 0
    singles, pairs = np.flatnonzero(present), np.flatnonzero(present[:-1] & present[1:])
    first, last = np.concatenate([singles, pairs]), np.concatenate([singles, pairs + 1])
    key, bare = (
        np.concatenate([column[singles], paired(column[pairs], column[pairs + 1])])
        for column in (records["key"], records["bare"])
    )
    order = np.lexsort((key, part[first] // 2))
    first, last, key, bare = first[order], last[order], key[order], bare[order]
    row, in_body = np.divmod(part[first], 2)
    fresh = np.ones(len(key), bool)
    fresh[1:] = (key[1:] != key[:-1]) | (row[1:] != row[:-1])
    starts = np.flatnonzero(fresh)
    capital = np.logical_and.reduceat(records["capital"][first] & records["capital"][last], starts)
    first, last = first[starts], last[starts]
    return Terms(
        size=len(documents),
        row=row[starts].astype(np.int32),
        key=key[starts],
        bare=bare[starts],
        count=np.add.reduceat(np.where(in_body, 1, _TITLE_COUNT), starts).astype(np.float32),
        headline=np.minimum.reduceat(in_body, starts) == 0,
        pair=first != last,
        function=function[first] | function[last],
        capital=capital,
        unspaced=records["unspaced"][first] & records["unspaced"][last],
    )


def chunks(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    """The documents in runs short enough to bound memory. No documents give one empty run."""
    return (documents[start : start + _CHUNK] for start in range(0, max(len(documents), 1), _CHUNK))


def term_sets(documents: Sequence[Document]) -> csr_array:
    """float32 (n, TERM_SET_WIDTH) of ones, with sorted columns: the terms that each document has.

    Terms are hashed, so nothing is fitted. A marked token is there both with and without its marks.
    Function words are left out, unless there are no others.
    """
    return vstack([_term_set(count_terms(chunk)) for chunk in chunks(documents)], format="csr")


def query_term_sets(texts: Sequence[str]) -> csr_array:
    """The rows of `term_sets` for typed queries."""
    return term_sets([Document(body=text) for text in texts])


def _term_set(terms: Terms) -> csr_array:
    width = np.uint64(TERM_SET_WIDTH)
    has_content = terms.totals((~terms.function).astype(np.float32)) > 0
    content = (~terms.function | ~has_content[terms.row]).astype(np.float32)
    found = terms.matrix(content, terms.bare % width, TERM_SET_WIDTH)
    found += terms.matrix(content * ~terms.pair, terms.key % width, TERM_SET_WIDTH)
    found.sort_indices()
    return found.sign()
