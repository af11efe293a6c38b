"""The RPCs of ArticleService."""

from collections.abc import Sequence
from typing import Any

from broadsheet.model import Article
from broadsheet.server.newsroom.writing.updates import Update
from broadsheet.server.rpc.handlers.base import Reply, Service, id_of
from broadsheet.server.rpc.paging import page
from broadsheet.v1 import articles_pb2


class ArticleService(Service):
    def put_articles(self, articles: Sequence[Article]) -> Reply:
        return {"count": self._room.put_articles(articles)}

    def update_articles(self, updates: Sequence[dict[str, Any]]) -> Reply:
        changes = [Update(each["article"] or Article(""), each["fields"]) for each in updates]
        return {"count": self._room.update_articles(changes)}

    def get_article(self, id: str, with_vector: bool) -> Reply:
        return {"article": self._room.archive.article(id, with_vector)}

    def list_articles(self, page_size: int, page_token: str, with_bodies: bool, with_vectors: bool) -> Reply:
        def listing(after: str) -> Any:
            return self._room.archive.articles(after, with_bodies, with_vectors)

        return page("articles", articles_pb2.Article, page_size, page_token, "", listing, id_of)

    def delete_articles(self, ids: Sequence[str]) -> Reply:
        return {"count": self._room.delete_articles(ids)}
