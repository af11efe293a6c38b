"""Judging a new model on the events that came after those it was fitted to."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from broadsheet.server.ranking.arrays import Floats
from broadsheet.server.ranking.feed import make_feed
from broadsheet.server.ranking.lessons import Moment, no_index
from broadsheet.server.ranking.measures import CUT, auc
from broadsheet.server.ranking.model import (
    COLUMN,
    Model,
)
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.signals import signals
from broadsheet.server.ranking.timeline import Rehearsal

FEWEST_HELD_OUT = 50


def judge_editions(
    rehearsal: Rehearsal, moments: list[Moment], new: Model, step: Callable[[], None]
) -> dict[str, Any]:
    """The new editions, with no finish, against those of the default weights."""
    rows = []
    for moment in moments:
        presses = [_press(rehearsal, moment, model) for model in (new, replace(new, edition=Model().edition))]
        rows += _reciprocal_ranks(rehearsal, moment, [(press, "edition") for press in presses])
        step()
    return verdict(np.array(rows), ("default",))


def _press(rehearsal: Rehearsal, moment: Moment, model: Model) -> Press:
    # Exploration gives up clicks now for clicks later, which a replay cannot credit.
    return rehearsal.press(moment.now, replace(model, exploration=0))


def _reciprocal_ranks(
    rehearsal: Rehearsal, moment: Moment, feeds: list[tuple[Press, str]]
) -> list[list[float]]:
    """A row for each of the moment's clicks, and a column for each press and variant."""
    shelf, allowed, rows = rehearsal.shelf, rehearsal.eligible(moment.now), []
    for reader, slot, now in moment.cases.each():
        profile = rehearsal.profile(reader, now)
        pages = (
            make_feed(profile, shelf, press, allowed, (), CUT, now, no_index, variant=variant)
            for press, variant in feeds
        )
        rows.append([float((1 / (1 + np.flatnonzero(page.slots == slot))).sum()) for page in pages])
    return rows


def held_out(
    rehearsal: Rehearsal, moments: list[Moment], new: Model, present: Model, step: Callable[[], None]
) -> tuple[Floats, Floats]:
    """A row of measures for each click, and for each shown list.

    For clicks, the reciprocal ranks by the new model, the present one and trending. For lists, the AUCs of
    those three with the new half-lives, and again with the present ones.
    """
    shelf, feeds, lists = rehearsal.shelf, [], []
    for moment in moments:
        presses = [_press(rehearsal, moment, model) for model in (new, present)]
        variants = [(presses[0], "learned"), (presses[1], "learned"), (presses[0], "trending")]
        feeds += _reciprocal_ranks(rehearsal, moment, variants)
        for shown in moment.lists:
            profile, row = rehearsal.profile(shown.reader, shown.time), []
            for press in presses:
                table = signals(profile, shelf, press, shown.slots, shown.time)
                scores = (new.shown(table), present.shown(table), table[:, COLUMN["trend"]])
                row += [auc(each, shown.clicked) for each in scores]
            lists.append(row)
        step()
    return np.array(feeds).reshape(-1, 3), np.array(lists).reshape(-1, 6)


def verdict(rows: Floats, rivals: tuple[str, ...]) -> dict[str, Any]:
    """Whether the first column, which is the new model's, beats each of the others."""
    if len(rows) < FEWEST_HELD_OUT:
        return {"accepted": False, "cases": len(rows)}
    new, *others = rows.mean(axis=0).tolist()
    return {
        "accepted": new > max(others),
        "cases": len(rows),
        "new": new,
        **dict(zip(rivals, others, strict=True)),
    }
