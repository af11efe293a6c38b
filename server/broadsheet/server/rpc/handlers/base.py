"""What the services' handlers share."""

from operator import attrgetter
from typing import Any, TypeAlias

from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.worker.process import Jobs

#: The reply's fields. A handler that keeps its reply encoded, as protobuf, gives `bytes` instead.
Reply: TypeAlias = dict[str, Any]

USUAL_LENGTH = 10
id_of = attrgetter("id")


def given_or(value: int | None, usual: int) -> int:
    return usual if value is None else value


class Service:
    def __init__(self, newsroom: Newsroom, jobs: Jobs) -> None:
        self._room, self._jobs = newsroom, jobs
