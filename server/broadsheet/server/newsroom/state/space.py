"""A space: how articles become vectors, and how those are compared."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from broadsheet.model import Article, Reader, Vector
from broadsheet.model.errors import InvalidArgument
from broadsheet.server import text
from broadsheet.server.newsroom import checks
from broadsheet.storage import Transaction, spaces
from broadsheet.storage.articles import Embedding
from broadsheet.storage.columns import Floats
from broadsheet.storage.spaces import SpaceRecord

GIVEN = "given"
SET_METRICS = ("jaccard", "hamming")


def document(article: Article) -> text.Document:
    """What the vectoriser reads of an article."""
    body = "\n".join(filter(None, (article.teaser, article.body)))
    return text.Document(article.title, body, article.section, tuple(article.tags))


class Space:
    """One stored space. It never changes: a refit or another metric makes a new one.

    Vectors are stored as they were made or given. Indexes, clustering and ranking all work on their
    *projection*, in which the metric's weights are already applied and, in a spherical space, lengths are 1.
    """

    def __init__(self, record: SpaceRecord, state: bytes | None) -> None:
        self.record, self.state = record, state
        self.id, self.dimension, self.metric = record.id, record.dimension, record.metric
        #: Whether the first article has settled where vectors come from.
        self.decided = bool(record.vectors)
        self.given = record.vectors == GIVEN
        #: Whether articles are searched by their sets of terms, and not by their vectors.
        self.by_terms = self.metric in SET_METRICS and state is not None
        self.spherical = self.metric in ("cosine", *SET_METRICS) or (
            not self.given and record.weights is None
        )
        self.article_metric = "euclidean" if self.metric == "scaled_euclidean" else self.metric
        #: A reader's vector is a sum, in which sets mean little.
        self.reader_metric = "cosine" if self.metric in SET_METRICS else self.article_metric
        self._scale = None if record.weights is None else np.sqrt(record.weights)

    @classmethod
    def load(cls, transaction: Transaction, id: int) -> "Space":
        return cls(spaces.get(transaction, id), spaces.vectoriser(transaction, id))

    @cached_property
    def vectoriser(self) -> text.Vectoriser:
        """Only for a space that makes its vectors from text."""
        return text.load(self.state or b"")

    def decided_by(self, vector: Vector | None) -> "Space":
        """This space, or if it is undecided, the one (not stored yet) that a first record calls for."""
        if self.decided:
            return self
        if vector is not None:
            return Space(self.record._replace(vectors=GIVEN, dimension=len(vector)), None)
        blank = text.fit("tfidf", [])
        return Space(self.record._replace(vectors=blank.kind, dimension=blank.dimension), blank.to_bytes())

    def check(self, record: Article | Reader) -> None:
        """Refuses an article or a reader whose vector, or lack of one, does not suit this space."""
        if record.vector is not None and self.given:
            self.checked("vector", record.vector)
        elif record.vector is not None:
            raise InvalidArgument(
                "vector: not allowed, because this site's first articles had none, so it makes its own"
            )
        elif self.given and isinstance(record, Article):
            raise InvalidArgument(
                f"vector: is missing; this site's callers supply vectors, of {self.dimension} values"
            )

    def checked(self, field: str, vector: Vector) -> Floats:
        if self.given and 0 < len(vector) != self.dimension:
            raise InvalidArgument(
                f"{field}: has {len(vector)} values, but this site's vectors have {self.dimension}; "
                "to change the model, see `broadsheet space start`"
            )
        return checks.vector(field, vector, self.dimension, zero=self.metric != "cosine")

    def embed(self, articles: Sequence[Article]) -> list[Embedding]:
        """The embeddings of articles that passed `check`."""
        if self.given:
            return [Embedding.of(article) for article in articles]
        documents = [document(article) for article in articles]
        vectors = self.vectoriser.transform(documents)
        if not self.by_terms:
            return [Embedding(vector) for vector in vectors]
        sets = text.term_sets(documents)
        return list(map(Embedding, vectors, np.split(sets.indices, sets.indptr[1:-1])))

    def project(self, vectors: Floats) -> Floats:
        """(n, d) as stored, to (n, d) as compared. A zero row stays zero."""
        if self._scale is not None:
            return vectors * self._scale
        if not self.spherical:
            return vectors
        lengths = np.sqrt(np.square(vectors, dtype=np.float64).sum(axis=1, keepdims=True))
        unit: Floats = (vectors / np.maximum(lengths, 1e-300)).astype(np.float32)
        return unit

    def of_reader(self, given: Vector | None) -> Floats | None:
        """The projection of the vector that a reader was put with, unless it is of another space's length.

        Around a change of model, a process can read the readers of one space while it holds the other.
        """
        if given is None or len(given) != self.dimension:
            return None
        projected: Floats = self.project(np.asarray(given, np.float32)[None])[0]
        return projected

    def restore(self, projected: Floats) -> Floats:
        """Takes the weights off a derived vector, for a caller. A feature of no weight becomes 0."""
        if self._scale is None:
            return projected
        restored: Floats = np.divide(
            projected, self._scale, out=np.zeros_like(projected), where=self._scale > 0
        )
        return restored
