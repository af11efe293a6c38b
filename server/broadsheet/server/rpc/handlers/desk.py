"""The RPCs of DeskService."""

from broadsheet.model import Filter
from broadsheet.model.desk import Rule
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.newsroom.serving.explaining import USUAL_DEPTH
from broadsheet.server.rpc.handlers.base import USUAL_LENGTH, Reply, Service, given_or, id_of
from broadsheet.server.rpc.paging import page
from broadsheet.v1 import desk_pb2


class DeskService(Service):
    def put_rule(self, rule: Rule | None) -> Reply:
        return {"rule": self._room.rules.put(_given(rule))}

    def delete_rule(self, id: str) -> Reply:
        return {"existed": self._room.rules.delete(id)}

    def list_rules(self, page_size: int, page_token: str) -> Reply:
        return page("rules", desk_pb2.Rule, page_size, page_token, "", self._room.rules.after, id_of)

    def preview_rule(
        self, rule: Rule | None, reader: str | None, cluster: int | None, limit: int | None
    ) -> Reply:
        limit = given_or(limit, USUAL_LENGTH)
        return {"preview": self._room.explaining.preview(_given(rule), reader, cluster, limit)}

    def explain_article(self, reader: str, article: str, limit: int | None, filter: Filter | None) -> Reply:
        limit, history = given_or(limit, USUAL_DEPTH), keys.is_admin(keys.caller.get())
        return {"explanation": self._room.explaining.article(reader, article, limit, filter, history=history)}


def _given(rule: Rule | None) -> Rule:
    if rule is None:
        raise InvalidArgument("rule: is required")
    return rule
