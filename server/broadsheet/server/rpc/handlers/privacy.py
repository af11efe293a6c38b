"""The RPCs of PrivacyService."""

from collections.abc import Sequence

from broadsheet.server.newsroom.writing import privacy
from broadsheet.server.rpc.handlers.base import Reply, Service


class PrivacyService(Service):
    def export_reader(self, id: str) -> Reply:
        return {"dossier": privacy.export(self._room, id)}

    def merge_readers(self, anonymous: str, account: str) -> Reply:
        count = privacy.merge(self._room.database, anonymous, account, self._room.mirror.clock())
        self._room.mirror.catch_up()
        return {"count": count}

    def opt_out(self, ids: Sequence[str]) -> Reply:
        count = privacy.opt_out(self._room.database, ids, self._room.mirror.clock())
        self._room.mirror.catch_up()
        return {"count": count}

    def opt_in(self, ids: Sequence[str]) -> Reply:
        return {"count": privacy.opt_in(self._room.database, ids)}
