"""Naming groups of articles by the sections that each mostly holds, and by what sets it apart."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import TypeVar

from broadsheet.server.text.document import Document
from broadsheet.server.text.tokens import BREAK, plain, tokens
from broadsheet.server.text.words import Word, Words

_TERMS, _SECTIONS = 8, 3
_LABEL_TERMS, _LABEL_LENGTH = 3, 72
_ALL_TOKENS = 400_000  # bounds time and memory, however many groups there are
_SECOND = 0.5  # the share of the first section's clicks that earns the second a mention
_LEAST_SHARE, _MORE = (
    0.05,
    1.5,
)  # a lesser section is mentioned with this share, and this many times the usual
# A word that is neither a compound nor a name must be this many times as common as usual, and counts less.
_PLAIN_LEAD, _PLAIN_WEIGHT = 2.0, 0.4
_CHANCE = 0.002  # added to both shares, so that what is rare everywhere does not name a group
_FEW = 5
_CANDIDATES = 40

Feature = TypeVar("Feature", bound=Hashable)


@dataclass(frozen=True)
class Description:
    """Terms and sections come as the label has them, and may be empty."""

    label: str
    terms: tuple[str, ...]
    sections: tuple[str, ...]
    #: Each of those sections' share of the group.
    shares: tuple[float, ...]


def describe(
    groups: Sequence[Mapping[Document, int] | Iterable[Document]], neighbours: Sequence[Sequence[int]] = ()
) -> list[Description]:
    """One description a group, no two with the same label, and no two labels with the same term.

    A group holds each document as often as it was opened. `neighbours` gives the positions of the groups most
    like each. A lone group is described by what it has most of.
    """
    counted = [Counter(group) for group in groups]
    documents = list(dict.fromkeys(document for group in counted for document in group))
    limit = min(max(_ALL_TOKENS // max(len(documents), 1), 20), 120)
    words = Words([_opening(document, limit) for document in documents])
    words_of = dict(zip(documents, words.of_text, strict=True))

    section_shares = [_shares(group, lambda d: [d.section] if d.section.strip() else []) for group in counted]
    sections = [
        _sections(shares, usual)
        for shares, usual in zip(section_shares, _elsewhere(section_shares, neighbours), strict=True)
    ]
    word_shares = [_shares(group, words_of.__getitem__) for group in counted]
    ranked = []
    for group, (most, more), shares, usual in zip(
        counted, sections, word_shares, _elsewhere(word_shares, neighbours), strict=True
    ):
        # A label reads as one thought only if its words come from the sections that it names.
        named = {*most, *more}
        total = group.total()
        told = _repeated(
            {d: count / total for d, count in group.items() if not named or d.section in named}, words_of
        )
        scores = {}
        for word, score in _telling({word: shares[word] for word in told}, usual).items():
            if words.is_specific(word):
                scores[word] = score * told[word] / shares[word]
            elif shares[word] >= _PLAIN_LEAD * usual(word):
                scores[word] = score * told[word] / shares[word] * _PLAIN_WEIGHT
        said = {(name.casefold(),) for name in named}
        best = sorted(scores.keys() - said, key=lambda word: (-scores[word], word))[:_CANDIDATES]
        ranked.append({word: scores[word] for word in best})

    descriptions: list[Description] = []
    for at, own in enumerate(_shared_out(ranked)):
        (most, more), taken = sections[at], {done.label for done in descriptions}
        terms = tuple(map(words.written, _without_overlap([*own, *ranked[at]])))
        label = _label(counted[at], terms[: len(own)], most, more, taken)
        held = section_shares[at]
        others = (name for name in _by_share(held) if held[name] >= 2 * _LEAST_SHARE)
        listed = tuple(dict.fromkeys([*most, *more, *others]))[:_SECTIONS]
        descriptions.append(Description(label, terms, listed, tuple(held[name] for name in listed)))
    return descriptions


def _opening(document: Document, limit: int) -> list[str]:
    head = tokens("\n".join((document.title, *document.tags)), limit)
    return [*head, BREAK, *tokens(document.body, limit - len(head))]


def _shares(
    group: Counter[Document], features: Callable[[Document], Iterable[Feature]]
) -> dict[Feature, float]:
    shares: dict[Feature, float] = {}
    total = group.total()
    for document, count in group.items():
        for feature in features(document):
            shares[feature] = shares.get(feature, 0) + count / total
    return shares


def _repeated(group: dict[Document, float], words_of: dict[Document, set[Word]]) -> dict[Word, float]:
    """Each word's share without its most opened document, so that one story names only a tiny group."""
    shares: dict[Word, float] = {}
    for document, share in sorted(group.items(), key=lambda pair: -pair[1]):
        for word in words_of[document]:
            shares[word] = shares[word] + share if word in shares else share * (len(group) <= _FEW)
    return {word: share for word, share in shares.items() if share}


def _elsewhere(
    shares: Sequence[dict[Feature, float]], neighbours: Sequence[Sequence[int]]
) -> list[Callable[[Feature], float]]:
    """For each group, a feature's usual share: the higher of its neighbours' and all others'."""
    totals: dict[Feature, float] = {}
    for each in shares:
        for feature, share in each.items():
            totals[feature] = totals.get(feature, 0) + share

    def usual(at: int) -> Callable[[Feature], float]:
        near = [shares[other] for other in neighbours[at]] if neighbours else []
        return lambda feature: max(
            (totals[feature] - shares[at][feature]) / max(len(shares) - 1, 1),
            sum(each.get(feature, 0) for each in near) / max(len(near), 1),
        )

    return [usual(at) for at in range(len(shares))]


def _telling(shares: dict[Feature, float], usual: Callable[[Feature], float]) -> dict[Feature, float]:
    """A feature scores its part of the Kullback-Leibler divergence, so it must be common and distinctive."""
    scores = {
        feature: share * math.log((share + _CHANCE) / (usual(feature) + _CHANCE))
        for feature, share in shares.items()
    }
    # A group that is like all the others is still about something.
    return {feature: score for feature, score in scores.items() if score > 1e-9} or dict(shares)


def _by_share(shares: dict[str, float]) -> list[str]:
    return sorted(shares, key=lambda name: (-shares[name], name))


def _sections(shares: dict[str, float], usual: Callable[[str], float]) -> tuple[list[str], list[str]]:
    """The one or two that a group mostly holds, and any lesser one that sets it apart more than those do."""
    leading = _by_share(shares)[:2]
    most = [name for name in leading if shares[name] >= _SECOND * shares[leading[0]]]
    marked = {
        name: share for name, share in shares.items() if share >= max(_LEAST_SHARE, _MORE * usual(name))
    }
    best = _by_share(_telling(marked, usual))[:1]
    return most, [name for name in best if name not in most and usual(name)]


def _stem(word: Word) -> set[str]:
    return {token.removesuffix("s")[:7] for token in word}


def _overlap(one: Word, other: Word) -> bool:
    """As "Trump" does with "Donald Trump", and "games" with "game"."""
    return _stem(one) <= _stem(other) or _stem(other) <= _stem(one)


def _shared_out(ranked: Sequence[dict[Word, float]]) -> list[list[Word]]:
    """The words for each label. A word goes to the one group that it tells most about."""
    own: list[list[Word]] = [[] for _ in ranked]
    given: dict[str, list[Word]] = {}
    for _, at, word in sorted(
        (-score, at, word) for at, each in enumerate(ranked) for word, score in each.items()
    ):
        stem = _stem(word)
        if len(own[at]) < _LABEL_TERMS and not any(
            _overlap(word, w) for part in stem for w in given.get(part, ())
        ):
            own[at].append(word)
            for part in stem:
                given.setdefault(part, []).append(word)
    return own


def _without_overlap(words: Iterable[Word]) -> list[Word]:
    kept: list[Word] = []
    for word in words:
        if len(kept) < _TERMS and not any(_overlap(word, other) for other in kept):
            kept.append(word)
    return kept


def _label(
    group: Iterable[Document], terms: Sequence[str], most: list[str], more: list[str], taken: set[str]
) -> str:
    """Such as "news & sport, extra autos: Ford, Tesla"."""
    most, more = ([f"Section {name}" if name.isdigit() else name for name in each] for each in (most, more))
    reads = ", extra ".join([" & ".join(most), *more])
    choices = [": ".join(filter(None, (reads, ", ".join(terms[:n])))) for n in range(len(terms), -1, -1)]
    choices = [choice for choice in choices if 0 < len(choice) <= _LABEL_LENGTH] or choices[:1]
    text = choices[0] or next((plain(d.title)[:_LABEL_LENGTH] for d in group if d.title.strip()), "General")
    label = shorten(text, _LABEL_LENGTH, placeholder="…")
    numbered = (f"{label} ({number})" for number in range(2, len(taken) + 2))
    return label if label not in taken else next(each for each in numbered if each not in taken)
