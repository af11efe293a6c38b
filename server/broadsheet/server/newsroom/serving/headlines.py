"""Finding a stored article by what an editor pastes, whether or not it may be served."""

import numpy as np

from broadsheet.model import Summary
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.server.text.tokens import folded, plain, tokens

#: How many of the newest articles are looked through.
SCANNED = 100_000
_WORDS = 200


def matching(view: View, text: str) -> list[Summary]:
    """Newest first, the articles with that headline, or id in any capitals; else those with all its words."""
    wanted, id = _words(text), text.casefold()
    longest = max(wanted, key=len, default=None)
    exact, partial = [], []
    for row in view.articles.newest(view.eligibility.opens < np.inf, SCANNED).tolist():
        article = view.catalogue.summaries[row]
        if article.id.casefold() == id:
            exact.append(article)
        elif longest and longest in _folded(article.title):  # which spares most headlines being split
            words = _words(article.title)
            if words == wanted:
                exact.append(article)
            elif set(wanted) <= set(words):
                partial.append(article)
    return exact or partial


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else folded(plain(text))


def _words(text: str) -> list[str]:
    return [token for token in tokens(_folded(text), _WORDS) if token]
