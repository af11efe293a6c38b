"""One method for each RPC: it takes the request's fields, and gives the reply's."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from broadsheet.model import Article, Event, Filter, Query, Reader, Reindex, Settings, Variant
from broadsheet.server.newsroom import auditing, experiments
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.status import kept_runs, status
from broadsheet.server.rpc.paging import page
from broadsheet.server.worker import reindex as reindexing
from broadsheet.server.worker import runs
from broadsheet.v1 import admin_pb2, articles_pb2, feeds_pb2, readers_pb2

Reply = dict[str, Any]

_USUAL_LENGTH = 10
_id = attrgetter("id")


def _or(value: int | None, usual: int) -> int:
    return usual if value is None else value


class Handlers:
    """Its methods are found by their RPCs' names."""

    def __init__(self, newsroom: Newsroom, scheduler: str | None = None) -> None:
        self._room, self._scheduler = newsroom, scheduler

    # ArticleService

    def put_articles(self, articles: Sequence[Article]) -> Reply:
        return {"count": self._room.put_articles(articles)}

    def get_article(self, id: str, with_vector: bool) -> Reply:
        return {"article": self._room.archive.article(id, with_vector)}

    def list_articles(self, page_size: int, page_token: str, with_bodies: bool, with_vectors: bool) -> Reply:
        def listing(after: str) -> Any:
            return self._room.archive.articles(after, with_bodies, with_vectors)

        return page("articles", articles_pb2.Article, page_size, page_token, "", listing, _id)

    def delete_articles(self, ids: Sequence[str]) -> Reply:
        return {"count": self._room.delete_articles(ids)}

    # ReaderService

    def put_readers(self, readers: Sequence[Reader]) -> Reply:
        return {"count": self._room.put_readers(readers)}

    def get_reader(self, id: str, with_vector: bool) -> Reply:
        return {"reader": self._room.archive.reader(id, with_vector)}

    def list_readers(self, page_size: int, page_token: str, with_vectors: bool) -> Reply:
        def listing(after: str) -> Any:
            return self._room.archive.readers(after, with_vectors)

        return page("readers", readers_pb2.Reader, page_size, page_token, "", listing, _id)

    def delete_readers(self, ids: Sequence[str]) -> Reply:
        return {"count": self._room.delete_readers(ids)}

    def record_events(self, events: Sequence[Event]) -> Reply:
        return {"count": self._room.record(events)}

    # SearchService

    def search_articles(
        self, queries: Sequence[Query], k: int | None, offset: int, filter: Filter | None, alpha: float | None
    ) -> Reply:
        found = self._room.search.articles(queries, _or(k, _USUAL_LENGTH), offset, filter, alpha)
        return {"results": [{"hits": hits} for hits in found]}

    def search_readers(
        self, queries: Sequence[Query], k: int | None, offset: int, filter: Filter | None, alpha: float | None
    ) -> Reply:
        found = self._room.search.readers(queries, _or(k, _USUAL_LENGTH), offset, filter, alpha)
        return {"results": [{"hits": hits} for hits in found]}

    # FeedService

    def get_feed(
        self, reader: str, limit: int | None, exclude: Sequence[str], filter: Filter | None
    ) -> Reply:
        return {"feed": self._room.feeds.feed(reader, _or(limit, _USUAL_LENGTH), exclude, filter)}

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
            "clusters", feeds_pb2.Cluster, page_size, page_token, 0, self._room.editions.clusters, _id
        )

    def list_cluster_readers(self, page_size: int, page_token: str, cluster: int) -> Reply:
        def listing(after: str) -> Any:
            return self._room.editions.readers(cluster, after)

        return page("readers", None, page_size, page_token, "", listing, str)

    # AdminService

    def get_status(self) -> Reply:
        return {"status": status(self._room.database, self._room.mirror.view.index)}

    def update_settings(self, settings: Settings | None) -> Reply:
        return {"settings": self._room.configure(settings or Settings())}

    def rebuild_index(self, reindex: Reindex | None) -> Reply:
        audit = reindexing.reindex(self._room.mirror, reindex or Reindex())
        self._room.auditor.follow()
        return {"audit": audit}

    def audit_index(self, queries: int | None, k: int | None) -> Reply:
        return {"audit": self._room.auditor.audit(_or(queries, auditing.QUERIES), _or(k, auditing.K))}

    def run_worker(self, clusters: int | None, seed: int) -> Reply:
        run = runs.run_now(self._room.mirror, clusters, seed, self._scheduler)
        self._room.mirror.catch_up()
        return {"run": run}

    def list_runs(self, page_size: int, page_token: str) -> Reply:
        def listing(before: int) -> Any:
            return (run for run in kept_runs(self._room.database) if not before or run.id < before)

        return page("runs", admin_pb2.Run, page_size, page_token, 0, listing, _id)

    def restore_run(self, id: int) -> Reply:
        run = runs.restore(self._room.mirror, id)
        self._room.mirror.catch_up()
        return {"run": run}

    def start_experiment(self, name: str, variants: Sequence[Variant]) -> Reply:
        started = experiments.start(self._room.database, name, variants, self._room.mirror.clock())
        self._room.mirror.catch_up()
        return {"experiment": started}

    def stop_experiment(self, name: str) -> Reply:
        stopped = experiments.stop(self._room.database, name, self._room.mirror.clock())
        self._room.mirror.catch_up()
        return {"experiment": stopped}

    def list_experiments(self, page_size: int, page_token: str) -> Reply:
        def listing(after: str) -> Any:
            return experiments.results(self._room.database, after)

        return page(
            "experiments", admin_pb2.Experiment, page_size, page_token, "", listing, attrgetter("name")
        )
