"""Reads stored articles and readers back, whole, from the database."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from broadsheet.model import Article, Reader
from broadsheet.model.errors import NotFound
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.state.histories import derive
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.storage import Transaction, articles, readers, site

R = TypeVar("R", Article, Reader)

_AT_A_TIME = 101  # one more than the usual page, which shows whether another follows


class Archive:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._database = mirror, mirror.database

    def article(self, id: str, with_vector: bool = False) -> Article:
        checks.identifier("id", id)
        with self._database.read() as transaction:
            found = articles.get(
                transaction, [id], space=site.get(transaction).space if with_vector else None
            )
        if not found:
            raise NotFound(f"id: no article has the id {checks.quoted(id)}")
        return found[0]

    def articles(
        self, after: str = "", with_bodies: bool = False, with_vectors: bool = False
    ) -> Iterator[Article]:
        """The articles whose ids come later, by id."""

        def page(transaction: Transaction, after: str) -> list[Article]:
            space = site.get(transaction).space if with_vectors else None
            return articles.page(transaction, after, _AT_A_TIME, bodies=with_bodies, space=space)

        return self._pages(after, page)

    def reader(self, id: str, with_vector: bool = False) -> Reader:
        checks.identifier("id", id)
        with self._database.read() as transaction:
            found = self._finished(transaction, readers.get(transaction, [id]), with_vector)
        if not found:
            raise NotFound(f"id: no reader has the id {checks.quoted(id)}")
        return found[0]

    def readers(self, after: str = "", with_vectors: bool = False) -> Iterator[Reader]:
        """The readers whose ids come later, by id."""

        def page(transaction: Transaction, after: str) -> list[Reader]:
            return self._finished(transaction, readers.page(transaction, after, _AT_A_TIME), with_vectors)

        return self._pages(after, page)

    def _finished(self, transaction: Transaction, found: list[Reader], with_vectors: bool) -> list[Reader]:
        if not with_vectors:
            return [replace(reader, vector=None) for reader in found]
        view = self._mirror.view
        derived = derive(transaction, view.space, view.articles, [r.id for r in found if r.vector is None])
        vectors = dict(zip(derived.ids, view.space.restore(derived.vectors), strict=True))
        return [replace(reader, vector=vectors.get(reader.id, reader.vector)) for reader in found]

    def _pages(self, after: str, page: Callable[[Transaction, str], list[R]]) -> Iterator[R]:
        while True:
            with self._database.read() as transaction:
                found = page(transaction, after)
            yield from found
            if len(found) < _AT_A_TIME:
                return
            after = found[-1].id
