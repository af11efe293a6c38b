"""Judging a new model on the events that came after those it was fitted to."""

from dataclasses import replace
from typing import Any

import numpy as np

from broadsheet.server.ranking.arrays import Floats
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.feed.draft import Draft
from broadsheet.server.ranking.feed.request import Request
from broadsheet.server.ranking.feed.signal_values import signal_values
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import Model
from broadsheet.server.ranking.scoring.signals import COLUMN
from broadsheet.server.ranking.training.examples import Checkpoint
from broadsheet.server.ranking.training.measures import CUT, auc
from broadsheet.server.ranking.training.past import PastState

FEWEST_HELD_OUT = 50
_RIVALS = ("present", "trending")
#: Each is the model whose editions are used, and the variant of the feed.
_FEEDS = (
    ("new", "edition"),
    ("plain", "edition"),
    ("new", "learned"),
    ("plain", "learned"),
    ("present", "learned"),
    ("new", "trending"),
)


class Acceptance:
    """Measures the new model, the same with the default weights for editions, and the present one."""

    def __init__(self, past: PastState, new: Model, present: Model) -> None:
        self._past = past
        self._models = {"new": new, "plain": replace(new, edition=Model().edition), "present": present}
        #: For each click, its reciprocal rank in each of _FEEDS.
        self._ranks: list[list[float]] = []
        #: By the model whose editions are used: for each shown list, the AUCs of new, present and trending.
        self._areas: dict[str, list[list[float]]] = {name: [] for name in self._models}

    def add(self, checkpoint: Checkpoint) -> None:
        past, new, present = self._past, self._models["new"], self._models["present"]
        # Exploration gives up clicks now for clicks later, which a replay cannot credit.
        editions = {
            name: past.editions(checkpoint.now, replace(model, exploration=0))
            for name, model in self._models.items()
        }
        allowed = past.eligible(checkpoint.now)

        def reciprocal_rank(
            profile: Profile, editions: EditionSet, variant: str, row: int, now: float
        ) -> float:
            draft = Draft(profile, past.articles, editions, allowed, (), now, variant)
            draft.score()
            rows = draft.page(CUT).rows.tolist()
            return 1 / (1 + rows.index(row)) if row in rows else 0.0

        for reader, row, now in checkpoint.cases.each():
            profile = past.profile(reader, now)
            self._ranks.append(
                [reciprocal_rank(profile, editions[of], feed, row, now) for of, feed in _FEEDS]
            )
        for shown in checkpoint.lists:
            profile = past.profile(shown.reader, shown.time)
            for name, areas in self._areas.items():
                table = signal_values(Request(profile, past.articles, editions[name], shown.time), shown.rows)
                scores = (new.shown(table), present.shown(table), table[:, COLUMN["trend"]])
                areas.append([auc(each, shown.clicked) for each in scores])

    def decide(self) -> tuple[Model, dict[str, Any]]:
        """The model to serve, which is the present one itself if nothing beat it, and the three verdicts."""
        ranks = dict(zip(_FEEDS, np.array(self._ranks).reshape(-1, len(_FEEDS)).T, strict=True))
        # A good reranker can hide a poor edition, which strangers and a CDN would still get.
        edition = _verdict(np.array([ranks["new", "edition"], ranks["plain", "edition"]]).T, ("default",))
        best = "new" if edition["accepted"] else "plain"
        feeds = [ranks[best, "learned"], ranks["present", "learned"], ranks["new", "trending"]]
        feed, present = _verdict(np.array(feeds).T, _RIVALS), self._models["present"]
        chosen = replace(self._models[best], shown=present.shown) if feed["accepted"] else present
        # The network for shown lists is judged with the editions that it would be served with.
        shown = _verdict(np.array(self._areas[best if feed["accepted"] else "present"]), _RIVALS)
        if shown["accepted"]:
            chosen = replace(chosen, shown=self._models["new"].shown, learned=True)
        return chosen, {"edition_mrr": edition, "feed_mrr": feed, "shown_auc": shown}


def _verdict(measures: Floats, rivals: tuple[str, ...]) -> dict[str, Any]:
    """Whether the first column, which is the new model's, beats each of the others."""
    if len(measures) < FEWEST_HELD_OUT:
        return {"accepted": False, "cases": len(measures)}
    new, *others = measures.mean(axis=0).tolist()
    named = dict(zip(rivals, others, strict=True))
    return {"accepted": new > max(others), "cases": len(measures), "new": new, **named}
