"""Naming groups of articles by the sections and words that set each apart from the others."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import TypeVar

from broadsheet.server.text.document import Document
from broadsheet.server.text.tokens import BREAK, plain, tokens
from broadsheet.server.text.words import Word, Words

_TERMS = 8
_SECTIONS = 3
_LABEL_SECTIONS = 2
_LABEL_TERMS = 3
_LABEL_LENGTH = 72
_ALL_TOKENS = 400_000  # bounds time and memory, however many groups there are
_LEAST_SECTION_SHARE = 0.1
_NEAR = 0.4  # the share of the best section's score that earns another a mention
_PLAIN_WEIGHT = 0.6  # for a word that is neither a compound nor a name
_CHANCE = 0.01  # added to both shares, so that one story told twice does not name a group

Feature = TypeVar("Feature", bound=Hashable)


@dataclass(frozen=True)
class Description:
    """What sets one group apart. Terms and sections come most telling first, and may be empty."""

    label: str
    terms: tuple[str, ...]
    sections: tuple[str, ...]


def describe(groups: Sequence[Sequence[Document]]) -> list[Description]:
    """One description a group, no two with the same label.

    A lone group is described by what it has most of. Equal documents each count for their section, since
    articles with no text are all equal, but their words count once.
    """
    documents = list(dict.fromkeys(document for group in groups for document in group))
    limit = min(max(_ALL_TOKENS // max(len(documents), 1), 20), 120)
    words = Words([_opening(document, limit) for document in documents])
    words_of = dict(zip(documents, words.of_text, strict=True))
    ranked_sections = [
        _leading(scores)
        for scores in _telling(
            [[[d.section] if d.section.strip() else [] for d in group] for group in groups],
            _LEAST_SECTION_SHARE,
        )
    ]
    # A label reads as one thought only if its words come from the sections that it names.
    telling_words = _telling(
        [
            [
                sorted(words_of[d])
                for d in dict.fromkeys(group)
                if not sections or d.section in sections[:_LABEL_SECTIONS]
            ]
            for group, sections in zip(groups, ranked_sections, strict=True)
        ],
        0.0,
    )
    descriptions: list[Description] = []
    for group, scores, sections in zip(groups, telling_words, ranked_sections, strict=True):
        best = sorted(
            scores, key=lambda word: -scores[word] * (1 if words.is_specific(word) else _PLAIN_WEIGHT)
        )
        terms = tuple(words.written(word) for word in _without_overlap(best))
        label = _label(group, terms, sections, {done.label for done in descriptions})
        descriptions.append(Description(label, terms, sections))
    return descriptions


def _leading(scores: dict[str, float]) -> tuple[str, ...]:
    """The best section, and those that come near it."""
    best = sorted(scores, key=lambda section: -scores[section])[:_SECTIONS]
    return tuple(section for section in best if scores[section] >= _NEAR * scores[best[0]])


def _opening(document: Document, limit: int) -> list[str]:
    head = tokens("\n".join((document.title, *document.tags)), limit)
    return [*head, BREAK, *tokens(document.body, limit - len(head))]


def _telling(groups: Sequence[Sequence[Iterable[Feature]]], least_share: float) -> list[dict[Feature, float]]:
    """For each group, scores for the features that its documents have more often than other groups' do.

    A feature scores its part of the Kullback-Leibler divergence, so it must be both common and distinctive.
    """
    counts = [Counter(feature for document in group for feature in document) for group in groups]
    everywhere: Counter[Feature] = Counter()
    for count in counts:
        everywhere.update(count)
    size = sum(map(len, groups))
    ranked = []
    for group, count in zip(groups, counts, strict=True):
        others = size - len(group)
        least = max(least_share * len(group), 2 if len(group) > 5 else 1)
        scores = {}
        for feature, here in count.items():
            if here >= least:
                share = here / len(group)
                elsewhere = (everywhere[feature] - here) / max(others, 1)
                scores[feature] = share * math.log((share + _CHANCE) / (elsewhere + _CHANCE))
        # A group that is like all the others is still about something.
        telling = {feature: score for feature, score in scores.items() if score > 0}
        ranked.append(telling or {feature: float(count[feature]) for feature in scores})
    return ranked


def _without_overlap(words: Iterable[Word]) -> list[Word]:
    """The first few words, leaving out "Trump" after "Donald Trump" and "games" after "game"."""
    kept: list[Word] = []
    stems: list[set[str]] = []
    for word in words:
        stem = {token.removesuffix("s")[:7] for token in word}
        if not any(stem <= other or other <= stem for other in stems):
            kept.append(word)
            stems.append(stem)
        if len(kept) == _TERMS:
            break
    return kept


def _label(group: Sequence[Document], terms: Sequence[str], sections: Sequence[str], taken: set[str]) -> str:
    names = [f"Section {name}" if name.isdigit() else name for name in sections]
    if terms:
        prefix = f"{' & '.join(names[:_LABEL_SECTIONS])}: " if names else ""
        terms = [term for term in terms if not names or term.casefold() != names[0].casefold()] or terms
        start = list(terms[: _LABEL_TERMS - 1])
        choices = [prefix + ", ".join([*start, last]) for last in terms[len(start) :]]
        choices = choices or [prefix + ", ".join(start)]
    elif names:
        choices = [
            ", ".join(names[:count]) for count in range(min(_LABEL_SECTIONS, len(names)), len(names) + 1)
        ]
    else:
        choices = [plain(document.title)[:_LABEL_LENGTH] for document in group if document.title.strip()][:1]
    choices = [shorten(choice, _LABEL_LENGTH, placeholder="…") for choice in choices] or ["General"]
    choices += [f"{choices[0]} ({number})" for number in range(2, len(taken) + 2)]
    return next(choice for choice in choices if choice not in taken)
