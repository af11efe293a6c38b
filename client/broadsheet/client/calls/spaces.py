"""Changing the embedding model: filling the next space, and switching to it."""

from collections.abc import Iterator, Mapping
from typing import cast

from broadsheet.client.calls.base import Calls
from broadsheet.model import Audit, IdVector, NextSpace, Vector
from broadsheet.model.errors import InvalidArgument


class SpaceCalls(Calls):
    def start_space(self, name: str, dimension: int, *, metric: str | None = None) -> NextSpace:
        """Starts a space for another model's vectors, beside the one that serves."""
        reply = self._call("StartSpace", self._write, name=name, dimension=dimension, metric=metric)
        return cast(NextSpace, reply["space"])

    def next_space(self) -> NextSpace:
        """How much of the next space is filled. Raises `NotFound` if none is started."""
        return cast(NextSpace, self._call("GetNextSpace", self._write)["space"])

    def put_vectors(self, name: str, vectors: Mapping[str, Vector], *, readers: bool = False) -> int:
        """Puts articles' vectors, by id, in the next space, and counts those whose article is stored.

        With `readers` they are readers', and it counts those who were put with a vector.
        """
        if not isinstance(vectors, Mapping):
            raise InvalidArgument(f"vectors: must be a dict by id, not {type(vectors).__name__}")
        listed = [IdVector(id, vector) for id, vector in vectors.items()]
        return int(self._call("PutVectors", self._write, name=name, vectors=listed, readers=readers)["count"])

    def missing_vectors(self, name: str, *, readers: bool = False) -> Iterator[str]:
        """The ids of the articles, or `readers`, that the next space still needs, a page at a time."""
        return self._pages("ListMissingVectors", self._write, "ids", name=name, readers=readers)

    def switch_space(self, name: str) -> Audit:
        """Serves from the next space if its audit has `.passed`. Readers and cluster ids are carried over.

        Raises `FailedPrecondition` while any vector is missing.
        """
        return cast(Audit, self._call("SwitchSpace", self._job, name=name)["audit"])

    def discard_space(self, name: str) -> None:
        """Deletes the next space with its vectors."""
        self._call("DiscardSpace", self._write, name=name)
