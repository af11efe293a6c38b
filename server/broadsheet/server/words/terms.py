"""The terms under which an article is indexed.

Each token takes three positions in the field `WORDS`, so that a phrase can ask for either of the first two:

    "Élections"  ->  elections   =elections=élections   ~fr:elect
    "bao"        ->  bao         _                      _

They are the token without marks, its spelling if it has marks, and its stem if its language has a stemmer.
The index drops `NOTHING` and keeps its position. The field `PAIRS` has neighbouring tokens, which make up
most Vietnamese and Chinese words, and one term for the whole headline.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from broadsheet.model import Article
from broadsheet.server.text.hashing import key_of
from broadsheet.server.text.tokens import folded, has_unspaced, plain, spelling, split
from broadsheet.server.words.languages import STEMMERS, language_of, stem

WORDS, PAIRS, LANGUAGE = "words", "pairs", "language"
NOTHING, POSITIONS = "_", 3

_TITLE_COUNT = 3  # a word in the title counts as this many in the body
_LONGEST = 64  # characters of a token that are indexed
_GAP = f"{NOTHING} " * POSITIONS  # keeps a phrase within one part of the article
_REMEMBERED, _REMEMBERED_LENGTH = 1 << 16, 24


@lru_cache(maxsize=1 << 14)
def forms(token: str) -> tuple[str, str]:
    """A token without marks, and with them. Both are empty for a break."""
    spelt = spelling(token[:_LONGEST])
    return (spelt if spelt.isascii() else "".join(folded(spelt).split()) or spelt), spelt


def marked_term(bare: str, spelt: str) -> str:
    """It begins with the bare form, so that the ways to mark a word are found by their prefix."""
    return f"={bare}={spelt}"


def stem_term(spelt: str, language: str) -> str:
    return f"~{language}:{forms(stem(spelt, language))[0]}"


def start_of(term: str) -> str:
    """What any ASCII token that has this term of `WORDS` starts with, in lower case."""
    if term.startswith("~"):  # a stemmer may change the last letters that it keeps: "dying" gives "die"
        stemmed = term.partition(":")[2]
        if term.startswith("~en:"):
            return stemmed.rstrip("eiy")[:4] or stemmed[:1]
        return stemmed[: min(max(len(stemmed) - 2, 1), 4)]
    return term.rpartition("=")[2]


def pair_term(first: str, second: str) -> str:
    return f"{first}+{second}"


def headline_term(words: Sequence[str]) -> str:
    return f"#{key_of(' '.join(filter(None, words))):x}"


class _Terms(dict[str, str]):
    """The terms of a stretch of plain text with no space in it, each followed by a space.

    Looking such a stretch up takes a tenth of the time that finding its tokens does.
    """

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, text: str) -> str:
        tokens = [text] if text.isascii() and text.isalpha() and text[1:].islower() else split(text)
        if tokens == [text]:
            bare, spelt = forms(text)
            marked = NOTHING if bare == spelt else marked_term(bare, spelt)
            terms = f"{bare} {marked} {stem_term(spelt, self._language) if self._language else NOTHING} "
        else:
            terms = "".join(map(self.__getitem__, filter(None, tokens)))
        if len(self) >= _REMEMBERED:
            self.clear()
        if len(text) <= _REMEMBERED_LENGTH:
            self[text] = terms
        return terms


_terms = cache(_Terms)


def terms_in(language: str) -> dict[str, str]:
    """Gives the terms of any token or other stretch between spaces, `POSITIONS` for each token."""
    return _terms(language if language in STEMMERS else "")


def fields_of(article: Article) -> dict[str, str]:
    """Each field's terms, with spaces between them."""
    language = language_of(article)
    title, *others = map(plain, (article.title, article.teaser, article.body, *article.tags))
    look_up = terms_in(language).__getitem__
    words = ("".join(map(look_up, part.split())) for part in (*[title] * _TITLE_COUNT, *others))

    headline = [forms(token) for token in split(title)]
    pairs = _pairs(headline) * _TITLE_COUNT
    pairs += {headline_term(written) for written in zip(*headline, strict=True)}
    for part in others:
        if language == "vi" or has_unspaced(part):
            pairs += _pairs([forms(token) for token in split(part)])
    return {WORDS: _GAP.join(words), PAIRS: " ".join(pairs), LANGUAGE: language}


def _pairs(tokens: Sequence[tuple[str, str]]) -> list[str]:
    """Each pair without marks, and again with them if it has any."""
    pairs = []
    for (first_bare, first), (second_bare, second) in pairwise(tokens):
        if first and second:
            pairs.append(pair_term(first_bare, second_bare))
            if first != first_bare or second != second_bare:
                pairs.append(pair_term(first, second))
    return pairs
