"""Whether two articles are one story, going by their headlines and openings.

Wrongly joining two stories hides one of them, which is worse than showing one twice. So where there is
only a headline, one replaced word keeps two articles apart: "rise" and "fall" differ by no more.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from broadsheet.server.text.tokens import folded, is_unspaced, plain, spelling, tokens

#: A headline, or a headline with a short opening, that comes back after this many seconds is a column.
RECURRING = 20 * 3600
# In words. Less than this says too little: "Morning briefing".
_HEADLINE, _LONG_HEADLINE, _OPENING, _LONG_OPENING = 4, 6, 6, 20
_MOST_TOKENS = 120
_SLUG = re.compile(r"^([A-Z]{4,}(?: \d+)?)-(?=\w)")  # "UPDATE 2-"
# Words whose coming or going turns a headline round.
_TURNING_WORDS = """
    no not never nor without won don didn doesn isn aren wasn can cannot may might could almost nearly
    denies deny fake false former ex anti non không chưa chẳng đừng suýt 不 未 没 沒 无 無 非 否
    não nunca sin sem pas jamais sans nicht kein keine nie ohne niet geen не нет tidak bukan नहीं
"""
_TURNING = frozenset(_TURNING_WORDS.split())


class Wording(NamedTuple):
    """An article's tokens, in one spelling and without punctuation."""

    headline: tuple[str, ...]
    opening: tuple[str, ...]
    #: The headline without the labels that wires put round it, such as "UPDATE 2-" or " | Reuters".
    core: tuple[str, ...]

    @classmethod
    def of(cls, title: str, opening: str) -> "Wording":
        parts: list[list[str]] = [[]]
        for token in tokens(_SLUG.sub(r"\1: ", title), _MOST_TOKENS):
            if token:
                parts[-1].append(spelling(token))
            elif parts[-1]:
                parts.append([])
        parts = [part for part in parts if part]
        headline = tuple(token for part in parts for token in part)
        if len(parts) > 1 and _words(parts[0]) <= 2:
            del parts[0]
        if len(parts) > 1 and _words(parts[-1]) <= 3 and not _figures(parts[-1]):
            del parts[-1]
        core = tuple(token for part in parts for token in part)
        # `tokens` strips markup too, but feeds often escape theirs.
        return cls(headline, tuple(map(spelling, filter(None, tokens(plain(opening), _MOST_TOKENS)))), core)


def same_story(one: Wording, other: Wording, seconds_apart: float) -> bool:
    """`seconds_apart` is 0 where a publication time is unknown. The order of the two does not matter."""
    one, other = sorted((one, other))
    length = min(_words(one.opening), _words(other.opening))
    if length < _OPENING:
        agreed = not (one.opening and other.opening) or one.opening == other.opening
        return agreed and seconds_apart < RECURRING and _same_headline(one, other)
    shared = _overlap(one.opening, other.opening)
    if shared < 0.5 or _figures_differ(one.headline, other.headline):
        return False
    redone = _figures_differ(one.opening, other.opening)
    if seconds_apart >= RECURRING and (shared < 0.9 or redone):
        return False
    if one.headline == other.headline or _same_headline(one, other):
        # Tomorrow's prices come under the same headline and in much the same words.
        enough = 0.8 if redone else 0.5 if one.headline == other.headline else 0.65
        return shared >= enough and (seconds_apart < RECURRING or length >= _LONG_OPENING)
    if length < _LONG_OPENING or redone or shared < (0.75 if _trimmed(one.headline, other.headline) else 0.9):
        return False
    # A new headline over the same text. A notice that opens every article bears out neither headline.
    return all(
        _borne_out(this.headline, {*this.opening, *that.headline}) >= 0.3
        for this, that in ((one, other), (other, one))
    )


def _same_headline(one: Wording, other: Wording) -> bool:
    """The same words in the same order, but for a label, a slip of spelling, or one word more."""
    if min(_words(one.headline), _words(other.headline)) < _HEADLINE:
        return False
    if "".join(one.headline) == "".join(other.headline):
        return not _figures_differ(one.headline, other.headline)
    extra = set(one.headline) ^ set(other.headline)
    if extra & _TURNING:
        return False
    if _labelled(one, other.headline) or _labelled(other, one.headline):
        return True
    if abs(len(one.headline) - len(other.headline)) == 1:
        long = min(_words(one.headline), _words(other.headline)) >= _LONG_HEADLINE
        return long and _trimmed(one.headline, other.headline) and not _figures(extra)
    changed = [pair for pair in zip(one.headline, other.headline, strict=False) if pair[0] != pair[1]]
    return len(one.headline) == len(other.headline) and len(changed) == 1 and _respelled(*changed[0])


def _labelled(longer: Wording, shorter: tuple[str, ...]) -> bool:
    """Whether one headline is the other with a label before it, after it, or both."""
    whole, core = longer.headline, longer.core
    start = next(at for at in range(len(whole)) if whole[at : at + len(core)] == core)
    return shorter in (core, whole[start:], whole[: start + len(core)])


def _respelled(one: str, other: str) -> bool:
    """Such as "colour" and "color", or "café" and "cafe". Short words that differ at all are two words."""
    if min(len(one), len(other)) < 5 or not (one + other).isalpha() or one[:2] != other[:2]:
        return False
    close = abs(len(one) - len(other)) <= 1 and SequenceMatcher(None, one, other).ratio() > 0.87
    return close or folded(one) == folded(other)


def _words(text: Sequence[str]) -> float:
    """In a script without spaces, a word is about two tokens."""
    return len(text) - sum(map(is_unspaced, text)) / 2


def _overlap(one: tuple[str, ...], other: tuple[str, ...]) -> float:
    """The share of the shorter text's pairs of tokens that the other has too."""
    ours, theirs = set(pairwise(one)), set(pairwise(other))
    return len(ours & theirs) / min(len(ours), len(theirs))


def _borne_out(headline: tuple[str, ...], text: set[str]) -> float:
    """The share of a headline's letters that are in words of the text, so that short words count little."""
    return sum(len(token) for token in headline if token in text) / max(sum(map(len, headline)), 1)


def _trimmed(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether the shorter is the longer with some tokens left out."""
    shorter, longer = sorted((one, other), key=len)
    rest = iter(longer)
    return all(token in rest for token in shorter)


def _figures(text: Iterable[str]) -> list[str]:
    return [token for token in text if not token.isalpha() and any(map(str.isdigit, token))]


def _figures_differ(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether each has a figure that the other lacks, or they have the same ones in another order."""
    return not _trimmed(_figures(one), _figures(other))
