"""The RPCs of SpaceService."""

from collections.abc import Sequence
from functools import partial

from broadsheet.model import IdVector
from broadsheet.server.newsroom.writing import filling
from broadsheet.server.rpc.handlers.base import Reply, Service
from broadsheet.server.rpc.paging import page
from broadsheet.server.worker import switching


class SpaceService(Service):
    def start_space(self, name: str, dimension: int, metric: str | None) -> Reply:
        return {"space": filling.start(self._room.database, name, dimension, metric)}

    def get_next_space(self) -> Reply:
        return {"space": filling.progress(self._room.database)}

    def put_vectors(self, name: str, vectors: Sequence[IdVector], readers: bool) -> Reply:
        return {"count": filling.put(self._room.database, name, "reader" if readers else "article", vectors)}

    def list_missing_vectors(self, name: str, readers: bool, page_size: int, page_token: str) -> Reply:
        listing = partial(filling.missing, self._room.database, name, "reader" if readers else "article")
        return page("ids", None, page_size, page_token, "", listing, str)

    def switch_space(self, name: str) -> Reply:
        audit = self._jobs.run(switching.switch, name)
        self._room.auditor.follow()
        return {"audit": audit}

    def discard_space(self, name: str) -> Reply:
        filling.discard(self._room.database, name)
        return {}
