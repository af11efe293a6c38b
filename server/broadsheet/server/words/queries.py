"""From typed text to weighted terms and phrases. Only quotation marks have a special meaning."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import regex
from tantivy import Occur, Query

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.text.tokens import BREAK, is_unspaced, plain, split
from broadsheet.server.words.languages import is_function_word
from broadsheet.server.words.searcher import Searcher
from broadsheet.server.words.store import SCHEMA
from broadsheet.server.words.terms import (
    PAIRS,
    POSITIONS,
    WORDS,
    forms,
    headline_term,
    marked_term,
    pair_term,
    stem_term,
)

# Weights, beside 1 for a word as it was typed.
_STEM, _COMPLETION, _PAIR, _HEADLINE = 0.3, 0.2, 0.5, 2.0
_COMPLETIONS, _SHORTEST_PREFIX = 20, 2
_QUOTED = regex.compile(r'["“”„«»「」]([^"“”„«»「」]*)["“”„«»「」]')
_OPEN_END = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]\Z")


class WordQuery:
    """An article matches if it has every quoted phrase, or, where there is none, any of the words."""

    def __init__(self, text: str, searcher: Searcher, most_tokens: int) -> None:
        self._searcher = searcher
        self._weights: defaultdict[tuple[str, str], float] = defaultdict(float)
        #: For marking a passage: the number of the typed word that each term stands for, and the runs of
        #: terms that count only together.
        self.words: dict[str, int] = {}
        self.runs: list[list[str]] = []

        text = plain(text)
        tokens = split(text)
        if (length := len(tokens) - tokens.count(BREAK)) > most_tokens:
            raise InvalidArgument(f"text: a search by words takes at most {most_tokens:,} of them")
        parts = _QUOTED.split(text)
        phrases = [found for part in parts[1::2] if (found := [_exact(t) for t in split(part) if t])]
        #: A phrase, a name or a single word, whose meaning should outrank none of its matches.
        self.precise = bool(phrases) or length <= 2
        self.runs += phrases

        function = {
            token
            for token in tokens
            if token and is_function_word(token, "zh" if is_unspaced(token) else searcher.language)
        }
        if function.issuperset(filter(None, tokens)):
            function.clear()
        loose = [token for stretch in " ".join(parts[::2]).split() for token in (*split(stretch), BREAK)]
        unfinished = len(loose) - 2 if _OPEN_END.search(text) else None
        for at, token in enumerate(loose):
            if token and not _is_syllable(loose, at, function):
                self._add_word(token, at, token in function, at == unfinished)
        self._add_pairs(tokens, function)

        clauses = [(Occur.Must, _phrase(terms)) for terms in phrases]
        for (field, term), weight in self._weights.items():
            query = Query.term_query(SCHEMA, field, term, "freq")
            clauses.append((Occur.Should, query if weight == 1 else Query.boost_query(query, weight)))
        #: None if no article can match.
        self.query = Query.boolean_query(clauses) if clauses else None

    def _add_word(self, token: str, number: int, function: bool, unfinished: bool) -> None:
        """Adds the word itself, and its other forms at less weight."""
        searcher, (bare, spelt), exact = self._searcher, forms(token), _exact(token)
        count = searcher.count(exact)
        groups: list[tuple[float, dict[str, int]]] = []
        if not function:
            stems = {stem_term(form, language) for form in {bare, spelt} for language in searcher.stemmed}
            groups.append((_STEM, {term: found for term in sorted(stems) if (found := searcher.count(term))}))
            if count:
                groups.append((1, {exact: count}))
            elif bare != spelt:  # it may have only some of its marks
                groups.append((1, self._completions(marked_term(bare, ""), spelt)))
        if unfinished and len(bare) >= _SHORTEST_PREFIX and not bare[-1].isdigit() and not is_unspaced(bare):
            longer = self._completions(bare if bare == spelt else f"={bare}", spelt)
            longer.pop(exact, None)
            groups.append((_COMPLETION if count else 1, longer))
        for weight, terms in groups:
            # A rare form of a common word is weighed as the word is, and not by its own rarity.
            idf = searcher.idf(max([count, *terms.values()]))
            for term, articles in terms.items():
                self._weights[WORDS, term] += weight * (idf / searcher.idf(articles))
                self.words[term] = number

    def _completions(self, prefix: str, spelt: str) -> dict[str, int]:
        """The commonest terms with that prefix, among those that have the marks of `spelt`."""
        if not prefix.startswith("="):
            return dict(self._searcher.starting(prefix, _COMPLETIONS))
        found = self._searcher.starting(prefix, None)
        fitting = [each for each in found if _has_marks(each[0].rpartition("=")[2], spelt)]
        return dict(fitting[:_COMPLETIONS])

    def _add_pairs(self, tokens: Sequence[str], function: set[str]) -> None:
        for pair in pairwise(tokens):
            if all(pair) and not function.issuperset(pair):
                unspaced = all(map(is_unspaced, pair))
                term = pair_term(*(forms(token)[1] for token in pair))
                self._weights[PAIRS, term] += 1 if unspaced else _PAIR
                if unspaced:
                    self.runs.append([_exact(token) for token in pair])
        if any(tokens):
            self._weights[PAIRS, headline_term([forms(token)[1] for token in tokens])] += _HEADLINE


def _exact(token: str) -> str:
    """The term for a token as typed: any marks will do if it has none."""
    bare, spelt = forms(token)
    return bare if bare == spelt else marked_term(bare, spelt)


def _phrase(terms: Sequence[str]) -> Query:
    if len(terms) == 1:
        return Query.term_query(SCHEMA, WORDS, terms[0])
    places = [(POSITIONS * at + term.startswith("="), term) for at, term in enumerate(terms)]
    return Query.phrase_query(SCHEMA, WORDS, [*places])


def _is_syllable(tokens: Sequence[str], at: int, function: set[str]) -> bool:
    """Whether a character of an unspaced script is part of a longer word, which its pairs will find."""
    beside = (*tokens[max(at - 1, 0) : at], tokens[at + 1])
    return is_unspaced(tokens[at]) and any(is_unspaced(other) and other not in function for other in beside)


def _has_marks(word: str, typed: str) -> bool:
    """Whether each letter of `word` has at least the marks of the letter typed in its place."""
    return all(
        letter == given or forms(given)[0] == given or _parts(given) <= _parts(letter)
        for letter, given in zip(word, typed, strict=False)
    )


def _parts(letter: str) -> set[str]:
    return set(unicodedata.normalize("NFD", letter))
