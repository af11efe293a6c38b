"""Changes to some fields of a stored article."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import NamedTuple

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.newsroom import checks

FIELDS = tuple(field.name for field in fields(Article) if field.name != "id")


class Update(NamedTuple):
    """`article` has the id, and the new values of `fields`."""

    article: Article
    fields: Sequence[str]

    def check(self) -> None:
        checks.article(self.article)
        if not self.fields:
            raise InvalidArgument("fields: give at least one to change, beside the id")
        for field in self.fields:
            checks.choice("fields", field, FIELDS)

    def applied(self, stored: Article) -> Article:
        """Metadata changes key by key, and None removes a key."""
        changes = {field: getattr(self.article, field) for field in self.fields}
        if (given := changes.get("metadata")) is not None:
            merged = {**stored.metadata, **given}.items()
            changes["metadata"] = {key: value for key, value in merged if given.get(key, True) is not None}
        return replace(stored, **changes)
