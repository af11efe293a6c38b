"""The tantivy index in a folder. It knows each article by a digest of its id and text, and stores no text."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Filter, Query, SchemaBuilder, TextAnalyzerBuilder, Tokenizer

from broadsheet.model import Article
from broadsheet.server.words.folder import clear
from broadsheet.server.words.terms import LANGUAGE, NOTHING, PAIRS, WORDS, fields_of

log = logging.getLogger(__name__)

Digests = NDArray[np.int64]

DIGEST = "digest"
#: Part of the schema. Raise its number when the terms of a text change, and indexes will be built again.
_ANALYSER = "terms_1"
_WRITER_BYTES = 64 << 20

SCHEMA = (
    SchemaBuilder()
    .add_integer_field(DIGEST, indexed=True, fast=True)
    .add_text_field(WORDS, tokenizer_name=_ANALYSER)
    .add_text_field(PAIRS, tokenizer_name=_ANALYSER, index_option="freq")
    .add_text_field(LANGUAGE, tokenizer_name="raw", index_option="basic")
    .build()
)


def any_of(digests: Digests) -> Query:
    """Matches those articles, and adds nothing to a score."""
    return Query.const_score_query(Query.term_set_query(SCHEMA, DIGEST, digests.tolist()), 0)


def _opened(path: Path) -> tantivy.Index:
    index = tantivy.Index(SCHEMA, str(path))
    index.config_reader("manual")
    index.searcher().doc_freq(WORDS, NOTHING)  # opens each segment's files, to meet damage now
    return index


class Store:
    """Use one only while holding its folder's lock. tantivy reports a failure to write as a ValueError."""

    def __init__(self, path: Path) -> None:
        """Starts an empty index if the folder has none, or one that is damaged or of another format."""
        try:
            self._index = _opened(path)
        except ValueError as error:
            log.warning("building the word index in %s again: %s", path, error)
            clear(path)
            self._index = _opened(path)
        analyser = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.custom_stopword([NOTHING]))
        self._index.register_tokenizer(_ANALYSER, analyser.build())

    def snapshot(self) -> tantivy.Searcher:
        """The last commit. It needs no lock, and goes on answering even if its files are deleted."""
        self._index.reload()
        return self._index.searcher()

    def digests(self, among: Digests | None = None) -> Digests:
        """Those of the indexed articles, in no set order."""
        snapshot = self.snapshot()
        query, most = (Query.all_query(), snapshot.num_docs) if among is None else (any_of(among), len(among))
        hits = snapshot.search(query, most + 1, count=False).hits
        return np.array(snapshot.fast_field_values(DIGEST, [address for _, address in hits]), np.int64)

    def write(self, added: Iterable[tuple[int, Article]] = (), deleted: Iterable[int] = ()) -> None:
        """One commit, which is whole or absent after a crash."""
        writer = self._index.writer(_WRITER_BYTES, num_threads=1)
        try:
            for digest in deleted:
                writer.delete_documents_by_term(DIGEST, digest)
            for digest, article in added:
                document = tantivy.Document()
                document.add_integer(DIGEST, digest)
                for field, terms in fields_of(article).items():
                    document.add_text(field, terms)
                writer.add_document(document)
            writer.commit()
        finally:
            writer.wait_merging_threads()
