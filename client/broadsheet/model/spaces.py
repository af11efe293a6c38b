"""The records of a change of embedding model."""

from dataclasses import dataclass

from broadsheet.model.records import Vector


@dataclass(frozen=True, slots=True, kw_only=True)
class NextSpace:
    """A space that is being filled beside the one that serves."""

    name: str
    dimension: int
    metric: str
    #: How many have their vector in it.
    articles: int
    readers: int
    #: How many have none yet. Only readers who were put with a vector need one.
    missing_articles: int
    missing_readers: int


@dataclass(frozen=True, slots=True)
class IdVector:
    """The vector of one article or reader."""

    id: str
    vector: Vector
