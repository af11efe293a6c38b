"""Short ways to fill a newsroom and to search it. Its articles bring vectors, so that nothing is fitted."""

from broadsheet.model import Article, Query
from harness.running import ids


def article(id, title="", **fields):
    return Article(id, title, vector=[1, 0], **fields)


def hits(room, text, k=10, **options):
    return room.search.articles([Query(text=text)], k, **{"match": "words"} | options)[0]


def found(room, text, k=10, **options):
    return ids(hits(room, text, k, **options))


def marked(hit):
    return [hit.passage.text[span.start : span.end] for span in hit.passage.matches]
