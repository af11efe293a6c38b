import json
from collections import Counter

import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking import assign_variant, compare_variants

READERS = [f"r{number}" for number in range(4000)]


def split(experiment, **shares):
    return [assign_variant(experiment, reader, shares) for reader in READERS]


def test_readers_are_split_by_share_whatever_the_order():
    counts = Counter(split("home", a=1, b=3, off=0))
    assert counts["a"] == pytest.approx(1000, abs=90)
    assert "off" not in counts
    assert split("home", b=3, a=1) == split("home", a=1, b=3)


def test_the_split_is_the_same_in_every_process_and_version():
    assert "".join(split("home", a=1, b=1)[:24]) == "babbaaabaabbaabaaabbbabb"


def test_experiments_are_unrelated():
    assert np.mean(np.array(split("one", a=1, b=1)) == split("two", a=1, b=1)) == pytest.approx(0.5, abs=0.03)


def test_raising_a_share_only_moves_readers_into_it():
    moves = {
        (old, new)
        for old, new in zip(split("e", a=1, b=1, c=1), split("e", a=1, b=2, c=1), strict=True)
        if old != new
    }
    assert moves == {("a", "b"), ("c", "b")}


def arm(generator, lift=1.0, readers=500):
    """Readers differ widely in how much they see and how often they click, as real ones do."""
    shown = np.ceil(generator.lognormal(3, 1, readers)).astype(int)
    return shown, generator.binomial(shown, np.minimum(lift * generator.beta(0.8, 12, readers), 1))


@pytest.mark.parametrize("variants", ["ab", "abcd"])
def test_equal_variants_seldom_give_a_winner(variants):
    generator = np.random.default_rng(0)
    reports = [compare_variants({name: arm(generator) for name in variants}) for _ in range(600)]
    assert np.mean([report["winner"] is not None for report in reports]) < 0.07
    low, high = np.array([report["variants"]["a"]["interval"] for report in reports]).T
    assert 0.92 < np.mean((low < 0.8 / 12.8) & (high > 0.8 / 12.8)) < 0.98


@pytest.mark.parametrize(("lift", "winner"), [(1.3, "b"), (0.7, "a")])
def test_a_real_difference_is_found(lift, winner):
    generator = np.random.default_rng(0)
    assert (
        compare_variants({"a": arm(generator, 1, 4000), "b": arm(generator, lift, 4000)})["winner"] == winner
    )


def test_a_handful_of_readers_decides_nothing():
    report = compare_variants({"a": ([9, 9], [0, 0]), "b": ([9, 9], [9, 9]), "c": ([], [])})
    assert report["winner"] is report["variants"]["b"]["interval"] is None
    json.dumps(report, allow_nan=False)


def test_mistakes_are_named():
    for shares in ({}, {"a": 0}, {"a": -1, "b": 2}, {"a": float("nan")}):
        with pytest.raises(InvalidArgument, match="shares"):
            assign_variant("e", "r", shares)
    with pytest.raises(InvalidArgument, match="control"):
        compare_variants({"a": ([1], [1])}, control="b")
    with pytest.raises(InvalidArgument, match="'a'"):
        compare_variants({"a": ([1, 2], [1])})
