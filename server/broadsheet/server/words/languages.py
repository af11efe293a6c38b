"""Which language an article is in, and the stems of its words."""

from functools import cache, lru_cache

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from broadsheet.model import Article
from broadsheet.server.text.function_words import LISTED, listing
from broadsheet.server.text.tokens import has_unspaced, plain

#: The Snowball stemmers that tantivy has, by ISO 639-1 code.
STEMMERS = {
    "ar": "arabic", "da": "danish", "de": "german", "el": "greek", "en": "english", "es": "spanish",
    "fi": "finnish", "fr": "french", "hu": "hungarian", "it": "italian", "nb": "norwegian", "nl": "dutch",
    "no": "norwegian", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sv": "swedish", "ta": "tamil",
    "tr": "turkish",
}  # fmt: skip
_SCRIPT = regex.compile(r"(?P<ru>\p{Cyrillic})|(?P<el>\p{Greek})|(?P<ar>\p{Arabic})|(?P<ta>\p{Tamil})")
_CANDIDATES = (*LISTED, *_SCRIPT.groupindex)
_SAMPLE = 300  # characters, and so fewer than 256 words


def language_of(article: Article) -> str:
    """A two-letter code: the article's own, or else one told from its opening. English if nothing shows."""
    if len(declared := article.language.lower().replace("_", "-").partition("-")[0]) == 2:
        return declared
    sample = f"{article.title} {article.teaser[:_SAMPLE]} {article.body[:_SAMPLE]}"[:_SAMPLE]
    votes = sum(map(_ballot, plain(sample)[:_SAMPLE].split())).to_bytes(len(_CANDIDATES), "little")
    elected = _CANDIDATES[votes.index(most := max(votes))]
    # One word is too little against English, whose headlines have "die", "war" and "son".
    return elected if most > (elected in ("pt", "es", "fr", "de")) else "en"


@lru_cache(maxsize=1 << 15)
def _ballot(word: str) -> int:
    """A byte for each of the candidates, so that ballots can be added: 1 if the word speaks for it."""
    if has_unspaced(word):
        return 1 << 8 * _CANDIDATES.index("zh")
    if script := _SCRIPT.match(word):
        return 1 << 8 * _CANDIDATES.index(str(script.lastgroup))
    votes = listing(word)[1]
    return sum(1 << 8 * bit for bit in range(votes.bit_length()) if votes >> bit & 1)


def is_function_word(token: str, language: str) -> bool:
    return language in LISTED and bool(listing(token)[0] >> LISTED.index(language) & 1)


def stem(word: str, language: str) -> str:
    """The stem of a word in lower case, in one of the `STEMMERS`' languages."""
    return "".join(_stemmer(language).analyze(word))


@cache
def _stemmer(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(STEMMERS[language])).build()
