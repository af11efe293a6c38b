"""The kernel's promises, on random shelves, rankings and rules."""

import math

import numpy as np
import pytest

from broadsheet.model import Rule
from broadsheet.server import desk
from broadsheet.server.ranking import ArticleTable, Page

NAMES = ["a", "b", "c", "d"]


class World:
    def __init__(self, seed):
        chance = np.random.default_rng(seed)
        size = int(chance.integers(1, 300))
        ids = [f"{row:03}" for row in range(size)]
        codes = chance.choice(5, size, p=[0.1, 0.6, 0.1, 0.1, 0.1]).astype(np.int32) - 1
        vectors = chance.normal(size=(size, 4)).astype(np.float32) * (chance.random((size, 1)) < 0.9)
        self.articles = ArticleTable(ids, {}, vectors, codes, NAMES, chance.random(size), False)
        self.stories = np.where(
            chance.random(size) < 0.3, chance.integers(size, size=size) // 9, np.arange(size)
        )
        self.stories = self.stories.astype(np.int32)
        allowed = chance.random(size) < 0.9
        self.barred = np.flatnonzero(chance.random(size) < 0.1).astype(np.int32)
        self.order = chance.permutation(np.setdiff1d(np.flatnonzero(allowed), self.barred)).astype(np.int32)
        self.scores = -np.sort(-chance.normal(size=len(self.order)))
        self.variety, self.share = chance.choice([0, 0.3, 1]), chance.uniform(0.05, 0.6)
        rules = [Rule("cap", section="a", share=self.share)]
        for _ in range(chance.integers(6)):
            rules.append(Rule(chance.choice(["boost", "bury"]), section=chance.choice(NAMES), strength=20))
            rules.append(Rule("pin", article=chance.choice(ids), slot=int(chance.integers(1, 30))))

        def named(rule):
            return (
                np.array([int(rule.article)])
                if rule.article
                else np.flatnonzero(codes == NAMES.index(rule.section))
            )

        planner = desk.Planner(desk.by_precedence(rules), named, self.articles, self.articles.born)
        self.plan = planner.plan(allowed, self.stories)

    def ranked(self, depth):
        rows = self.order[:depth]
        return Page(rows, self.scores[:depth], np.zeros(len(rows), np.int8), "edition", len(rows) < depth)

    def arrange(self, limit, shown=()):
        depth, rest = desk.depth_for(limit, len(shown)), (self.plan, self.variety, self.barred, shown)
        while True:
            try:
                return desk.arrange(self.ranked(depth), limit, self.articles, self.stories, *rest)
            except desk.PageTooShort:
                depth *= 3


@pytest.mark.parametrize("seed", range(60))
def test_every_story_comes_once_and_pages_agree_and_caps_hold(seed):
    world = World(seed)
    whole = world.arrange(400)
    unread = set(world.stories[world.order]) - set(world.stories[world.barred])
    assert sorted(world.stories[whole.rows]) == sorted(unread)
    assert set(whole.rows) <= set(world.order)
    assert whole.scores == sorted(whole.scores, reverse=True)

    shown = []
    while page := world.arrange(1 + seed % 9, shown).rows:
        shown += page
    assert shown == whole.rows

    capped = world.articles.sections[whole.rows] == 0
    for place in np.flatnonzero(capped):
        within = capped[: place + 1].sum() <= math.ceil(world.share * (place + 1))
        later = [
            reason for reason, held in zip(whole.reasons[place:], capped[place:], strict=True) if not held
        ]
        assert within or whole.reasons[place] == "pinned" or set(later) <= {"pinned"}


def test_with_no_rules_no_copies_and_no_variety_the_ranking_stands():
    world = World(1)
    world.plan, world.variety, world.stories = desk.NO_PLAN, 0, np.arange(len(world.articles), dtype=np.int32)
    assert world.arrange(50).rows == world.order[:50].tolist()
