"""Finding whole words with no dictionary, by joining the tokens that keep each other's company.

This gives "bất động sản", "房地产" and "White House" where `tokens` gives their syllables.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from broadsheet.server.text.function_words import (
    NEVER_SYLLABLES,
    SYLLABIC,
    SYLLABIC_FUNCTION_WORDS,
    elected,
    listing,
)
from broadsheet.server.text.tokens import BREAK, is_unspaced, spelling

Word = tuple[str, ...]
"""The spellings of a word's tokens. The empty word is a break."""

_FIRST_BOND = 0.3  # normalised pointwise mutual information: 0 by chance, 1 for tokens never seen apart
_EXTRA_BOND = 0.2  # asked of a function word before it is taken for a syllable
_LATER_BOND = 0.6  # the share of a part's uses that are in the longer word
_LATER_ROUNDS = 2
_LONGEST = 6  # tokens
_FREE_SHARE = 0.4  # of a token's uses that stand alone, for it to be a word
_FRAGMENT_SHARE = 0.75  # of a word's uses beside one token, for it to be a fragment


def _written(word: Sequence[str]) -> str:
    gaps = ("" if is_unspaced(left) or is_unspaced(right) else " " for left, right in pairwise(word))
    return word[0] + "".join(gap + token for gap, token in zip(gaps, word[1:], strict=True))


def _joined(stream: list[Word], *, first_round: bool) -> list[Word]:
    """`stream` with neighbours joined wherever they are bound more tightly than to their other neighbours."""
    uses = Counter(stream)
    bonds = {}
    for (left, right), together in Counter(pairwise(stream)).items():
        if together < 2 or not left or not right or len(left) + len(right) > _LONGEST:
            continue
        if first_round:
            # One meeting is discounted, as any two rare tokens may meet once.
            surprise = math.log((together - 1) * len(stream) / (uses[left] * uses[right]))
            bond = surprise / math.log(len(stream) / together) - _FIRST_BOND
            if {left[0], right[0]} & SYLLABIC_FUNCTION_WORDS:
                bond = 1 if _written(left + right) in SYLLABIC_FUNCTION_WORDS else bond * (bond > _EXTRA_BOND)
        elif {_written(left), _written(right)} & SYLLABIC_FUNCTION_WORDS:
            continue
        else:
            parts = [uses[part] for part in (left, right) if len(part) > 1]
            bond = (together - 1) / min(parts, default=math.inf) - _LATER_BOND
        if bond > 0:
            bonds[left, right] = bond
    strength = [bonds.get(pair, 0.0) for pair in pairwise(stream)]
    joins: set[int] = set()
    for place in sorted((i for i, bond in enumerate(strength) if bond), key=lambda i: -strength[i]):
        if place - 1 not in joins and place + 1 not in joins:
            joins.add(place)
    return [
        word + stream[place + 1] if place in joins else word
        for place, word in enumerate(stream)
        if place - 1 not in joins
    ]


def _fragments(stream: list[Word], uses: Counter[Word]) -> set[Word]:
    """The words that nearly always have the same token beside them, and so are part of something longer."""
    before = Counter(
        (right, "0" if left[-1][0].isdigit() else left[-1]) for left, right in pairwise(stream) if left
    )
    after = Counter((left, right[0]) for left, right in pairwise(stream) if right)
    return {
        word
        for beside in (before, after)
        for (word, _), count in beside.items()
        if count >= max(4, _FRAGMENT_SHARE * uses[word]) and len(word) < 3
    }


class Words:
    """The readable words of some texts, each text given as its tokens."""

    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        surface = [token for text in texts for token in (BREAK, *text)]
        stream: list[Word] = [
            (spelling(token),) if token and spelling(token) not in NEVER_SYLLABLES else ()
            for token in surface
        ]
        self._token_uses = Counter(stream)
        lengths = np.array([len(text) + 1 for text in texts], np.intp)
        listings = {token: listing(token) for token in set(surface)}
        lists, votes = np.array([listings[token] for token in surface], np.uint8).reshape(-1, 2).T
        function = lists & elected(votes, lengths)
        for place in np.flatnonzero((function > 0) & (function & SYLLABIC == 0)).tolist():
            stream[place] = ()
        for later in range(1 + _LATER_ROUNDS):
            stream = _joined(stream, first_round=not later)
        self._uses = Counter(stream)
        readable = {word for word in self._uses if word and self._is_readable(word)}
        readable -= _fragments(stream, self._uses)

        self.of_text: list[set[Word]] = [set() for _ in texts]
        self._forms: defaultdict[Word, dict[Word, float]] = defaultdict(lambda: defaultdict(float))
        owners = np.repeat(np.arange(len(texts)), lengths).tolist()
        title_case = [_is_title_case(text) for text in texts]
        place = 0
        for word in stream:
            if word in readable:
                row = owners[place]
                self.of_text[row].add(word)
                form = tuple(surface[place : place + len(word)])
                # A capital proves little at the start of a phrase, or in a headline that gives one to all.
                forced = (title_case[row] or not surface[place - 1]) and not form[0].islower()
                self._forms[word][form] += 0.02 if forced else 1
            place += len(word) or 1

    def written(self, word: Word) -> str:
        """The word with its usual capitals and marks."""
        return _written(self._usual(word))

    def is_specific(self, word: Word) -> bool:
        """Whether it is a compound or a name, which tell an editor more than "mua" or "side" do."""
        form = self._usual(word)
        return len(word) > 1 or (not form[0].islower() and self._forms[word][form] >= 1)

    def _usual(self, word: Word) -> Word:
        return max(self._forms[word], key=self._forms[word].__getitem__)

    def _is_readable(self, word: Word) -> bool:
        text = _written(word)
        if len(text) < 2 or text in SYLLABIC_FUNCTION_WORDS or not text[0].isalpha():
            return False
        # A token that is nearly always part of longer words is a syllable, and means little alone.
        return len(word) > 1 or self._uses[word] >= _FREE_SHARE * self._token_uses[word]


def _is_title_case(text: Sequence[str]) -> bool:
    long = [token for token in text[:12] if len(token) > 3]
    return sum(token[0].isupper() for token in long) > 0.7 * len(long)
