"""A list that is too long for one page."""

from dataclasses import dataclass
from typing import Self, TypeVar

from flask import request

from broadsheet.server.web import forms
from broadsheet.server.web.navigation import extended, here

T = TypeVar("T")


@dataclass(frozen=True)
class Cut:
    """The stretch of a list that a request asks for. `parts.more` shows its count, and the way on."""

    total: int
    size: int
    start: int
    #: The query's parameter that holds `start`, and the id of the element to come back to.
    parameter: str

    @classmethod
    def asked(cls, total: int, size: int, parameter: str = "from") -> Self:
        """A start beyond the end, as when the list has shrunk, gives the last page."""
        start = max(forms.number(request.args, parameter, int) or 0, 0)
        return cls(total, size, start if start < total else max(total - 1, 0) // size * size, parameter)

    @property
    def stop(self) -> int:
        return min(self.start + self.size, self.total)

    def of(self, whole: list[T]) -> list[T]:
        return whole[self.start : self.stop]

    def link(self, start: int) -> str:
        """After a form that was refused, to the page that shows that form."""
        query = [*request.form.items(multi=True), (self.parameter, max(start, 0))]
        return f"{extended(here(**{self.parameter: None}), query)}#{self.parameter}"
