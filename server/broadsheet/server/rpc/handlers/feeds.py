"""The RPCs of FeedService."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from broadsheet.model import Filter
from broadsheet.server.rpc.handlers.base import USUAL_LENGTH, Reply, Service, given_or, id_of
from broadsheet.server.rpc.paging import page
from broadsheet.v1 import feeds_pb2


class FeedService(Service):
    def get_feed(
        self, reader: str, limit: int | None, exclude: Sequence[str], filter: Filter | None, page_token: str
    ) -> Reply:
        limit = given_or(limit, USUAL_LENGTH)
        return {"feed": self._room.feeds.feed(reader, limit, exclude, filter, page_token)}

    def rank_articles(self, reader: str, articles: Sequence[str]) -> Reply:
        return {"items": self._room.feeds.rank(reader, articles)}

    def get_placement(self, reader: str) -> Reply:
        return {"placement": self._room.feeds.placement(reader)}

    def get_edition(self, cluster: int | None, limit: int | None) -> Reply:
        return {"edition": self._room.editions.get(cluster, limit)}

    def list_editions(self, page_size: int, page_token: str, limit: int | None) -> Reply:
        def listing(after: int) -> Any:
            return self._room.editions.after(after, limit)

        return page("editions", feeds_pb2.Edition, page_size, page_token, 0, listing, attrgetter("cluster"))

    def list_clusters(self, page_size: int, page_token: str) -> Reply:
        return page(
            "clusters", feeds_pb2.Cluster, page_size, page_token, 0, self._room.editions.clusters, id_of
        )

    def list_cluster_readers(self, page_size: int, page_token: str, cluster: int) -> Reply:
        def listing(after: str) -> Any:
            return self._room.editions.readers(cluster, after)

        return page("readers", None, page_size, page_token, "", listing, str)
