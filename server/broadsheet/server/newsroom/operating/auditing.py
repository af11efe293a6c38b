"""Audits the index that serves, and mends it when it falls short."""

import logging
from dataclasses import fields
from datetime import datetime
from typing import Any

from broadsheet.model import Audit
from broadsheet.server import index
from broadsheet.server.index import LiveIndex
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.storage import audits

log = logging.getLogger(__name__)

QUERIES, K = 200, 10


def examine(live: LiveIndex, metric: str, now: datetime, queries: int = QUERIES, k: int = K) -> Audit:
    """Holds an index against FAISS flat search, on queries that differ from one audit to the next."""
    checks.between("queries", queries, 1, limits.AUDIT_QUERIES)
    checks.between("k", k, 1, min(limits.HITS, limits.HITS_IN_BATCH // queries))
    live.settle()
    result = index.audit(live, queries=queries, k=k, seed=int(now.timestamp()))
    named: dict[str, Any] = {
        "time": now,
        "index": result.kind,
        "metric": metric,
        "reason": live.describe().reason,
    }
    return Audit(
        **{f.name: named[f.name] if f.name in named else getattr(result, f.name) for f in fields(Audit)}
    )


class Auditor:
    """Looks after one process's index of articles."""

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        self._asked: datetime | None = None
        self._serving = False  # only a server tends its index

    def follow(self) -> View:
        """Moves to the index that the operator chose last, if this process is not on it yet."""
        view = self._mirror.catch_up()
        view.index.switch(view.site.index_settings, view.site.index_version)
        return view

    def audit(self, queries: int = QUERIES, k: int = K) -> Audit:
        """Stores the result. If recall is surely below the target, the index is retuned or replaced."""
        view = self.follow()
        live = view.index.live
        result = self._stored(
            examine(live, view.space.metric, self._mirror.clock(), queries, k), view.index.version
        )
        if result.failing:
            log.warning(
                "recall is %.3f, below the target of %.3f: %s", result.recall, result.target, live.repair()
            )
            self._stored(examine(live, view.space.metric, self._mirror.clock()), view.index.version)
        return result

    def _stored(self, result: Audit, index_version: int) -> Audit:
        with self._mirror.database.write() as write:
            audits.add(write, result, index_version, serving=self._serving)
        return result

    def tend(self) -> None:
        """Follows a reindex, and makes the audit that the worker asked for."""
        view, self._serving = self._mirror.view, True
        asked = view.site.audit_asked
        if view.site.index_version != view.index.version or asked != self._asked:
            self.follow()  # in an outage this fails at little cost, and so the audit waits for its end
        if asked != self._asked:
            self._asked = asked  # first, since an audit that cannot be stored must not be made over and over
            self.audit()
