"""The stretch of an article that best shows why it matched."""

from collections import Counter
from typing import NamedTuple

from broadsheet.model import Article, Passage, Span
from broadsheet.server.text.tokens import has_token, plain, split
from broadsheet.server.words.languages import language_of
from broadsheet.server.words.queries import WordQuery
from broadsheet.server.words.terms import POSITIONS, start_of, terms_in

LENGTH = 200  # characters
_LEAD = 50  # of them before the first match, at most
_LONG_WORD = 20


#: Its start, its end, and those of its terms that are wanted.
_Token = tuple[int, int, set[str]]


class _Match(NamedTuple):
    start: int
    end: int
    #: Tells the query's words and phrases apart.
    word: int


class Passages:
    """Finds one query's words in article after article."""

    def __init__(self, query: WordQuery) -> None:
        self._query = query
        self._wanted = {*query.words, *(term for run in query.runs for term in run)}
        starts = {start_of(term).encode("ascii", "replace") for term in self._wanted}
        self._starts = [
            start for start in starts if b"?" not in start and not start[:-1].startswith(tuple(starts))
        ]
        self._known: dict[tuple[str, str], list[_Token]] = {}

    def of(self, article: Article) -> Passage | None:
        """From the teaser or the body, whichever has more of the words together; else the title or tags."""
        language = language_of(article)
        for fields in (("teaser", "body"), ("title",), ("tags",)):
            best, most = None, 0
            for field in fields:
                if text := ", ".join(article.tags) if field == "tags" else getattr(article, field):
                    text = " ".join(plain(text).split())
                    matches = _matches(text, self._tokens(text, language), self._query)
                    words, first, last = _densest(matches)
                    if words > most:
                        best, most = _cut(field, text, matches, first, last), words
            if best:
                return best
        return None

    def _tokens(self, text: str, language: str) -> list[_Token]:
        """Those that have a wanted term, in order.

        Only the stretches between spaces that hold the start of one, or are not ASCII, are taken apart.
        """
        lower, stretches = f"{text} ".encode("ascii", "replace").lower(), {}
        for start in (b"?", *self._starts):
            end = 0
            while (at := lower.find(start, end)) >= 0:
                if start != b"?" and lower[at - 1 : at].isalpha() and not text[at].isupper():
                    end = at + 1  # within a word
                else:
                    stretches[lower.rfind(b" ", 0, at) + 1] = end = lower.find(b" ", at)
        tokens = []
        for at in sorted(stretches):
            key = text[at : stretches[at]], language
            if (within := self._known.get(key)) is None:
                within = self._known[key] = self._within(*key)
            for opens, closes, own in within:
                tokens.append((at + opens, at + closes, own))
        return tokens

    def _within(self, stretch: str, language: str) -> list[_Token]:
        terms, tokens, end = terms_in(language), [], 0
        if own := self._wanted.intersection(all_terms := terms[stretch].split()):
            if len(all_terms) == POSITIONS and stretch.isalnum():
                return [(0, len(stretch), own)]
            for token in filter(None, split(stretch)):
                start = stretch.index(token, end)
                end = start + len(token)
                if own := self._wanted.intersection(terms[token].split()):
                    tokens.append((start, end, own))
        return tokens


def _matches(text: str, tokens: list[_Token], query: WordQuery) -> list[_Match]:
    matches = []
    for at, (start, end, own) in enumerate(tokens):
        for term in own:
            if term in query.words:
                matches.append(_Match(start, end, query.words[term]))
                break
        for number, run in enumerate(query.runs):
            if run[0] in own and _continues(text, tokens[at : at + len(run)], run):
                matches.append(_Match(start, tokens[at + len(run) - 1][1], ~number))
    return matches


def _continues(text: str, tokens: list[_Token], run: list[str]) -> bool:
    """Whether the tokens are the run's, with no other between them."""
    return len(tokens) == len(run) and all(
        # Splitting from the token before leaves out the "s" of "Mary's".
        term in own and (not has_token(text[end:start]) or sum(map(bool, split(text[before:start]))) == 1)
        for (before, end, _), (start, _, own), term in zip(tokens, tokens[1:], run[1:], strict=False)
    )


def _densest(matches: list[_Match]) -> tuple[int, int, int]:
    """The most distinct words that fit in a passage, and the first and last of the earliest such matches."""
    best, first, within = (0, 0, 0), 0, Counter[int]()
    for last, match in enumerate(matches):
        within[match.word] += 1
        while first < last and (
            within[matches[first].word] > 1 or match.end - matches[first].start > LENGTH - _LONG_WORD
        ):
            within[matches[first].word] -= 1
            if not within[matches[first].word]:
                del within[matches[first].word]
            first += 1
        if len(within) > best[0]:
            best = len(within), first, last
    return best


def _cut(field: str, text: str, matches: list[_Match], first: int, last: int) -> Passage:
    """Cuts at spaces where there are any near, and shows each cut by an ellipsis."""
    opens, closes = matches[first].start, matches[last].end
    lead = min(_LEAD, max(LENGTH - (closes - opens), 0) // 2)
    start = max(min(opens - lead, len(text) - LENGTH), 0)
    end = min(start + LENGTH, len(text))
    if start:
        start = text.find(" ", start - 1, min(start + _LONG_WORD, opens)) + 1 or start
    if end < len(text) and (space := text.rfind(" ", max(end - _LONG_WORD, closes), end + 1)) > 0:
        end = space
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shift, spans = len(before) - start, list[Span]()
    for match in matches:
        if start <= match.start < end:
            span = Span(match.start + shift, min(match.end, end) + shift)
            if spans and span.start <= spans[-1].end:
                span = Span(spans[-1].start, max(span.end, spans.pop().end))
            spans.append(span)
    return Passage(field, f"{before}{text[start:end]}{after}", spans)
