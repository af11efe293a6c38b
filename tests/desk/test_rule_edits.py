"""The desk's edits, its history and its judgement of rules, without a browser."""

import random
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest
from werkzeug.datastructures import MultiDict

from broadsheet.client import Article, InvalidArgument, Rule, Settings
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.serving.rule_effects import RuleEffects, near_names
from broadsheet.server.newsroom.settings import zone_of
from broadsheet.server.newsroom.writing.rule_edits import Collision, revision, twins
from broadsheet.server.web import rule_form
from tests.desk import paper

HOUR = timedelta(hours=1)


@pytest.fixture
def room(sqlite, clock):
    with Newsroom(sqlite, clock) as room:
        room.put_articles(paper.articles(clock, 3))
        yield room


def test_edits_from_old_pages_never_double_a_rule_and_all_can_be_undone(database, clock):
    chance, states, changes = random.Random(0), [[]], []
    with Newsroom(database, clock) as room:
        for _ in range(60):
            clock.advance(seconds=1)
            seen = chance.choice([None, *chance.choice(states[-3:])])
            base = (seen.id, revision([seen])) if seen else ()
            rule = Rule(
                chance.choice(["block", "pin"]),
                article=chance.choice("abc"),
                end=chance.choice([None, None, clock() + HOUR]),
                note=chance.choice(["", "Đường"]),
            )
            with suppress(Collision):
                if seen and chance.random() < 0.3:
                    edit = room.rule_edits.remove([seen.id], "Bo", base[1])
                else:
                    edit = room.rule_edits.save(rule, *base)
                if not edit.already:
                    assert (
                        edit.changes[0].before in (None, seen)
                        or revision([edit.changes[0].before]) == base[1]
                    )
                    changes += edit.changes
                    states.append(room.rules.after())
            assert room.rules.after() == states[-1]
            assert not any(twins(one, [other], {}, clock()) for one, other in combinations(states[-1], 2))
        assert len(changes) > 15 and room.rule_edits.history("", 0, 99) == (len(changes), changes[::-1])
        for change, state in zip(changes[::-1], states[-2::-1], strict=True):
            assert [room.rule_edits.undo([change.id], "Ann").already for _ in range(2)] == [False, True]
            assert room.rules.after() == state


def test_a_programs_changes_are_in_the_history_but_not_its_retries(room):
    rule = Rule("pin", article="arts-1", author="script")
    for _ in range(2):
        room.rules.put(rule)
    room.rules.put(replace(rule, slot=2))
    _, (_, made) = room.rule_edits.history(rule.id, 0, 9)
    with pytest.raises(Collision):
        room.rule_edits.undo([made.id], "Ann")
    room.rules.delete(rule.id, "night desk")
    assert [change.author for change in room.rule_edits.history("", 0, 9)[1]] == [
        "night desk",
        *["script"] * 2,
    ]


def test_each_way_for_a_rule_to_do_nothing_is_named(room, clock):
    title = "Harbour bridge reopens after long repairs"
    room.put_articles(
        [
            Article(id, vector=[1, 0, 0], **fields)
            for id, fields in {
                "later": {"published": clock() + 2 * HOUR, "section": "Thể thao"},
                "brief": {"expires": clock() + HOUR},
                "pulled": {"withdrawn": True},
                "ours": {"title": title},
                "wire": {"title": title},
            }.items()
        ]
    )
    room.rules.put(Rule("block", section="money", end=clock() + 2 * HOUR))
    room.rules.put(Rule("cap", section="arts", share=0.2))
    loser = room.rules.put(Rule("pin", article="wire"))
    clock.advance(seconds=1)
    winner = room.rules.put(Rule("pin", article="ours"))
    effects = RuleEffects(room.mirror.view, clock())
    for rule, why in (
        (Rule("boost", tag="Even"), "No stored article matches the tag “Even”"),
        (Rule("pin", article="later", end=clock() + HOUR), "under embargo"),
        (Rule("pin", article="brief", start=clock() + HOUR), "expires before"),
        (Rule("pin", article="pulled"), "withdrawn"),
        (Rule("bury", section="Thể thao", strength=2, end=clock() + HOUR), "No article of that section"),
        (Rule("boost", article="arts-1", strength=1), "strength of 1"),
        (Rule("pin", article="money-1", end=clock() + HOUR), "Block section money"),
        (Rule("cap", section="arts", share=0.5), "tighter cap"),
        (loser, "same story is pinned"),
    ):
        assert why in effects.why_none(rule)
    for rule in (
        winner,
        Rule("pin", article="later"),
        Rule("pin", article="money-1"),
        Rule("block", article="pulled"),
    ):
        assert effects.why_none(rule) == ""
    wanted = (("section", "the thao"), ("section", "sprot"), ("tag", "EVEN"), ("tag", "zebra"))
    assert [near_names(room.mirror.view, *pair) for pair in wanted] == [["Thể thao"], ["sport"], ["even"], []]


def test_a_forms_times_survive_the_clocks_changing(room, clock):
    room.configure(Settings(time_zone="Europe/London"))

    def parsed(form):
        return rule_form.rule_of(MultiDict(form), room.mirror.view, clock())

    pin = {"action": "pin", "name": "arts-1"}
    with pytest.raises(InvalidArgument, match="^end: is a time that the clocks skip"):
        parsed(pin | {"end": "2030-03-31T01:30"})
    assert parsed(pin | {"start": "2030-03-31T00:30", "hours": "2"}).end == datetime(
        2030, 3, 31, 2, 30, tzinfo=UTC
    )
    for end in (
        datetime(2030, 10, 27, 1, 30, 15, tzinfo=UTC),
        datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC),
    ):
        stored = room.rules.put(Rule("pin", article="arts-1", end=end))
        assert parsed(rule_form.fields_of(stored, zone_of(room.mirror.view.site))).end == end
