"""The calls that a program makes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, cast

from broadsheet.client.connection import Connection
from broadsheet.model import (
    Article,
    Audit,
    Cluster,
    Edition,
    Event,
    Experiment,
    Feed,
    Filter,
    Hit,
    Item,
    Placement,
    Query,
    Reader,
    ReaderHit,
    Reindex,
    Run,
    Settings,
    Status,
    Variant,
    Vector,
)


class Client:
    """A connection to a broadsheet server. Share one among threads, and close it or use `with`.

    Deadlines are in seconds: `timeout` for reads, `write_timeout` for writes and batches, and
    `job_timeout` for reindexing, audits and worker passes. A failed call raises a `BroadsheetError`.
    A write is all or nothing, and takes up to 100,000 records.
    """

    def __init__(
        self,
        address: str = "localhost:50051",
        *,
        timeout: float = 10,
        write_timeout: float = 120,
        job_timeout: float = 3600,
    ) -> None:
        self._connection = Connection(address)
        self._call, self._pages = self._connection.call, self._connection.pages
        self._read, self._write, self._job = timeout, write_timeout, job_timeout

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Articles

    def put_articles(self, articles: Iterable[Article]) -> int:
        """Adds or replaces articles, and counts the distinct ones. They are searchable at once."""
        return int(self._call("PutArticles", self._write, articles=articles)["count"])

    def get_article(self, id: str, *, with_vector: bool = False) -> Article:
        """One whole article, even if it is expired or under embargo. Raises `NotFound`."""
        return cast(Article, self._call("GetArticle", self._read, id=id, with_vector=with_vector)["article"])

    def list_articles(self, *, with_bodies: bool = False, with_vectors: bool = False) -> Iterator[Article]:
        """Every stored article, by id, fetched a page at a time."""
        return self._pages(
            "ListArticles", self._read, "articles", with_bodies=with_bodies, with_vectors=with_vectors
        )

    def delete_articles(self, ids: Iterable[str]) -> int:
        """Removes articles from every list, and counts those that existed."""
        return int(self._call("DeleteArticles", self._write, ids=ids)["count"])

    # Readers and events

    def put_readers(self, readers: Iterable[Reader]) -> int:
        """Adds readers, or replaces their interests, metadata and given vector. Their events stay."""
        return int(self._call("PutReaders", self._write, readers=readers)["count"])

    def get_reader(self, id: str, *, with_vector: bool = False) -> Reader:
        """One reader; the vector is their present one, given or derived. Raises `NotFound`."""
        return cast(Reader, self._call("GetReader", self._read, id=id, with_vector=with_vector)["reader"])

    def list_readers(self, *, with_vectors: bool = False) -> Iterator[Reader]:
        """Every reader, by id, fetched a page at a time."""
        return self._pages("ListReaders", self._read, "readers", with_vectors=with_vectors)

    def delete_readers(self, ids: Iterable[str]) -> int:
        """Removes readers with their events and vectors, and counts those that existed."""
        return int(self._call("DeleteReaders", self._write, ids=ids)["count"])

    def record(self, events: Iterable[Event]) -> int:
        """Stores events, and counts the new ones. Sending the same events again changes nothing."""
        return int(self._call("RecordEvents", self._write, events=events)["count"])

    # Search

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
        queries: Sequence[Query],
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
        queries: Sequence[Query],
        k: int = 10,
        *,
        filter: Filter | None = None,
        offset: int = 0,
        alpha: float | None = None,
    ) -> list[list[ReaderHit]]:
        """The readers nearest each query: `Query(article="a1")` finds an article's audience."""
        return self._search("SearchReaders", queries, k=k, filter=filter, offset=offset, alpha=alpha)

    def _search(self, name: str, queries: Sequence[Query], **fields: Any) -> list[list[Any]]:
        # The first search for readers builds their index.
        timeout = self._read if name == "SearchArticles" and len(queries) == 1 else self._write
        return [result["hits"] for result in self._call(name, timeout, queries=queries, **fields)["results"]]

    # Feeds, editions and clusters

    def feed(
        self, reader: str, limit: int = 10, *, exclude: Iterable[str] = (), filter: Filter | None = None
    ) -> Feed:
        """A reader's edition, finished for them. An unknown reader gets the front page.

        It leaves out what they have read or hidden and what is in `exclude`, and records nothing.
        """
        reply = self._call("GetFeed", self._read, reader=reader, limit=limit, exclude=exclude, filter=filter)
        return cast(Feed, reply["feed"])

    def rank(self, reader: str, articles: Iterable[str]) -> list[Item]:
        """Your own candidates, best first for a reader, without any that may not be served."""
        return list(self._call("RankArticles", self._read, reader=reader, articles=articles)["items"])

    def placement(self, reader: str) -> Placement:
        """A reader's present cluster and memberships."""
        return cast(Placement, self._call("GetPlacement", self._read, reader=reader)["placement"])

    def edition(self, cluster: int | None = None, *, limit: int | None = None) -> Edition:
        """One cluster's edition, or with no cluster the front page. Raises `NotFound`."""
        return cast(Edition, self._call("GetEdition", self._read, cluster=cluster, limit=limit)["edition"])

    def editions(self, *, limit: int | None = None) -> list[Edition]:
        """One edition for each cluster, each cut to `limit` items; none before the first run."""
        return list(self._pages("ListEditions", self._read, "editions", limit=limit))

    def clusters(self) -> list[Cluster]:
        """The clusters being served, by id."""
        return list(self._pages("ListClusters", self._read, "clusters"))

    def cluster_readers(self, cluster: int) -> Iterator[str]:
        """The ids of a cluster's readers, say for a newsletter, fetched a page at a time."""
        return self._pages("ListClusterReaders", self._write, "readers", cluster=cluster)

    # Operating

    def status(self) -> Status:
        """What is stored and what is being served."""
        return cast(Status, self._call("GetStatus", self._read)["status"])

    def configure(
        self,
        *,
        budget: int | None = None,
        max_age_hours: float | None = None,
        keep_expired_hours: float | None = None,
    ) -> Settings:
        """Changes the settings given (see `Settings`), and returns them all."""
        settings = Settings(budget=budget, max_age_hours=max_age_hours, keep_expired_hours=keep_expired_hours)
        return cast(Settings, self._call("UpdateSettings", self._write, settings=settings)["settings"])

    def reindex(
        self,
        *,
        index: str | None = None,
        metric: str | None = None,
        vectors: str | None = None,
        model: str | None = None,
        weights: Vector = (),
        recall: float | None = None,
        alpha: float | None = None,
        tables: int | None = None,
        bits: int | None = None,
        probes: int | None = None,
    ) -> Audit:
        """Builds and audits an index beside the live one. The service switches only if `.passed`.

        What is not given stays as it is. The arguments are those of `broadsheet reindex`.
        """
        shape: dict[str, Any] = {
            "recall": recall,
            "alpha": alpha,
            "tables": tables,
            "bits": bits,
            "probes": probes,
        }
        change = Reindex(
            index=index, metric=metric, vectors=vectors, model=model, weights=list(weights), **shape
        )
        return cast(Audit, self._call("RebuildIndex", self._job, reindex=change)["audit"])

    def audit(self, *, queries: int | None = None, k: int | None = None) -> Audit:
        """Holds the server's own index against FAISS flat search."""
        return cast(Audit, self._call("AuditIndex", self._job, queries=queries, k=k)["audit"])

    def cluster(self, clusters: int | None = None, *, seed: int = 0) -> Run:
        """Makes one full worker pass now. `clusters` fixes their number, for later runs too."""
        return cast(Run, self._call("RunWorker", self._job, clusters=clusters, seed=seed)["run"])

    def runs(self) -> list[Run]:
        """The runs that are kept, newest first."""
        return list(self._pages("ListRuns", self._read, "runs"))

    def restore_run(self, id: int) -> Run:
        """Serves an earlier run's clusters again, with fresh editions."""
        return cast(Run, self._call("RestoreRun", self._job, id=id)["run"])

    def start_experiment(self, name: str, variants: Sequence[Variant]) -> Experiment:
        """Splits readers among the variants. Record impressions and clicks to get its results."""
        reply = self._call("StartExperiment", self._write, name=name, variants=variants)
        return cast(Experiment, reply["experiment"])

    def stop_experiment(self, name: str) -> Experiment:
        """Ends an experiment, and gives its final results."""
        return cast(Experiment, self._call("StopExperiment", self._job, name=name)["experiment"])

    def experiments(self) -> list[Experiment]:
        """Every experiment by name, each with its results so far."""
        return list(self._pages("ListExperiments", self._job, "experiments"))
