"""Searches for articles and for readers."""

import threading
from collections.abc import Sequence

from broadsheet.model import Filter, Hit, Query, ReaderHit
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import LiveIndex, Selection
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.serving.queries import query_rows
from broadsheet.server.newsroom.state.facets import demand_of
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.server.newsroom.state.reader_index import ReaderIndex


class Search:
    """Gives one list of hits for each query, nearest first, with ties by id."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._readers: ReaderIndex | None = None
        self._building = threading.Lock()

    def articles(
        self,
        queries: Sequence[Query],
        k: int = 10,
        offset: int = 0,
        filter: Filter | None = None,
        alpha: float | None = None,
    ) -> list[list[Hit]]:
        _check(queries, k, offset, alpha)
        view = self._mirror.view
        among = view.eligibility.allowed(self._mirror.clock().timestamp(), filter).selection
        own = [view.catalogue.rows.get(query.article or "") for query in queries]
        found = self._search(view, None, queries, own, k, offset, among, alpha)
        summaries = view.catalogue.summaries
        return [[Hit(summaries[row], distance) for row, distance in hits] for hits in found]

    def readers(
        self,
        queries: Sequence[Query],
        k: int = 10,
        offset: int = 0,
        filter: Filter | None = None,
        alpha: float | None = None,
    ) -> list[list[ReaderHit]]:
        _check(queries, k, offset, alpha)
        if filter and (len(demand_of(filter)) > len(filter.metadata) or filter.since or filter.until):
            raise InvalidArgument("filter: only metadata applies to readers")
        view = self._mirror.catch_up()
        if not view.space.decided:
            query_rows(self._mirror.database, view, queries, terms=False)  # to refuse a bad query
            return [[] for _ in queries]
        index = self._reader_index(view)
        among = Selection(index.facets.mask(demand_of(filter), len(index.ids))) if filter else None
        own = [index.rows.get(query.reader or "") for query in queries]
        found = self._search(view, index.live, queries, own, k, offset, among, alpha)
        return [[ReaderHit(index.ids[row], distance) for row, distance in hits] for hits in found]

    def _reader_index(self, view: View) -> ReaderIndex:
        with self._building:
            if not (self._readers and self._readers.suits(view)):
                self.close()
                self._readers = ReaderIndex(self._mirror.database, view)
            index = self._readers
        index.follow(view)
        return index

    def _search(
        self,
        view: View,
        of_readers: LiveIndex | None,
        queries: Sequence[Query],
        own: Sequence[int | None],
        k: int,
        offset: int,
        among: Selection | None,
        alpha: float | None,
    ) -> list[list[tuple[int, float]]]:
        """Rows and distances, from the readers' index or else the articles', without each query's `own`."""
        terms = of_readers is None and view.space.by_terms
        positions, rows = query_rows(self._mirror.database, view, queries, terms=terms)
        results: list[list[tuple[int, float]]] = [[] for _ in queries]
        if positions:
            live = view.index.live if of_readers is None else of_readers
            wanted = k + offset + any(row is not None for row in own)
            # LSH is tuned on stored vectors, and its recall does not hold for a few typed words.
            typed = any(query.text is not None for query in queries)
            answers = live.search(rows, wanted, among=among, alpha=alpha, exact=typed)
            for at, (distances, article_rows) in zip(positions, answers, strict=True):
                hits = [
                    hit
                    for hit in zip(article_rows.tolist(), distances.tolist(), strict=True)
                    if hit[0] != own[at]
                ]
                results[at] = hits[offset : offset + k]
        return results

    def close(self) -> None:
        if self._readers:
            self._readers.live.close()


def _check(queries: Sequence[Query], k: int, offset: int, alpha: float | None) -> None:
    if not queries:
        raise InvalidArgument("queries: must not be empty")
    checks.between("k", k, 1, limits.HITS)
    checks.between("offset", offset, 0, limits.HITS - k)
    checks.count("queries", queries, limits.HITS_IN_BATCH // (k + offset))
    if alpha is not None:
        checks.between("alpha", alpha, 1, 1000)
