"""The operator's choices for the web port."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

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
    #: Signs editors' sessions. With none, they hold only on this server's processes, and until it stops.
    secret: str | None = field(default=None, repr=False)
    #: PEM files. With them the port speaks HTTPS.
    certificate: Path | None = None
    private_key: Path | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.private_key is None):
            raise InvalidArgument("web_tls_certificate: give it together with web_tls_key")
        if self.secret is not None and len(self.secret) < _SHORTEST_SECRET:
            raise InvalidArgument(
                f"web_secret: must have {_SHORTEST_SECRET} characters or more; try `openssl rand -hex 32`"
            )


@dataclass(frozen=True)
class WebListening:
    """What the web servers of one `serve` have in common."""

    host: str
    #: 0 takes any free one.
    port: int
    #: Whether several processes take connections on the port.
    shared: bool
    options: WebOptions
    #: The authority, as PEM, whose certificates gRPC demands of its callers.
    client_ca: bytes | None
