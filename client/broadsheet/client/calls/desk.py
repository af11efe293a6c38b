"""Editors' rules and explanations."""

from typing import cast

from broadsheet.client.calls.base import Calls
from broadsheet.model import Explanation, Filter, Preview, Rule


class DeskCalls(Calls):
    def put_rule(self, rule: Rule) -> Rule:
        """Stores a rule, or replaces the one with its id, and gives it as stored."""
        return cast(Rule, self._call("PutRule", self._write, rule=rule)["rule"])

    def retract(self, article: str, *, note: str = "") -> Rule:
        """Takes an article out of every list, even if it is put again. Deleting the rule undoes that."""
        return self.put_rule(Rule("block", article=article, note=note))

    def delete_rule(self, id: str) -> bool:
        """Removes a rule, and says whether it existed."""
        return bool(self._call("DeleteRule", self._write, id=id)["existed"])

    def rules(self) -> list[Rule]:
        """Every rule by id, with those that have ended or have yet to start."""
        return list(self._pages("ListRules", self._read, "rules"))

    def preview(
        self, rule: Rule, *, reader: str | None = None, cluster: int | None = None, limit: int = 10
    ) -> Preview:
        """A reader's feed or a cluster's edition, without and with a rule. It changes nothing.

        With neither, it shows the edition of the rule's first cluster, or else the front page.
        """
        reply = self._call("PreviewRule", self._read, rule=rule, reader=reader, cluster=cluster, limit=limit)
        return cast(Preview, reply["preview"])

    def explain(
        self, reader: str, article: str, *, limit: int = 50, filter: Filter | None = None
    ) -> Explanation:
        """Why an article is where it is among a reader's first `limit`, or is not. Raises `NotFound`."""
        reply = self._call(
            "ExplainArticle", self._read, reader=reader, article=article, limit=limit, filter=filter
        )
        return cast(Explanation, reply["explanation"])
