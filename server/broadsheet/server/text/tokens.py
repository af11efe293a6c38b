"""Text to tokens, by script and never by a guess at the language.

A token is a run of letters, marks and digits or, in a script written without spaces, one character with its
marks. Vietnamese and Chinese words are mostly two tokens long; `terms` and `words` put them together.
"""

import html
import unicodedata
from functools import lru_cache

import regex

BREAK = ""
"""Stands between two tokens that punctuation or a line's end keeps from forming one word."""

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{Nl}]]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_TOKEN = regex.compile(
    rf"({_UNSPACED}\p{{M}}*|(?:[Oo]['’](?=\p{{L}}{{3}}))?{_SPACED}(?:[{_SPACED}\p{{M}}]+|(?<=\d)[.,](?=\d))*+)"
    r"(?:['’](?i:s|t|d|m|re|ve|ll)\b)?"  # "Mary's" is about Mary
    r"|(?<=\w)[-'’](?=\w)(*SKIP)(*FAIL)"  # "Covid-19" is a pair, as "Covid 19" is
    r"|[^\w ]+",
    regex.V1,
)
_ONE_UNSPACED = regex.compile(_UNSPACED, regex.V1)
_MARKUP = regex.compile(
    r"(?is)<(script|style)\b.*?(?:</\1>|$)|<(?:/?[a-z]|!--)[^<>]*+>"
    r"|<[a-z]+\s[^<>=]*+=[^<>]*+$"  # a tag that the cut in `opening` left unclosed
)
_ENTITY = regex.compile(r"&#?\w{1,10};")
_INVISIBLE = regex.compile(r"[\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]")
# Stripping markup often glues a dateline to the first word: "LONDONThe".
_GLUED = regex.compile(r"(?<=\p{Lu}{2})(?=\p{Lu}\p{Ll}+\b)(?!.s\b)")
# Accents and vowel points, which people leave out when typing. Indic and Thai signs are part of the spelling.
_OPTIONAL_MARKS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_STROKED = str.maketrans("đðłøħı", "ddlohi")
_TONE = regex.compile(r"[\u0300\u0301\u0303\u0309\u0323]")
_TWO_WAYS = regex.compile(r"(?:o\p{M}?[ae]|u\p{M}?y)\p{M}?$")
_CHARACTERS_A_TOKEN = 40  # generous, since markup takes room too


def plain(text: str) -> str:
    """`text` in NFKC, without HTML or invisible characters."""
    if "<" in text:
        text = _MARKUP.sub(" ", text)
    if "&" in text:
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text.encode(errors="replace").decode()))


def opening(text: str, limit: int) -> str:
    """The start of `plain(text)`, long enough for `limit` tokens, at a cost that a huge text cannot raise."""
    return plain(text[: limit * _CHARACTERS_A_TOKEN])[: limit * 10]


def has_token(text: str) -> bool:
    """Whether `text` has any letter or digit."""
    return any(map(str.isalnum, text))


def tokens(text: str, limit: int) -> list[str]:
    """The first `limit` tokens and breaks of `text`, with their capitals and marks."""
    return split(opening(text, limit))[:limit]


def split(text: str) -> list[str]:
    """All the tokens and breaks of a text that is already `plain`."""
    found: list[str] = _TOKEN.findall(_GLUED.sub("\n", text))
    return found


@lru_cache(maxsize=1 << 16)
def spelling(token: str) -> str:
    """One form for every way to write the same token: any capitals, and both "hoà" and "hòa"."""
    lower = token.casefold().replace("’", "'")
    if lower.isascii():
        return lower
    parts = unicodedata.normalize("NFD", lower)
    if (ending := _TWO_WAYS.search(parts)) and (tone := _TONE.search(ending[0])):
        parts = parts[: ending.start()] + _TONE.sub("", ending[0]) + tone[0]
    return unicodedata.normalize("NFC", parts)


def folded(token: str) -> str:
    """The token as typed without capitals or marks: "Đường" gives "duong"."""
    parts = unicodedata.normalize("NFD", token.casefold())
    return unicodedata.normalize("NFC", _OPTIONAL_MARKS.sub("", parts).translate(_STROKED))


def has_unspaced(text: str) -> bool:
    """Whether any of `text` is in a script that puts no spaces between words."""
    return not text.isascii() and _ONE_UNSPACED.search(text) is not None


@lru_cache(maxsize=1 << 16)
def is_unspaced(token: str) -> bool:
    """Whether the token starts in a script that puts no spaces between words."""
    return _ONE_UNSPACED.match(token) is not None
