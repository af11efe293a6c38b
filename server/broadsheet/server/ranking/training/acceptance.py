"""Judging a new model on the events that came after those it was fitted to."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from broadsheet.server.ranking.arrays import Floats
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.feed.pages import make_feed
from broadsheet.server.ranking.feed.signals import signals
from broadsheet.server.ranking.scoring.model import (
    COLUMN,
    Model,
)
from broadsheet.server.ranking.training.examples import Checkpoint, no_index
from broadsheet.server.ranking.training.measures import CUT, auc
from broadsheet.server.ranking.training.timeline import PastState

FEWEST_HELD_OUT = 50


def judge_editions(
    past_state: PastState, checkpoints: list[Checkpoint], new: Model, step: Callable[[], None]
) -> dict[str, Any]:
    """The new editions, with no reranking, against those of the default weights."""
    rows = []
    for checkpoint in checkpoints:
        edition_sets = [
            _edition_set(past_state, checkpoint, model)
            for model in (new, replace(new, edition=Model().edition))
        ]
        rows += _reciprocal_ranks(
            past_state, checkpoint, [(editions, "edition") for editions in edition_sets]
        )
        step()
    return verdict(np.array(rows), ("default",))


def _edition_set(past_state: PastState, checkpoint: Checkpoint, model: Model) -> EditionSet:
    # Exploration gives up clicks now for clicks later, which a replay cannot credit.
    return past_state.editions(checkpoint.now, replace(model, exploration=0))


def _reciprocal_ranks(
    past_state: PastState, checkpoint: Checkpoint, feeds: list[tuple[EditionSet, str]]
) -> list[list[float]]:
    """A row for each of the moment's clicks, and a column for each edition set and variant."""
    articles, allowed, rows = past_state.articles, past_state.eligible(checkpoint.now), []
    for reader, row, now in checkpoint.cases.each():
        profile = past_state.profile(reader, now)
        pages = (
            make_feed(profile, articles, editions, allowed, (), CUT, now, no_index, variant=variant)
            for editions, variant in feeds
        )
        rows.append([float((1 / (1 + np.flatnonzero(page.rows == row))).sum()) for page in pages])
    return rows


def held_out(
    past_state: PastState, checkpoints: list[Checkpoint], new: Model, present: Model, step: Callable[[], None]
) -> tuple[Floats, Floats]:
    """A row of measures for each click, and for each shown list.

    For clicks, the reciprocal ranks by the new model, the present one and trending. For lists, the AUCs of
    those three with the new half-lives, and again with the present ones.
    """
    articles, feeds, lists = past_state.articles, [], []
    for checkpoint in checkpoints:
        edition_sets = [_edition_set(past_state, checkpoint, model) for model in (new, present)]
        variants = [(edition_sets[0], "learned"), (edition_sets[1], "learned"), (edition_sets[0], "trending")]
        feeds += _reciprocal_ranks(past_state, checkpoint, variants)
        for shown in checkpoint.lists:
            profile, row = past_state.profile(shown.reader, shown.time), []
            for editions in edition_sets:
                table = signals(profile, articles, editions, shown.rows, shown.time)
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
