"""Text to vectors, sets of terms and readable labels, in any language and with no language setting."""

from broadsheet.server.text.descriptions import Description, describe
from broadsheet.server.text.document import Document
from broadsheet.server.text.kinds import VECTORISERS, encoder_warning, fit, load
from broadsheet.server.text.terms import TERM_SET_WIDTH, query_term_sets, term_sets
from broadsheet.server.text.vectoriser import Vectoriser

__all__ = [
    "TERM_SET_WIDTH",
    "VECTORISERS",
    "Description",
    "Document",
    "Vectoriser",
    "describe",
    "encoder_warning",
    "fit",
    "load",
    "query_term_sets",
    "term_sets",
]
