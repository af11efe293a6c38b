"""Search by words: BM25 over whole articles, on a tantivy index that is fed with the tokens of `text`."""

from broadsheet.server.words.folder import Folder
from broadsheet.server.words.passages import Passages
from broadsheet.server.words.queries import WordQuery
from broadsheet.server.words.searcher import Searcher
from broadsheet.server.words.store import Store

__all__ = ["Folder", "Passages", "Searcher", "Store", "WordQuery"]
