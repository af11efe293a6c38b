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
_LABEL_TERMS = 3
_LABEL_LENGTH = 60
_ALL_TOKENS = 600_000  # bounds time and memory, however many groups there are
_LEAST_SECTION_SHARE = 0.1
_PLAIN_WEIGHT = 0.5

Feature = TypeVar("Feature", bound=Hashable)


@dataclass(frozen=True)
class Description:
    """What sets one group apart. Terms and sections come most telling first, and may be empty."""

    label: str
    terms: tuple[str, ...]
    sections: tuple[str, ...]


def describe(groups: Sequence[Sequence[Document]]) -> list[Description]:
    """One description a group, no two with the same label.

    A lone group is described by what it has most of. A document listed twice in a group counts once.
    """
    groups = [list(dict.fromkeys(group)) for group in groups]
    documents = list(dict.fromkeys(document for group in groups for document in group))
    limit = min(max(_ALL_TOKENS // max(len(documents), 1), 24), 120)
    words = Words([_opening(document, limit) for document in documents])
    words_of = dict(zip(documents, words.of_text, strict=True))
    telling_words = _telling([[sorted(words_of[d]) for d in group] for group in groups], 0.0)
    telling_sections = _telling(
        [[[d.section] if d.section.strip() else [] for d in group] for group in groups], _LEAST_SECTION_SHARE
    )
    descriptions: list[Description] = []
    for group, found, scores in zip(groups, telling_words, telling_sections, strict=True):
        best = sorted(
            found, key=lambda word: -found[word] * (1 if words.is_specific(word) else _PLAIN_WEIGHT)
        )
        sections = tuple(sorted(scores, key=lambda section: -scores[section])[:_SECTIONS])
        terms = tuple(words.written(word) for word in _without_overlap(best))
        label = _label(group, terms, sections, {done.label for done in descriptions})
        descriptions.append(Description(label, terms, sections))
    return descriptions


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
                scores[feature] = share * math.log(share / (elsewhere + 0.5 / size))
        # A group that is like all the others is still about something.
        telling = {feature: score for feature, score in scores.items() if score > 0}
        ranked.append(telling or {feature: float(count[feature]) for feature in scores})
    return ranked


def _without_overlap(words: Iterable[Word]) -> list[Word]:
    """The first few words, leaving out "Trump" after "Donald Trump" and "games" after "game"."""
    kept: list[Word] = []
    stems: list[set[str]] = []
    for word in words:
        stem = {token.removesuffix("s") for token in word}
        if not any(stem <= other or other <= stem for other in stems):
            kept.append(word)
            stems.append(stem)
        if len(kept) == _TERMS:
            break
    return kept


def _label(group: Sequence[Document], terms: Sequence[str], sections: Sequence[str], taken: set[str]) -> str:
    names = [f"Section {name}" if name.isdigit() else name for name in sections]
    if terms:
        prefix = f"{names[0]}: " if names else ""
        terms = [term for term in terms if not names or term.casefold() != names[0].casefold()] or terms
        start = list(terms[: _LABEL_TERMS - 1])
        choices = [prefix + ", ".join([*start, last]) for last in terms[len(start) :]]
        choices = choices or [prefix + ", ".join(start)]
    elif names:
        choices = [", ".join(names[:count]) for count in range(min(2, len(names)), len(names) + 1)]
    else:
        choices = [plain(document.title)[:_LABEL_LENGTH] for document in group if document.title.strip()][:1]
    choices = [shorten(choice, _LABEL_LENGTH, placeholder="…") for choice in choices] or ["General"]
    choices += [f"{choices[0]} ({number})" for number in range(2, len(taken) + 2)]
    return next(choice for choice in choices if choice not in taken)
