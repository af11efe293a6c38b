"""Editors' rules and explanations."""

import hashlib
import secrets
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime

from broadsheet.model.results import Item, Summary

__all__ = ["RULE_ACTIONS", "Explanation", "Preview", "Rule", "ScorePart"]

#: In the order in which they win a conflict.
RULE_ACTIONS = ("block", "pin", "cap", "boost", "bury")


@dataclass(frozen=True, slots=True)
class Rule:
    """An editor's instruction. It names exactly one of `article`, `section` and `tag`.

    - "block" keeps its articles out. One that covers everybody holds in searches too: it is a retraction.
    - "pin" puts an article in `slot`, counted from 1, which is the default.
    - "cap" holds a section to `share` of a list, from 0 to 1, while there is anything else to show.
    - "boost" multiplies its articles' odds by `strength`, 5 by default, and "bury" divides them.

    It covers the readers of `clusters`, or everybody, from `start` until `end`. Putting an `id` again
    replaces that rule. The server sets `created`, and `author` too if the call carries a key.
    """

    action: str
    _: KW_ONLY
    article: str = ""
    section: str = ""
    tag: str = ""
    slot: int | None = None
    strength: float | None = None
    share: float | None = None
    clusters: Sequence[int] = field(default_factory=list)
    start: datetime | None = None
    end: datetime | None = None
    note: str = ""
    author: str = ""
    id: str = ""
    created: datetime | None = None

    def __post_init__(self) -> None:
        # Made here, so that sending a rule again is safe, and so is retracting an article twice.
        if not self.id:
            retracts = (
                self.action == "block" and self.article and not (self.clusters or self.start or self.end)
            )
            digest = hashlib.sha256(str(self.article).encode(errors="surrogatepass")).hexdigest()
            object.__setattr__(self, "id", f"retract-{digest[:16]}" if retracts else secrets.token_hex(6))


@dataclass(slots=True)
class ScorePart:
    """One term of a score, as a log of odds: 0.69 more is twice as likely to be opened."""

    name: str
    value: float


@dataclass(slots=True, kw_only=True)
class Explanation:
    """Why an article stands where it does in a reader's feed, or why it is not there.

    `place` counts from 1, and `ranked` is the place before rules, copies and variety had their say.
    With no `place`, `left_out` is "embargoed", "expired", "too_old", "blocked", "filtered", "read" (or
    hidden), "withdrawn", "copy" or "outranked". `verdict` says the same in a sentence. `parts` add up to
    `score`. Only an admin key learns what a reader has read: to others such an article looks "outranked".
    """

    article: Summary
    verdict: str
    cluster: int | None = None
    label: str = ""
    source: str = ""
    reason: str = ""
    place: int | None = None
    ranked: int | None = None
    left_out: str = ""
    score: float = 0.0
    parts: list[ScorePart] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)


@dataclass(slots=True)
class Preview:
    """A feed or an edition without and with a rule. `matched` counts the stored articles that it names."""

    before: list[Item]
    after: list[Item]
    matched: int
    cluster: int | None = None
    label: str = ""
