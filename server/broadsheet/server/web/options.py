"""The operator's choices for the web port."""

from collections.abc import Sequence
from dataclasses import dataclass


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
