"""Storing and reading articles."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, cast

from broadsheet.client.calls.base import Calls
from broadsheet.model import Article
from broadsheet.wire.updates import article_updates


class ArticleCalls(Calls):
    def put_articles(self, articles: Iterable[Article]) -> int:
        """Adds or replaces articles, and counts the distinct ones. They are searchable at once."""
        return int(self._call("PutArticles", self._write, articles=articles)["count"])

    def update_articles(self, updates: Iterable[Mapping[str, Any]]) -> int:
        """Changes only the fields given, as in `{"id": "a1", "title": "Corrected"}`, and counts the articles.

        None clears a field. `metadata` changes key by key, and None removes a key. Raises `NotFound`, and
        changes nothing, if an id is unknown.
        """
        return int(self._call("UpdateArticles", self._write, updates=article_updates(updates))["count"])

    def get_article(self, id: str, *, with_vector: bool = False) -> Article:
        """One whole article, even if it is expired, withdrawn or under embargo. Raises `NotFound`."""
        return cast(Article, self._call("GetArticle", self._read, id=id, with_vector=with_vector)["article"])

    def list_articles(self, *, with_bodies: bool = False, with_vectors: bool = False) -> Iterator[Article]:
        """Every stored article, by id, fetched a page at a time."""
        return self._pages(
            "ListArticles", self._read, "articles", with_bodies=with_bodies, with_vectors=with_vectors
        )

    def delete_articles(self, ids: Iterable[str]) -> int:
        """Removes articles from every list, and counts those that existed."""
        return int(self._call("DeleteArticles", self._write, ids=ids)["count"])
