"""Turning past clicks into examples, with the signals that the service would have seen at the time."""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.ranking.arrays import NO_SLOTS, Floats, Ints, Mask
from broadsheet.server.ranking.candidates import CANDIDATES, take_candidates
from broadsheet.server.ranking.finish import finish
from broadsheet.server.ranking.inputs import Log
from broadsheet.server.ranking.model import SIGNALS, Model
from broadsheet.server.ranking.picks import Picks
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.signals import signals
from broadsheet.server.ranking.timeline import Rehearsal, ShownList
from broadsheet.server.ranking.training import NEGATIVES, Examples, hard_negatives


@dataclass(frozen=True, eq=False)
class Moment:
    """One printing, and some of the clicks and shown lists that followed it."""

    now: float
    cases: Log
    lists: list[ShownList]


def no_index(vector: Floats, count: int) -> Ints:
    """Stands for the live index, which cannot be asked about the past. Few feeds use it."""
    return NO_SLOTS


class _Book:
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


class Lessons:
    """Examples for each of a model's three networks."""

    # Of one list's clicks, only this many teach, so that one eager reader does not outweigh many.
    CLICKS_A_LIST = 3

    def __init__(self, rehearsal: Rehearsal, model: Model, moments: list[Moment], seed: int) -> None:
        self._rehearsal, self._model, self._generator = rehearsal, model, np.random.default_rng(seed)
        cases = sum(len(moment.cases) for moment in moments)
        self.edition, self.finish = _Book(cases), _Book(cases)
        self.shown = _Book(self.CLICKS_A_LIST * sum(len(moment.lists) for moment in moments))

    def attend(self, moment: Moment) -> None:
        press, allowed = self._rehearsal.press(moment.now, self._model), self._rehearsal.eligible(moment.now)
        everything = press.lookups.by_trend[allowed[press.lookups.by_trend]]
        for reader, slot, now in moment.cases.each():
            if not allowed[slot] or press.lookups.rows[slot] < 0:
                continue
            profile = self._rehearsal.profile(reader, now)
            if profile.outlier:
                continue
            self._from_table(profile, press, everything, slot, now)
            if len(profile.recent):
                self._from_candidates(profile, press, allowed, slot, now)
        for shown in moment.lists:
            self._from_list(self._rehearsal.profile(shown.reader, shown.time), press, shown)

    def _from_table(self, profile: Profile, press: Press, everything: Ints, slot: int, now: float) -> None:
        """An edition chooses among all of the table."""
        at, weights = hard_negatives(len(everything), NEGATIVES, self._generator)
        others = everything[at]
        kept = (others != slot) & ~(others[:, None] == profile.barred).any(axis=1)
        slots = np.concatenate(([slot], others[kept]), dtype=np.int32)
        self.edition.add(signals(profile, self._rehearsal.shelf, press, slots, now), weights[kept])

    def _from_candidates(self, profile: Profile, press: Press, allowed: Mask, slot: int, now: float) -> None:
        """The finish chooses among the feed's own candidates: those ranked high and not clicked are hard."""
        shelf, picks = self._rehearsal.shelf, Picks(allowed, profile.barred, CANDIDATES)
        take_candidates(picks, profile, shelf, press, no_index)
        clicked = picks.slots == slot
        if clicked.any():
            table = signals(profile, shelf, press, picks.slots, now)
            self._add(
                self.finish,
                table,
                finish(self._model.finish, table, picks.slots, profile, shelf, press),
                clicked,
            )

    def _from_list(self, profile: Profile, press: Press, shown: ShownList) -> None:
        """What was shown and skipped is the hardest negative of all."""
        table = signals(profile, self._rehearsal.shelf, press, shown.slots, shown.time)
        self._add(self.shown, table, self._model.shown(table), shown.clicked)

    def _add(self, book: _Book, table: Floats, scores: Floats, clicked: Mask) -> None:
        order = np.argsort(-scores)
        skipped = order[~clicked[order]]
        for hit in np.flatnonzero(clicked)[: self.CLICKS_A_LIST]:
            at, weights = hard_negatives(len(skipped), NEGATIVES, self._generator)
            book.add(table[np.concatenate(([hit], skipped[at]))], weights)
