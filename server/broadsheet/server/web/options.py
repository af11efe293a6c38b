"""The operator's choices for the web port."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from broadsheet.model.errors import InvalidArgument

_SHORTEST_SECRET = 32


@dataclass(frozen=True, kw_only=True)
class WebOptions:
    #: Whether editions need no key. Everything else still does.
    public: bool = False
    #: The keys of articles' metadata that editions show.
    metadata: Sequence[str] = ()
    #: The host names that the port answers to, besides loopback's.
    names: Sequence[str] = ()
    #: Seconds for which a cache may hold an edition.
    max_age: int = 30
    #: Signs editors' sessions. With none, they hold only on this server, and until it stops.
    secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.secret is not None and len(self.secret) < _SHORTEST_SECRET:
            raise InvalidArgument(
                f"web_secret: must have {_SHORTEST_SECRET} characters or more; try `openssl rand -hex 32`"
            )
