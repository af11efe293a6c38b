"""Searching articles and readers."""

from collections.abc import Iterable
from typing import Any

from broadsheet.client.calls.base import Calls
from broadsheet.model import Filter, Hit, Query, ReaderHit, Vector
from broadsheet.wire import listed


class SearchCalls(Calls):
    def search(
        self,
        text: str | None = None,
        *,
        vector: Vector | None = None,
        k: int = 10,
        filter: Filter | None = None,
        offset: int = 0,
        alpha: float | None = None,
    ) -> list[Hit]:
        """The `k` articles nearest a text or a vector, nearest first; ties go by id.

        `offset` passes over nearer hits. `alpha` above 1 lets a KD-tree answer faster, with hits up to
        that factor farther than the true ones.
        """
        queries = [Query(text=text, vector=vector)]
        return self.search_many(queries, k, filter=filter, offset=offset, alpha=alpha)[0]

    def similar(self, article: str, k: int = 10, *, filter: Filter | None = None) -> list[Hit]:
        """The `k` articles nearest a stored one, without itself. Raises `NotFound`."""
        return self.search_many([Query(article=article)], k, filter=filter)[0]

    def search_many(
        self,
        queries: Iterable[Query],
        k: int = 10,
        *,
        filter: Filter | None = None,
        offset: int = 0,
        alpha: float | None = None,
    ) -> list[list[Hit]]:
        """Many searches for articles in one call; the answers are in the order of the queries."""
        return self._search("SearchArticles", queries, k=k, filter=filter, offset=offset, alpha=alpha)

    def similar_readers(self, reader: str, k: int = 10, *, filter: Filter | None = None) -> list[ReaderHit]:
        """The `k` readers nearest a stored one, without themselves. Raises `NotFound`."""
        return self.search_readers([Query(reader=reader)], k, filter=filter)[0]

    def search_readers(
        self,
        queries: Iterable[Query],
        k: int = 10,
        *,
        filter: Filter | None = None,
        offset: int = 0,
        alpha: float | None = None,
    ) -> list[list[ReaderHit]]:
        """The readers nearest each query: `Query(article="a1")` finds an article's audience."""
        return self._search("SearchReaders", queries, k=k, filter=filter, offset=offset, alpha=alpha)

    def _search(self, name: str, queries: Iterable[Query], **fields: Any) -> list[list[Any]]:
        queries = listed("queries", queries)
        # The first search for readers builds their index.
        timeout = self._read if name == "SearchArticles" and len(queries) == 1 else self._write
        return [result["hits"] for result in self._call(name, timeout, queries=queries, **fields)["results"]]
