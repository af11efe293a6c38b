"""Turning past clicks into examples, with the signals that the service would have seen at the time."""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.ranking.arrays import NO_ROWS, Floats, Ints, Mask
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.feed.candidates import CANDIDATES, take_candidates
from broadsheet.server.ranking.feed.picks import Picks
from broadsheet.server.ranking.feed.rerank import rerank
from broadsheet.server.ranking.feed.signals import signals
from broadsheet.server.ranking.inputs import Log
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import SIGNALS, Model
from broadsheet.server.ranking.training.fitting import NEGATIVES, Examples, hard_negatives
from broadsheet.server.ranking.training.timeline import PastState, ShownList


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """One refresh, and some of the clicks and shown lists that followed it."""

    now: float
    cases: Log
    lists: list[ShownList]


def no_index(vector: Floats, count: int) -> Ints:
    """Stands for the live index, which cannot be asked about the past. Few feeds use it."""
    return NO_ROWS


class _Collected:
    """Examples as they are gathered."""

    def __init__(self, room: int) -> None:
        self._signals = np.zeros((room, 1 + NEGATIVES, len(SIGNALS)), np.float32)
        self._offsets = np.full((room, 1 + NEGATIVES), -np.inf, np.float32)
        self._count = 0

    def add(self, table: Floats, weights: Floats) -> None:
        """The signals of the clicked article and of the negatives, and how many each of those stands for."""
        self._signals[self._count, : len(table)] = table
        self._offsets[self._count, 0], self._offsets[self._count, 1 : len(table)] = 0, np.log(weights)
        self._count += 1

    @property
    def examples(self) -> Examples:
        return Examples(self._signals[: self._count], self._offsets[: self._count])


class ExampleBuilder:
    """Examples for each of a model's three networks."""

    # Of one list's clicks, only this many teach, so that one eager reader does not outweigh many.
    CLICKS_A_LIST = 3

    def __init__(self, past_state: PastState, model: Model, checkpoints: list[Checkpoint], seed: int) -> None:
        self._past_state, self._model, self._generator = past_state, model, np.random.default_rng(seed)
        cases = sum(len(checkpoint.cases) for checkpoint in checkpoints)
        self.edition, self.rerank = _Collected(cases), _Collected(cases)
        self.shown = _Collected(self.CLICKS_A_LIST * sum(len(checkpoint.lists) for checkpoint in checkpoints))

    def add(self, checkpoint: Checkpoint) -> None:
        editions, allowed = (
            self._past_state.editions(checkpoint.now, self._model),
            self._past_state.eligible(checkpoint.now),
        )
        everything = editions.lookups.by_trend[allowed[editions.lookups.by_trend]]
        for reader, row, now in checkpoint.cases.each():
            if not allowed[row] or editions.lookups.entries[row] < 0:
                continue
            profile = self._past_state.profile(reader, now)
            if profile.outlier:
                continue
            self._from_table(profile, editions, everything, row, now)
            if len(profile.recent):
                self._from_candidates(profile, editions, allowed, row, now)
        for shown in checkpoint.lists:
            self._from_list(self._past_state.profile(shown.reader, shown.time), editions, shown)

    def _from_table(
        self, profile: Profile, editions: EditionSet, everything: Ints, row: int, now: float
    ) -> None:
        """An edition chooses among all of the table."""
        at, weights = hard_negatives(len(everything), NEGATIVES, self._generator)
        others = everything[at]
        kept = (others != row) & ~(others[:, None] == profile.barred).any(axis=1)
        rows = np.concatenate(([row], others[kept]), dtype=np.int32)
        self.edition.add(signals(profile, self._past_state.articles, editions, rows, now), weights[kept])

    def _from_candidates(
        self, profile: Profile, editions: EditionSet, allowed: Mask, row: int, now: float
    ) -> None:
        """The reranker chooses among the feed's candidates: those ranked high and not clicked are hard."""
        articles, picks = self._past_state.articles, Picks(allowed, profile.barred, CANDIDATES)
        take_candidates(picks, profile, articles, editions, no_index)
        clicked = picks.rows == row
        if clicked.any():
            table = signals(profile, articles, editions, picks.rows, now)
            self._add(
                self.rerank,
                table,
                rerank(self._model.rerank, table, picks.rows, profile, articles, editions),
                clicked,
            )

    def _from_list(self, profile: Profile, editions: EditionSet, shown: ShownList) -> None:
        """What was shown and skipped is the hardest negative of all."""
        table = signals(profile, self._past_state.articles, editions, shown.rows, shown.time)
        self._add(self.shown, table, self._model.shown(table), shown.clicked)

    def _add(self, collected: _Collected, table: Floats, scores: Floats, clicked: Mask) -> None:
        order = np.argsort(-scores)
        skipped = order[~clicked[order]]
        for hit in np.flatnonzero(clicked)[: self.CLICKS_A_LIST]:
            at, weights = hard_negatives(len(skipped), NEGATIVES, self._generator)
            collected.add(table[np.concatenate(([hit], skipped[at]))], weights)
